"""Accounts, which all projects share: their outages, and their slots, which are leases."""

from collections.abc import Iterable
from typing import NamedTuple

from ..domain.standing import Cause
from . import leases
from .database import Tx


class Outage(NamedTuple):
    account: str
    cause: Cause
    until: float | None
    strikes: int
    after: int

    def is_over(self, now: float) -> bool:
        """It may be: one agent is to find out."""
        return self.until is not None and self.until <= now


def outages(tx: Tx) -> dict[str, Outage]:
    found = tx.rows("SELECT account, cause, until, strikes, after FROM outages")
    return {name: Outage(name, Cause(cause), *rest) for name, cause, *rest in found}


def put_out(tx: Tx, account: str, cause: Cause, until: float | None, strikes: int) -> None:
    sql = "INSERT OR REPLACE INTO outages VALUES (?, ?, ?, ?, (SELECT coalesce(max(id), 0) FROM attempts))"
    tx.run(sql, account, cause, until, strikes)


def try_again(tx: Tx, names: Iterable[str], limits_too: bool = True) -> None:
    """A person has acted, so one agent may probe, and the count starts afresh."""
    for name in names:
        tx.run("UPDATE outages SET until = 0, strikes = 0 WHERE account = ? AND (? OR until IS NULL)", name, limits_too)


def prove(tx: Tx, account: str, attempt: int | None = None) -> bool:
    """Whether this is news. An attempt that began before the outage proves nothing."""
    return bool(tx.run("DELETE FROM outages WHERE account = ?1 AND (?2 IS NULL OR after < ?2)", account, attempt))


def disconnected(tx: Tx) -> set[str]:
    return {name for (name,) in tx.rows("SELECT account FROM disconnected")}


def set_connected(tx: Tx, account: str, connected: bool) -> None:
    sql = "DELETE FROM disconnected WHERE account = ?" if connected else "INSERT OR IGNORE INTO disconnected VALUES (?)"
    tx.run(sql, account)


def holders(tx: Tx, account: str, probe: leases.Probe) -> list[int]:
    """The attempts that hold its slots, less those that are proved dead."""
    sql = "SELECT owner FROM leases WHERE resource > ? AND resource < ? AND owner IS NOT NULL"
    return [parse_holder(owner).attempt for (owner,) in tx.rows(sql, *_range(account)) if probe(owner) is not False]


def take_slot(tx: Tx, account: str, run: str, attempt: int, probe: leases.Probe) -> None:
    """Whether there is room is the caller's to know, in the same transaction."""
    where = "FROM leases WHERE resource > ? AND resource < ?"
    free = tx.value(f"SELECT resource {where} AND owner IS NULL LIMIT 1", *(bounds := _range(account)))
    resource = free or f"{bounds[0]}{tx.value(f'SELECT count(*) {where}', *bounds)}"
    leases.acquire(tx, resource, str(Holder(tx.project, run, attempt)), probe)


def free_slot(tx: Tx, run: str, attempt: int) -> None:
    tx.run("UPDATE leases SET owner = NULL WHERE owner = ?", str(Holder(tx.project, run, attempt)))


class Holder(NamedTuple):
    """The owner of a slot. With no attempt it stands for the project's supervisor alone."""

    project: str
    run: str
    attempt: int = 0

    def __str__(self) -> str:
        return f"attempt {self.project} {self.run} {self.attempt}"


def parse_holder(owner: str) -> Holder:
    _, project, run, attempt = owner.split(" ")
    return Holder(project, run, int(attempt))


def _range(account: str) -> tuple[str, str]:
    """No name holds a tab."""
    return f"account {account}\t", f"account {account}\n"
