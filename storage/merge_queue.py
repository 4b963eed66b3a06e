"""What the merge queue knows beyond its features and their attempts."""

from .database import Tx


def red_checks(tx: Tx, run: str) -> dict[str, str]:
    """Each check that was red on the base alone and has not passed since, with that base's tree."""
    return dict(tx.rows("SELECT name, tree FROM red_checks WHERE run = ?", run))


def set_red(tx: Tx, run: str, check: str, tree: str) -> None:
    tx.run("INSERT OR REPLACE INTO red_checks VALUES (?, ?, ?)", run, check, tree)


def set_green(tx: Tx, run: str, check: str) -> None:
    tx.run("DELETE FROM red_checks WHERE run = ? AND name = ?", run, check)


def waits_for_the_base(tx: Tx, run: str) -> bool:
    return bool(tx.value("SELECT 1 FROM features WHERE run = ? AND state = 'waiting' AND held_by = 'base'", run))
