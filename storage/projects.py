"""The projects that share the database, and what is known of their base branches."""

import os

from .database import Tx


def register(tx: Tx, root: str) -> None:
    sql = "INSERT INTO projects VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET root = excluded.root"
    tx.run(sql, tx.project, os.fsencode(root), tx.now)
