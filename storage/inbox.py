"""Commands to runs. Being rows, they outlive both the sender and the supervisor."""

from typing import NamedTuple, get_args

from ..domain import codec
from ..domain.commands import Answer, Command, recalls
from . import runs
from .database import Tx

_KINDS: dict[str, type[Command]] = {kind.__name__: kind for kind in get_args(Command)}


class Receipt(NamedTuple):
    handled: bool
    refusal: str | None


def post(tx: Tx, key: str, run: str, command: Command) -> None:
    sql = "INSERT INTO commands (key, run, kind, detail) VALUES (?, ?, ?, ?) ON CONFLICT (key) DO NOTHING"
    if tx.run(sql, key, run, type(command).__name__, codec.dumps(command)):
        runs.set_recalled(tx, run, recalls(command), recalled=True)


def unhandled(tx: Tx, run: str) -> list[tuple[str, Command]]:
    rows = tx.rows("SELECT key, kind, detail FROM commands WHERE run = ? AND handled_at IS NULL ORDER BY id", run)
    return [(key, codec.loads(_KINDS[kind], detail)) for key, kind, detail in rows]


def unhandled_answers(tx: Tx, run: str) -> list[Answer]:
    return [command for _, command in unhandled(tx, run) if isinstance(command, Answer)]


def find(tx: Tx, key: str) -> Command | None:
    rows = tx.rows("SELECT kind, detail FROM commands WHERE key = ?", key)
    return next((codec.loads(_KINDS[kind], detail) for kind, detail in rows), None)


def mark_handled(tx: Tx, key: str, refusal: str | None = None) -> None:
    tx.run("UPDATE commands SET handled_at = ?, refusal = ? WHERE key = ?", tx.now, refusal, key)


def receipt(tx: Tx, key: str) -> Receipt:
    ((handled_at, refusal),) = tx.rows("SELECT handled_at, refusal FROM commands WHERE key = ?", key)
    return Receipt(handled_at is not None, refusal)
