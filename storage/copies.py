"""Consistent copies of the whole database, through SQLite's backup API, and putting one in its place."""

import contextlib
import os
import shutil
from collections.abc import Generator
from typing import NamedTuple

import apsw

from ..domain.errors import Refusal
from . import audit, events, migrations
from .database import BUSY_SECONDS, Database, Tx


class Mark(NamedTuple):
    """How far a project has come. Effects and commands are counted, since they can come with no event."""

    seq: int
    digest: bytes
    counts: tuple[int, ...]


def in_memory(path: str, project: str) -> Database:
    """In today's format, whatever the file's. It cannot be written."""
    database = Database(":memory:", project)
    try:
        _copy(path, database.connection)
        migrations.migrate_copy(database.connection, path)
        database.connection.execute("PRAGMA query_only = ON")
    except apsw.Error as error:
        raise database.explain(error) from error
    return database


def take(path: str, target: str) -> int:
    """A verified copy in one file, in the format that it has. Returns the number of its runs."""
    try:
        with _connection(target, create=True) as copy:
            _copy(path, copy)
            copy.execute("PRAGMA journal_mode = DELETE").fetchall()
            if not (flaw := _flaw(copy)):
                return copy.execute("SELECT count(*) FROM runs").get
    except (apsw.CorruptError, apsw.NotADBError) as error:
        flaw = f"it is corrupt ({error})"
    except apsw.Error as error:
        raise OSError(error) from None
    advice = "`cohorte doctor --verify` says more, and `cohorte restore` goes back to an earlier backup."
    raise Refusal(f"The database {path} is not fit to back up: {flaw}.", advice, code="DATABASE_CORRUPT")


def make_ready(draft: str, name: str) -> None:
    """Verifies the database of a backup, and brings it to today's format."""
    try:
        with _connection(draft) as copy:
            if copy.pragma("application_id") == migrations.APPLICATION_ID:
                migrations.migrate_copy(copy, name)
            flaw = _flaw(copy)
    except (apsw.FullError, apsw.IOError) as error:
        raise OSError(error) from None
    except apsw.Error as error:
        flaw = f"its database is corrupt ({error})"
    if flaw:
        raise unusable(name, flaw)


def unusable(name: str, why: str) -> Refusal:
    advice = "Give a file that `cohorte backup` wrote, unchanged, or try an earlier one."
    return Refusal(f"{name} cannot be restored: {why}.", advice, code="BACKUP_UNUSABLE")


def marks(path: str) -> dict[str, Mark] | None:
    """Of each project. None if the database is missing or unsound."""
    try:
        with _connection(path) as connection:
            if connection.execute("PRAGMA quick_check(1)").get != "ok":
                return None
            return {name: _mark(Tx(connection, name, 0)) for name in _projects(connection)}
    except apsw.BusyError as error:
        raise OSError(error) from None
    except apsw.Error:
        return None


def leads_on_from(path: str, project: str, mark: Mark) -> bool:
    """Whether its log is that one, continued."""
    with _connection(path) as connection:
        sql = "SELECT hash FROM events WHERE project = ? AND seq = ?"
        return connection.execute(sql, (project, mark.seq)).get == mark.digest


def put_in_place(draft: str, path: str, kept: str, is_sound: bool) -> None:
    """What was there goes to `kept` first. A kill at any instant leaves the old database or the new one."""
    try:
        if is_sound:  # one transaction, which other programs that have it open see as such
            os.close(os.open(kept, os.O_WRONLY | os.O_CREAT, 0o600))
            with _connection(kept) as copy:
                _copy(path, copy)
            with _connection(path) as live:
                _copy(draft, live)
            return
        with _connection(draft) as new:
            new.execute("PRAGMA journal_mode = WAL").fetchall()
    except apsw.Error as error:
        raise OSError(error) from None
    if os.path.exists(path):
        copy_files(path, kept)
    for suffix in ("-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path + suffix)
    os.chmod(draft, 0o600)
    sync(draft)
    os.replace(draft, path)
    sync(os.path.dirname(path))


def copy_files(path: str, target: str) -> None:
    """For a database that no one is writing, and that may not open."""
    for suffix in ("", "-wal"):
        if os.path.exists(path + suffix):
            os.close(os.open(target + suffix, os.O_WRONLY | os.O_CREAT, 0o600))
            sync(shutil.copyfile(path + suffix, target + suffix))


def sync(path: str) -> None:
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


@contextlib.contextmanager
def _connection(path: str, create: bool = False) -> Generator[apsw.Connection]:
    flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
    with contextlib.closing(apsw.Connection(path, flags=flags)) as connection:
        connection.set_busy_timeout(BUSY_SECONDS * 1000)
        yield connection


def _copy(source: str, target: apsw.Connection) -> None:
    """In one step, so it is of one instant. Writers go on meanwhile."""
    with _connection(source) as connection, target.backup("main", connection, "main") as backup:
        backup.step()


def _flaw(copy: apsw.Connection) -> str | None:
    if copy.pragma("application_id") != migrations.APPLICATION_ID:
        return "it is no database of cohorte's"
    if (verdict := copy.execute("PRAGMA integrity_check(1)").get) != "ok":
        return f"it fails SQLite's integrity check ({' '.join(verdict.split())})"
    for name in _projects(copy):
        if broken := events.first_broken_link(Tx(copy, name, 0)):
            return f"the event log of project {name} was altered at seq {broken}"
    damaged = audit.damaged_artifacts(Tx(copy, "", 0))
    return f"the artifact {damaged[0][:12]} is damaged" if damaged else None


def _projects(connection: apsw.Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT DISTINCT project FROM events")]


def _mark(tx: Tx) -> Mark:
    ((seq, digest),) = tx.rows("SELECT seq, hash FROM events WHERE project = ? ORDER BY seq DESC LIMIT 1", tx.project)
    sql = """SELECT count(*), total(state = 'intended'), total(state = 'void'),
                    (SELECT count(*) FROM commands JOIN runs ON runs.id = run WHERE runs.project = ?1)
             FROM effects WHERE project = ?1"""
    return Mark(seq, digest, tx.rows(sql, tx.project)[0])
