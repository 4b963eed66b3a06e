"""Fenced leases. Each new holder gets a higher fence, and a write under an older one is refused."""

from collections.abc import Callable
from typing import NamedTuple

from .database import Tx

TERM = 300.0

# Whether an owner is alive; None when that cannot be known.
Probe = Callable[[str], bool | None]


class Lease(NamedTuple):
    resource: str
    fence: int


class LeaseHeld(Exception):
    pass


class StaleFence(Exception):
    pass


def acquire(tx: Tx, resource: str, owner: str, probe: Probe, term: float = TERM, above: int = 0) -> Lease:
    """An owner may take its own lease again, which fences out its earlier self."""
    for holder, expires_at in tx.rows("SELECT owner, expires_at FROM leases WHERE resource = ?", resource):
        if holder not in (None, owner):
            alive = probe(holder)
            if alive or (alive is None and tx.now < expires_at):
                raise LeaseHeld(f"{resource} is held by {holder}")
    sql = """INSERT INTO leases VALUES (?1, ?2, ?4 + 1, ?3)
             ON CONFLICT DO UPDATE SET owner = ?2, fence = max(fence, ?4) + 1, expires_at = ?3 RETURNING fence"""
    return Lease(resource, tx.value(sql, resource, owner, tx.now + term, above))


def check(tx: Tx, lease: Lease, term: float = TERM) -> None:
    """The first statement of every fenced transaction. It also renews the lease."""
    sql = "UPDATE leases SET expires_at = ? WHERE resource = ? AND fence = ? AND owner IS NOT NULL"
    if not tx.run(sql, tx.now + term, *lease):
        raise StaleFence(f"fence {lease.fence} of {lease.resource} is no longer current")


def revoke(tx: Tx, resource: str) -> None:
    """Frees a lease whose work has ended; its holder can write no more."""
    tx.run("UPDATE leases SET owner = NULL WHERE resource = ?", resource)


def has_holder(tx: Tx, resource: str) -> bool:
    """Alive or dead."""
    return tx.value("SELECT owner FROM leases WHERE resource = ?", resource) is not None
