"""The projects that share the database, and what is known of their base branches."""

import os

from .database import Tx


def register(tx: Tx, root: str) -> None:
    sql = "INSERT INTO projects VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET root = excluded.root"
    tx.run(sql, tx.project, os.fsencode(root), tx.now)


def record_base_check(tx: Tx, tree: str, name: str, passed: bool) -> None:
    tx.run("INSERT OR REPLACE INTO base_checks VALUES (?, ?, ?, ?)", tx.project, tree, name, int(passed))


def red_checks(tx: Tx, tree: str) -> list[str]:
    sql = "SELECT name FROM base_checks WHERE project = ? AND tree = ? AND NOT passed"
    return [name for (name,) in tx.rows(sql, tx.project, tree)]
