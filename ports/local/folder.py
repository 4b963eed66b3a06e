"""A job's folder: all that its runner and any supervisor know of each other."""

import contextlib
import json
import os
import stat
from typing import Any, NotRequired, TypedDict

from .tagging import untagged

OUTPUT_BYTES = 8 << 20  # for each of the two output files
SPOOL_BYTES = 16 << 20
_EXIT_RECORD_BYTES = 256


class Command(TypedDict):
    argv: list[str]
    cwd: str
    env: dict[str, str]  # text, or references that the runner resolves
    wall: float
    label: str
    stamps: dict[str, str]  # files to write once it has succeeded
    confined: bool  # whether `argv` is bubblewrap's
    refusal: str  # why it must not start, if so
    inherits: NotRequired[list[str]]  # if any: the only variables that it gets


class Request(TypedDict):
    command: Command
    setup: list[Command]
    needs_setup: bool
    worktree: str
    admin: str  # the worktree's own part of git's folder
    variables: dict[str, str]  # on top of the supervisor's environment, which is never written down
    marker: str  # the name of a variable that every descendant carries
    commit: str
    access: str
    driver: str | None  # None for a check or a command
    stall: float | None
    referenced: list[str]  # variables that any job has referred to, whose values are secrets
    env_files: list[str]  # copied into the worktree, and likely to hold secrets
    stashes: list[str]  # the user's, when it started
    withheld: NotRequired[list[str]]  # variables that no job inherits, whose values are secrets


class Claim(TypedDict):
    pid: int
    boot: str
    started: float  # in seconds since boot on Linux, since the epoch elsewhere
    awake: NotRequired[float]  # the monotonic clock, which stands still while the machine sleeps


class ExitRecord(TypedDict):
    ending: str
    code: int | None
    seconds: float
    scrubbed: bool  # whether secrets are masked in all that it left
    short_of_room: NotRequired[bool]  # whether the disk was nearly full when it ended


class Spool:
    """JSON lines that one process appends and another reads on from an offset, and a FIFO that wakes the reader."""

    def __init__(self, stem: str) -> None:
        self.path, self._bell = f"{stem}.jsonl", f"{stem}.bell"

    def append(self, entry: dict[str, Any]) -> None:
        with open(self.path, "ab") as file:
            if file.tell() < SPOOL_BYTES:
                file.write(json.dumps(entry).encode() + b"\n")
        self.ring()

    def ring(self) -> None:
        with contextlib.suppress(OSError):  # no one is listening, or they have been rung already
            fd = os.open(self._bell, os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(fd, b".")
            finally:
                os.close(fd)

    def listen(self) -> int:
        """A descriptor that becomes readable after each append."""
        with contextlib.suppress(FileExistsError):
            os.mkfifo(self._bell, 0o600)
        return os.open(self._bell, os.O_RDWR | os.O_NONBLOCK)

    def read(self, offset: int) -> tuple[list[Any], int]:
        try:
            with open(self.path, "rb") as file:
                file.seek(offset)
                data = file.read(1 << 20)
        except FileNotFoundError:
            return [], offset
        whole = data[: data.rfind(b"\n") + 1]
        entries: list[Any] = []
        for line in whole.splitlines():
            with contextlib.suppress(ValueError, RecursionError):
                entries.append(json.loads(line))
        return entries, offset + len(whole)


class JobFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.request = f"{path}/job.json"
        self.policy = f"{path}/policy.json"
        self.prompt = f"{path}/prompt.md"
        self.layers = f"{path}/layers.json"
        self.result = f"{path}/result.json"
        self.scratch = f"{path}/scratch"  # of a confined job, while it runs
        self.outbox = f"{path}/outbox"  # where a confined command agent writes its result
        self.standing = f"{path}/standing.json"
        self.masked = f"{path}/masked.json"  # files of the work that held a secret
        self.claim = f"{path}/runner"  # locked while the runner lives; not empty once one has started
        self.output = f"{path}/output.log"
        self.older_output = f"{path}/output.1.log"
        self.exit_record = f"{path}/exit.json"
        self.progress = Spool(f"{path}/progress")
        self.steering = Spool(f"{path}/steering")

    def result_file(self) -> str:
        """Where the agent writes it. That is `result` once the job is over."""
        return f"{self.outbox}/result.json" if os.path.isdir(self.outbox) else self.result

    def read_request(self) -> Request | None:
        request = read_json(self.request)
        if request and "admin" not in request:  # its runner is of a build that had no sandboxes or references
            admin = _admin_of(request["worktree"])
            request = {"admin": admin, "referenced": [], "env_files": [], "stashes": []} | request
        return request  # pyright: ignore[reportReturnType, reportUnknownVariableType]

    def read_exit_record(self) -> ExitRecord | None:
        record = read_json(self.exit_record)
        if record:
            record.setdefault("scrubbed", False)
        return record

    def reserve_exit_record(self) -> None:
        """Takes its space before the job starts, in case the disk is full by the end."""
        with open(f"{self.exit_record}.new", "wb") as file:
            file.write(b" " * _EXIT_RECORD_BYTES)

    def write_exit_record(self, record: ExitRecord) -> None:
        with open(os.open(f"{self.exit_record}.new", os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(json.dumps(record).encode().ljust(_EXIT_RECORD_BYTES))
        os.replace(f"{self.exit_record}.new", self.exit_record)

    def output_tail(self, size: int) -> bytes:
        tail = b""
        for path in (self.output, self.older_output):
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - size + len(tail)))
                tail = file.read(size - len(tail)) + tail
        return untagged(tail)

    def read_result(self, limit: int) -> bytes | None:
        """At most one byte more than the limit. Only a plain file counts: a FIFO would block, and a link mislead."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with (
            contextlib.suppress(OSError),
            open(self.result_file(), "rb", opener=lambda at, _: os.open(at, flags)) as file,
        ):
            return file.read(limit + 1) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None


def _admin_of(worktree: str) -> str:
    with contextlib.suppress(OSError), open(f"{worktree}/.git", "rb") as file:
        return os.path.join(worktree, os.fsdecode(file.read(8192)).rstrip("\n").removeprefix("gitdir: "))
    return f"{worktree}/.git"


def read_json(path: str) -> Any:
    """None if the file is missing, or was cut short by a power failure."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (FileNotFoundError, ValueError):
        return None


def write_json(path: str, value: object) -> None:
    with open(f"{path}.new", "wb") as file:
        file.write(json.dumps(value).encode())
    os.replace(f"{path}.new", path)
