"""Running git: no hook, no prompt, no background work, and output that can be parsed."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

TIMEOUT_SECONDS = 1800.0
_TERM_GRACE_SECONDS = 10.0

_SETTINGS = (
    # Hooks, gc and file monitors would inherit the lock that a successor waits for.
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    # After a power cut the database must not name a commit that is gone.
    "core.fsync=committed,reference",
    "core.quotePath=false",
    "core.safecrlf=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "submodule.recurse=false",
)

# Set when cohorte is called from a hook or an alias. They would turn every git call to that repository.
REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in ("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY", "PREFIX", "NAMESPACE")
)


class GitError(Exception):
    pass


class Result(NamedTuple):
    code: int
    out: bytes
    error: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.out).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a `-z` command."""
        return os.fsdecode(self.out).split("\0")[:-1]


class Git:
    def __init__(self, options: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self._options = tuple(options)
        inherited = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
        fixed = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
        self.environment = dict(environment or inherited | fixed)

    def at(self, *options: str) -> "Git":
        """The same environment, with other leading options."""
        return Git(options, self.environment)

    def with_variables(self, variables: Mapping[str, str]) -> "Git":
        return Git(self._options, self.environment | dict(variables))

    def __call__(
        self,
        *arguments: str,
        stdin: bytes = b"",
        allow: Collection[int] | None = (0,),
        limit: int | None = None,
        timeout: float = TIMEOUT_SECONDS,
        alone: bool = False,
    ) -> Result:
        """`allow=None` takes any exit code. Output past `limit` is dropped. `alone` passes on no inherited lock."""
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        argv = ["git", *settings, *self._options, *arguments]
        result = _run(argv, self.environment, stdin, limit, timeout, inheritable() if alone else [])
        if allow is not None and result.code not in allow:
            raise GitError(f"git {' '.join(arguments[:3])} exited with {result.code}: {result.error.strip()[-1000:]}")
        return result


def inheritable() -> list[int]:
    found: list[int] = []
    for fd in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            found += [fd] if fd > 2 and os.get_inheritable(fd) else []
    return found


def _run(
    argv: list[str], environment: Mapping[str, str], stdin: bytes, limit: int | None, timeout: float, closing: list[int]
) -> Result:
    (source, feed), (out, out_sink), (error, error_sink) = os.pipe(), os.pipe(), os.pipe()
    theirs = (source, out_sink, error_sink)
    with contextlib.ExitStack() as ours:
        feeder = ours.enter_context(open(feed, "wb", buffering=0))
        ours.callback(os.close, out)
        ours.callback(os.close, error)
        try:
            # In a session of its own, git has no terminal to ask on, and finishes even if its caller is killed.
            actions: list[tuple[int, ...]] = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(theirs)]
            actions += [(os.POSIX_SPAWN_CLOSE, fd) for fd in closing]
            pid = os.posix_spawnp(
                "git", argv, environment, file_actions=actions, setsid=True, setsigdef=[signal.SIGPIPE]
            )
        finally:
            for fd in theirs:
                os.close(fd)
        received = {out: bytearray(), error: bytearray()}
        poll = select.poll()
        for fd in received:
            poll.register(fd, select.POLLIN)
        unsent = memoryview(stdin)
        if unsent:
            poll.register(feed, select.POLLOUT)
        else:
            feeder.close()
        # TERM first: git then removes its lock files.
        signals = [signal.SIGTERM, signal.SIGKILL]
        deadline, reading = time.monotonic() + timeout, len(received)
        while reading and signals:
            ready = poll.poll(max(0, deadline - time.monotonic()) * 1000)
            if not ready:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(pid, signals.pop(0))
                deadline = time.monotonic() + _TERM_GRACE_SECONDS
            for fd, _ in ready:
                if fd not in received:
                    try:
                        unsent = unsent[os.write(fd, unsent[: select.PIPE_BUF]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        poll.unregister(fd)
                        feeder.close()
                elif not (chunk := os.read(fd, 1 << 16)):
                    poll.unregister(fd)
                    reading -= 1
                elif limit is None or len(received[fd]) <= limit:
                    received[fd] += chunk
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return Result(code, bytes(received[out]), received[error].decode(errors="replace"))
