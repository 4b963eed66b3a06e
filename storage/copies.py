"""Consistent copies of the whole database, through SQLite's backup API."""

import contextlib

import apsw

from . import migrations
from .database import BUSY_SECONDS, Database


def copy(source: str, target: apsw.Connection) -> None:
    """In one step, so it is of one instant. Writers go on meanwhile."""
    with contextlib.closing(apsw.Connection(source, flags=apsw.SQLITE_OPEN_READWRITE)) as connection:
        connection.set_busy_timeout(BUSY_SECONDS * 1000)
        with target.backup("main", connection, "main") as backup:
            backup.step()


def in_memory(path: str, project: str) -> Database:
    """In today's format, whatever the file's. It cannot be written."""
    database = Database(":memory:", project)
    try:
        copy(path, database.connection)
        migrations.migrate_copy(database.connection, path)
        database.connection.execute("PRAGMA query_only = ON")
    except apsw.Error as error:
        raise database.explain(error) from error
    return database
