"""What agents have spent, kept with their attempts."""

from ..domain.spending import Spend
from .database import Tx


def add(tx: Tx, attempt: int, spent: Spend) -> None:
    for column in ("cost", "tokens", "turns"):
        if (amount := getattr(spent, column)) is not None:
            tx.run(f"UPDATE attempts SET {column} = coalesce({column}, 0) + ? WHERE id = ?", amount, attempt)


def of_attempt(tx: Tx, attempt: int) -> Spend:
    return Spend(*tx.rows("SELECT round(cost, 8), tokens, turns, seconds FROM attempts WHERE id = ?", attempt)[0])


def total(tx: Tx, run: str, feature: str | None = None, since: float = 0, timed: bool = True) -> Spend:
    """Of the attempts that began after a moment. Time counts once, however many agents work in it."""
    where = f"FROM attempts WHERE run = ? {'AND feature = ?' if feature else ''} AND started_at > ?"
    values = (run, feature, since) if feature else (run, since)
    ((cost, tokens, turns),) = tx.rows(f"SELECT round(sum(cost), 8), sum(tokens), sum(turns) {where}", *values)
    if not timed:
        return Spend(cost, tokens, turns)
    spans = f"SELECT started_at, seconds {where} AND agent IS NOT NULL AND (seconds IS NOT NULL OR state = 'working')"
    worked = reached = 0.0
    for began, seconds in tx.rows(f"{spans} ORDER BY started_at", *values):
        ended = tx.now if seconds is None else began + seconds
        worked, reached = worked + max(0, ended - max(began, reached)), max(reached, ended)
    return Spend(cost, tokens, turns, worked)
