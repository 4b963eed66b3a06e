"""Where a repository's state lives, and who supervises it. Light enough for `fleet status`."""

import json
import os
import sys
from hashlib import sha256
from typing import Any, NamedTuple

from ..domain.errors import Refusal, Unavailable
from ..ports import locks
from ..storage.database import Database

DATABASE_NAME = "fleet.db"
HERALD_NAME = "herald"
PRESENCE_NAME = "supervised"  # locked by the supervisor, for the projects that share its accounts


class Holder(NamedTuple):
    """Who has, or last had, the repository's lock."""

    pid: int | None  # None: no one has it now
    serving: bool
    data_dir: str | None
    build: str | None = None
    run_format: int = 0
    started_at: float = 0
    commands: dict[str, str] | None = None  # those that it can read, and their shapes


class Watcher(NamedTuple):
    pid: int | None  # None: a dead supervisor stays dead
    restarts: int
    gave_up: bool


class WorkerPlaces:
    """Those of this clone's `cohorte worker`, which shares none with its supervisor."""

    def __init__(self, project: "Project") -> None:
        self.folder = os.path.join(project.folder, "worker")
        self.worktrees = os.path.join(project.worktrees, "worker")
        self.lock = os.path.join(self.folder, "lock")
        self.children_lock = os.path.join(self.folder, "children.lock")
        self.id_file = os.path.join(self.folder, "id")
        self.jobs = os.path.join(self.folder, "jobs")
        self.attempts = os.path.join(self.folder, "attempts")


class Project:
    def __init__(self, root: str, common_dir: str, data_dir: str, project_id: str = "") -> None:
        self.root, self.common_dir, self.data_dir = root, common_dir, data_dir
        self.id = project_id or sha256(os.fsencode(common_dir)).hexdigest()[:16]
        self.database = os.path.join(data_dir, DATABASE_NAME)
        self.folder = os.path.join(data_dir, "projects", self.id)
        self.jobs = os.path.join(self.folder, "jobs")
        self.worktrees = os.path.join(self.folder, "worktrees")
        self.away = os.path.join(self.folder, "away")  # a file for each attempt that workers have yet to let go of
        self.control_socket = os.path.join(self.folder, "control.sock")
        self.watcher_lock = os.path.join(self.folder, "watcher")
        self.feed_address = os.path.join(self.folder, "feed.json")
        self.channels = os.path.join(self.folder, "channels.json")  # there once notifications have been on
        self.boards = os.path.join(self.folder, "boards.json")  # there once a board has been on
        self.herald_lock = os.path.join(self.folder, HERALD_NAME)
        self.log = os.path.join(self.folder, "supervisor.log")
        # In git's folder, so that two data directories cannot allow two supervisors.
        self.lock = os.path.join(common_dir, "cohorte", "supervisor.lock")
        self.children_lock = os.path.join(common_dir, "cohorte", "children.lock")

    @property
    def worker(self) -> WorkerPlaces:
        return WorkerPlaces(self)

    @classmethod
    def find(cls, start: str, data_dir: str | None) -> "Project":
        """Reads git's own pointers, which is quicker than starting git."""
        root = os.path.realpath(start)
        while not os.path.exists(os.path.join(root, ".git")):
            if root == os.path.dirname(root):
                advice = "Change to your project's folder, or run `git init` and commit."
                raise Unavailable(f"{start} is not in a git repository.", advice, code="NOT_A_REPOSITORY")
            root = os.path.dirname(root)
        git_dir = _follow(os.path.join(root, ".git"), "gitdir: ") or os.path.join(root, ".git")
        common_dir = _follow(os.path.join(git_dir, "commondir")) or git_dir
        return cls(root, os.path.realpath(common_dir), _data_dir(start, data_dir))

    @classmethod
    def outside(cls, start: str, data_dir: str | None) -> "Project":
        """For what all projects share, seen from no repository."""
        return cls(start, "", _data_dir(start, data_dir))

    @classmethod
    def known(cls, project_id: str, root: str, data_dir: str) -> "Project":
        """One that the database has on record. It has no `common_dir` if its repository has gone."""
        if os.path.exists(os.path.join(root or os.devnull, ".git")):
            found = cls.find(root, data_dir)
            if found.id == project_id:
                return found
        return cls(root, "", data_dir, project_id)

    @property
    def places(self) -> list[str]:
        """The arguments of a process that serves it."""
        return [self.root, self.common_dir, self.data_dir]

    def open_database(self, is_looking: bool = False) -> Database:
        """An empty one in memory if there is none yet, so that looking changes nothing."""
        try:
            os.stat(self.database)
        except FileNotFoundError:
            return Database(":memory:", self.id)
        except OSError as error:
            raise self.unusable(error) from None
        return self._open(is_looking)

    def look(self) -> Database:
        """For one read. While an older build's supervisor keeps the database in its format, that is of a copy."""
        try:
            return self.open_database(is_looking=True)
        except Refusal as refusal:
            if refusal.code != "UPGRADE_WAITS":
                raise
        from ..storage.copies import in_memory

        return in_memory(self.database, self.id)

    def create_database(self) -> Database:
        try:
            os.makedirs(self.data_dir, mode=0o700, exist_ok=True)
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            os.close(os.open(self.log, os.O_WRONLY | os.O_CREAT, 0o600))
            if not os.path.exists(self.database):
                os.close(os.open(self.database, os.O_WRONLY | os.O_CREAT, 0o600))
        except OSError as error:
            raise self.unusable(error) from None
        return self._open()

    def holder(self) -> Holder:
        pid, text = locks.probe(self.lock)
        said = _json_object(text)
        current = pid is None or said.get("pid") == pid
        known: dict[str, Any] = {name: said[name] for name in Holder._fields[2:] if current and name in said}
        return Holder(pid, pid is not None and current, known.pop("data_dir", None), **known)

    def watcher(self) -> Watcher:
        pid, text = locks.probe(self.watcher_lock)
        said = _json_object(text)
        return Watcher(pid, said.get("restarts", 0), said.get("gave_up", False))

    def supervisor_pid(self) -> int | None:
        """Of a supervisor that serves this data directory."""
        holder = self.holder()
        return holder.pid if holder.serving and holder.data_dir == self.data_dir else None

    def saved_feed_address(self) -> tuple[int, str] | None:
        """Port and token. The token is a secret, so it is in a private file and not in the database."""
        try:
            with open(self.feed_address, "rb") as file:
                saved = _json_object(file.read())
            return saved["port"], saved["token"]
        except (OSError, KeyError):
            return None

    def feed_url(self) -> str | None:
        address = self.saved_feed_address()
        return address and "ws://127.0.0.1:{}/events?token={}".format(*address)

    def _open(self, is_looking: bool = False) -> Database:
        try:
            return Database(self.database, self.id, guard=self._refuse_migration)
        except Refusal as refusal:
            if is_looking or refusal.code != "UPGRADE_WAITS":
                raise
        from .sharing import dismiss_heralds

        dismiss_heralds(self.data_dir)  # not in the guard, where the write lock would keep them from recording a post
        return Database(self.database, self.id, guard=self._refuse_migration)

    def _refuse_migration(self) -> None:
        from .sharing import refuse_migration

        refuse_migration(self.data_dir)

    def unusable(self, error: OSError) -> Unavailable:
        return Unavailable(
            f"The data directory {self.data_dir} cannot be used ({error.strerror}).",
            "Make it a folder that you can write to, or choose another with --data-dir or COHORTE_DATA_DIR.",
        )


def _data_dir(start: str, given: str | None) -> str:
    chosen = os.path.expanduser(given or os.environ.get("COHORTE_DATA_DIR") or default_data_dir())
    return os.path.realpath(os.path.join(start, chosen))


def default_data_dir() -> str:
    if sys.platform == "darwin":  # untried
        return "~/Library/Application Support/cohorte"
    shared = os.environ.get("XDG_DATA_HOME", "")
    return os.path.join(shared if os.path.isabs(shared) else "~/.local/share", "cohorte")


def _follow(pointer: str, prefix: str = "") -> str | None:
    try:
        with open(pointer, "rb") as file:
            target = os.fsdecode(file.read(8192)).rstrip("\r\n").removeprefix(prefix)
    except OSError:
        return None
    return os.path.join(os.path.dirname(pointer), target)


def _json_object(text: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}
