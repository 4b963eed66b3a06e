"""`changes.subscribe`: word of what a view must read again."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import trio

from ...domain import limits
from ...workflows.calling.params import Invalid
from ...workflows.watching.waking import Wake, Waker, open_waker

_GATHER_SECONDS = 0.05


@dataclass(frozen=True)
class Wanted:
    transcripts: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if len(self.transcripts) > limits.FOLLOWED_TRANSCRIPTS:
            raise Invalid(f"At most {limits.FOLLOWED_TRANSCRIPTS} transcripts can be followed.", "Name those in view.")


@dataclass
class _Changed:
    project: str
    run: str | None
    seq: int = 0
    kinds: list[str] = field(default_factory=list[str])
    features: list[str] = field(default_factory=list[str])


async def tell(
    data_dir: str,
    send: Callable[[object], Awaitable[None]],
    scope: trio.CancelScope,
    task_status: trio.TaskStatus[Waker] = trio.TASK_STATUS_IGNORED,
) -> None:
    """While a client is slow, changes add up in the log, and not here."""
    with scope:
        async with open_waker(data_dir) as waker:
            task_status.started(waker)
            while True:
                await send(_summary(await waker.wait()))
                await trio.sleep(_GATHER_SECONDS)


def _summary(wake: Wake) -> dict[str, object]:
    runs: dict[tuple[str, str | None], _Changed] = {}
    for placed in wake.events:
        event = json.loads(placed.line)
        key = placed.project, event["run"]
        changed = runs.setdefault(key, _Changed(*key))
        changed.seq = event["seq"]
        for names, name in ((changed.kinds, event["kind"]), (changed.features, event["feature"])):
            if name and name not in names:
                names.append(name)
    others = {"supervisors": sorted(wake.supervisors), "transcripts": sorted(wake.transcripts)}
    return {"position": wake.position, "runs": list(runs.values()), **others}
