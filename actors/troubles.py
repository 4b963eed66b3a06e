"""What follows when a remote or its forge fails. It uses no retry and blocks nothing."""

import logging

import trio

from ..domain import limits
from ..domain.delivery import Remote
from ..domain.text import one_line
from ..ports.forges.forge import ForgeError, Trouble
from ..storage import deliveries, rows
from ..storage.database import Tx
from ..storage.leases import StaleFence
from . import tending
from .parcel import Parcel
from .sending import Stale
from .world import Fenced

# Failures in a row before a person is told. The courier goes on trying, ever less often.
_PATIENCE = 3
_LIMIT_SECONDS = 60.0  # if the forge does not say
_BRIEF_SECONDS = 20.0  # a forge may ask for a moment to check a branch, which is no trouble
_NOUNS = {"push": "push", "open": "pull request", "retarget": "change of base", "describe": "edit", "merge": "merge"}
# Cohorte's own words, fit for an event.
_CAUSES: dict[str, str] = {
    Trouble.MISSING: "A program that its delivery needs is not installed.",
    Trouble.DENIED: "The remote or its forge denies access.",
    Trouble.REFUSED: "The remote or its forge refuses.",
    Trouble.LIMITED: "The forge's rate limit is reached.",
    Trouble.UNREACHABLE: "The remote or its forge cannot be reached.",
    Trouble.UNCERTAIN: "The outcome of a change to the remote is uncertain.",
}

log = logging.getLogger(__name__)


def limit_left(tx: Tx, remote: Remote | None) -> float:
    return deliveries.limit_left(tx, remote.url or remote.name) if remote else 0


def limit_on(tx: Tx, remote: Remote | None) -> ForgeError | None:
    if not limit_left(tx, remote):
        return None
    return ForgeError(Trouble.LIMITED, _CAUSES[Trouble.LIMITED], "It goes on when that is lifted.")


async def respect_limit(fenced: Fenced, remote: Remote, seconds: float | None) -> None:
    capped = min(max(1, seconds or _LIMIT_SECONDS), limits.LONGEST_RESET_SECONDS)
    await fenced.write(lambda tx: deliveries.set_limit(tx, remote.url or remote.name, capped))


async def weigh(fenced: Fenced, remote: Remote | None, error: Exception) -> None:
    """A fault of cohorte's own harms only the delivery that meets it."""
    if isinstance(error, StaleFence):
        raise error
    if not isinstance(error, ForgeError | Stale):
        log.error("a delivery failed", exc_info=error)
    elif remote and isinstance(error, ForgeError) and error.trouble is Trouble.LIMITED:
        await respect_limit(fenced, remote, error.wait)


async def record(parcel: Parcel, error: Exception) -> None:
    row, memory = parcel.row, parcel.memory
    trouble, message, advice = _about(error)
    if is_limited := trouble == Trouble.LIMITED:
        memory.limited_at = min(memory.limited_at, now := trio.current_time())
        if now + parcel.world.read(lambda tx: limit_left(tx, row.remote)) - memory.limited_at < _BRIEF_SECONDS:
            return
    memory.strikes += 1
    is_awaited = not parcel.delivery.remote and row.remote  # by a person, at the command `ship`
    if trouble in (Trouble.MISSING, Trouble.DENIED) or (is_awaited and trouble != Trouble.UNCERTAIN):
        needs_a_person = True
    else:
        needs_a_person = memory.strikes >= _PATIENCE and not (is_limited and not row.doing)
    if row.doing:
        noun = _NOUNS[parcel.journal.errand(row.doing).kind]
        trouble, advice = Trouble.UNCERTAIN.value, f"Whether the {noun} was made is not known. {advice}".strip()
    again = f"Then run `cohorte ship {row.run} --live` again." if is_awaited else ""
    again = again or "It is tried again by itself, or at once by `cohorte fleet resume`."
    reason, said = f"{_CAUSES.get(trouble, 'It cannot be delivered.')} {again}", f"{message} {advice}".strip()

    def write(tx: Tx) -> None:
        event = "delivery.troubled" * (parcel.row_in(tx).trouble != trouble)
        parcel.note(tx, event, {"trouble": trouble}, trouble=trouble, message=message, advice=advice)
        if needs_a_person or is_limited:
            tending.decline(tx, parcel, said)
        feature = rows.feature(tx, row.run, row.feature)
        if parcel.is_mine(tx) and needs_a_person and not (feature.reason or "").startswith(reason):
            parcel.record_rest(tx, reason, quote=said)
        elif parcel.is_mine(tx) and is_limited and not feature.held_by:
            parcel.record_rest(tx, said, for_a_person=False)

    await parcel.write(write)


def _about(error: Exception) -> tuple[str, str, str]:
    if isinstance(error, ForgeError | Stale):
        return str(error.trouble), error.message, error.advice
    said = one_line(f"{type(error).__name__}: {error}")
    return deliveries.FAILED, f"Cohorte failed ({said}).", "See `cohorte doctor`."
