"""Numbered migrations: `schema/NNN.sql` takes a database from version NNN-1 to NNN.

A released file is never edited. An existing database is copied, and the copy verified, before it changes.
"""

import contextlib
import os
import time
from collections.abc import Callable

import apsw

from ..domain.errors import Unavailable

SCHEMA_FOLDER = os.path.join(os.path.dirname(__file__), "schema")
APPLICATION_ID = int.from_bytes(b"coho")


def migrate(
    connection: apsw.Connection, path: str, folder: str = SCHEMA_FOLDER, guard: Callable[[], None] = lambda: None
) -> None:
    """`guard` raises if an existing database must not change now."""
    scripts = _scripts(folder)
    if _version(connection, path, len(scripts)) == len(scripts):
        return
    _use_wal(connection)
    connection.execute("BEGIN IMMEDIATE")
    try:
        # Another process may have migrated while this one waited for the lock.
        version = _version(connection, path, len(scripts))
        if 0 < version < len(scripts):
            guard()
            _back_up(path, version)
        _apply(connection, scripts, version)
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def migrate_copy(copy: apsw.Connection, name: str) -> None:
    """For a private copy, which needs no guard and no backup."""
    scripts = _scripts(SCHEMA_FOLDER)
    with copy:
        _apply(copy, scripts, _version(copy, name, len(scripts)))


def _scripts(folder: str) -> list[str]:
    try:
        return sorted(os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".sql"))
    except NotADirectoryError:  # a supervisor runs from a zip file
        found: list[str] = []
        with contextlib.suppress(OSError):
            while _read(path := os.path.join(folder, f"{len(found) + 1:03}.sql")):
                found.append(path)
        return found


def _read(path: str) -> str:
    return globals()["__loader__"].get_data(path).decode()


def _apply(connection: apsw.Connection, scripts: list[str], version: int) -> None:
    for path in scripts[version:]:
        connection.execute(_read(path)).fetchall()
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(scripts)}")


def _version(connection: apsw.Connection, path: str, newest: int) -> int:
    version, application, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id"
    ).get
    if application != APPLICATION_ID and (tables or version):
        raise Unavailable(f"{path} is another program's database.", "Choose another folder with --data-dir.")
    if version > newest:
        raise Unavailable(
            f"The database {path} was written by a newer cohorte (format {version}; this one reads up to {newest}).",
            "Upgrade cohorte, or choose another folder with --data-dir.",
            code="DATABASE_NEWER",
        )
    return version


def _use_wal(connection: apsw.Connection) -> None:
    # This one statement does not wait for a lock, so two first runs at once would fail it.
    for _ in range(200):
        with contextlib.suppress(apsw.BusyError):
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        time.sleep(0.02)
    connection.execute("PRAGMA journal_mode = WAL").fetchall()


def _back_up(path: str, version: int) -> None:
    target = f"{path}.v{version}.backup"
    draft = f"{target}.new"
    with contextlib.suppress(FileNotFoundError):
        os.unlink(draft)
    # A connection that holds the write lock cannot be the source of a backup.
    with contextlib.closing(apsw.Connection(path)) as source, contextlib.closing(apsw.Connection(draft)) as copy:
        with copy.backup("main", source, "main") as backup:
            backup.step()
        verdict = copy.execute("PRAGMA integrity_check(1)").get
        if verdict != "ok" or copy.pragma("user_version") != version:
            raise apsw.CorruptError(f"its backup failed the integrity check: {verdict}")
    os.replace(draft, target)
