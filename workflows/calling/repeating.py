"""A request with an id is carried out once, however often it is sent, and by however many."""

import contextlib
import fcntl
import json
import os
from collections.abc import Callable, Generator
from hashlib import sha256
from typing import Any

from ...domain import codec, limits
from ...domain.errors import Refusal, VersionConflict
from ...domain.text import one_line
from ...storage import replies
from ...storage.database import Database, Tx
from ...supervisor.project import Project
from ..context import Context
from .params import Invalid

Stored = dict[str, Any]  # a result as `once` gives it: its JSON, which an older version may have written


class Turn:
    """A try at a request, which no other sender has meanwhile."""

    def __init__(self, database: Database, request_id: str, was_begun: bool) -> None:
        self.database, self._id = database, request_id
        self.was_begun = was_begun  # an earlier try was cut short
        self.stored: str | None = None

    def conclude(self, transaction: Callable[[Tx], object]) -> None:
        """What it writes and the result that it gives are stored together, or not at all."""

        def both(tx: Tx) -> str:
            replies.finish(tx, self._id, result := codec.dumps(transaction(tx)))
            return result

        self.stored = self.database.write(both)


def once(context: Context, request_id: str, asked: object, work: Callable[[Turn], object]) -> Any:
    """The result of `work`, unless that concludes its turn itself. A refusal leaves the id unused."""
    if not 0 < len(request_id) <= limits.REQUEST_ID_CHARACTERS:
        raise Invalid(f"A request's id has 1 to {limits.REQUEST_ID_CHARACTERS:,} characters.", "Use a UUID.")
    shared = Project.outside(context.cwd, context.data_dir)
    digest = sha256(json.dumps(asked, sort_keys=True, default=vars).encode()).hexdigest()
    with contextlib.closing(shared.create_database()) as database, _alone(shared.data_dir, request_id):
        earlier = database.read(lambda tx: replies.find(tx, request_id))
        if earlier and earlier.digest != digest:
            message = f"The id `{one_line(request_id, 80)}` was used for another request."
            raise VersionConflict(message, "Send the same method and params again, or use a new id.")
        if earlier and earlier.result is not None:
            return json.loads(earlier.result)
        if not earlier:
            database.write(lambda tx: replies.begin(tx, request_id, digest))
        try:
            result = work(turn := Turn(database, request_id, was_begun=earlier is not None))
        except (Refusal, VersionConflict):
            if not earlier:
                database.write(lambda tx: replies.forget(tx, request_id))
            raise
        if turn.stored is None:
            turn.conclude(lambda _: result)
        return json.loads(turn.stored or "")


@contextlib.contextmanager
def _alone(data_dir: str, request_id: str) -> Generator[None]:
    """A second sender waits here. The lock dies with its holder, so a crash strands no request."""
    os.makedirs(folder := os.path.join(data_dir, "requests"), mode=0o700, exist_ok=True)
    path = os.path.join(folder, sha256(request_id.encode()).hexdigest())
    while True:
        with open(path, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.fstat(file.fileno()).st_nlink:  # else the one before us removed it
                try:
                    yield
                finally:
                    os.unlink(path)
                return
