"""Immutable content, found by its hash."""

from hashlib import sha256

from ..domain.errors import Unavailable
from .database import Tx


def put(tx: Tx, content: str) -> str:
    data = content.encode()
    digest = sha256(data).hexdigest()
    tx.run("INSERT OR IGNORE INTO artifacts VALUES (?, ?)", digest, data)
    return digest


def get(tx: Tx, digest: str) -> str:
    data: bytes | None = tx.value("SELECT content FROM artifacts WHERE hash = ?", digest)
    if data is None or sha256(data).hexdigest() != digest:
        raise Unavailable(
            f"The stored artifact {digest[:12]} is missing or damaged.",
            "Restore the database from a backup.",
            code="ARTIFACT_CORRUPT",
        )
    return data.decode()
