"""Metrics: sums over runs and attempts. What nobody reported is None, never zero."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .records import frozen
from .states import AttemptState, Role

USAGE = ("input_tokens", "output_tokens", "cache_tokens", "estimated_cost")

_PHASES = {Role.WORKER: "build", Role.REVIEWER: "review", Role.FIXER: "fix", Role.GATE: "checks"}
_JUDGED = (AttemptState.SUCCEEDED, AttemptState.FAILED)


class RunFacts(NamedTuple):
    id: str
    project: str
    status: str
    seconds: float
    interventions: int


class AttemptFacts(NamedTuple):
    run: str
    role: Role
    state: AttemptState
    is_first: bool  # of those at its task that succeeded or failed
    agent: str | None  # None unless one was started
    provider: str | None
    seconds: float  # from its start to its end
    agent_seconds: float | None
    queued: float | None
    leads: bool  # False at the gate for one that rode in another's batch
    input_tokens: int | None
    output_tokens: int | None
    cache_tokens: int | None
    estimated_cost: float | None

    @property
    def phase(self) -> str:
        return _PHASES.get(self.role, "manage")


@frozen
class Measured:
    outcomes: dict[str, int]
    values: dict[str, float | None]
    availability: dict[str, str]  # of each of USAGE: complete, partial or unavailable


def measure(runs: Sequence[RunFacts] | None, attempts: Sequence[AttemptFacts]) -> Measured:
    """With no `runs` the attempts are a slice of many: outcomes are then theirs, and what belongs to a run is None."""
    agents = [each for each in attempts if each.agent]
    gates = [each for each in attempts if each.role is Role.GATE]
    firsts = [each.state is AttemptState.SUCCEEDED for each in agents if each.is_first]
    values: dict[str, float | None] = {
        "runs": len({each.run for each in attempts}) if runs is None else len(runs),
        "attempts": len(attempts),
        "elapsed_seconds": _total(each.seconds for each in (attempts if runs is None else runs)),
        "agent_seconds": _known(each.agent_seconds for each in agents) if agents else 0,
        "queue_seconds": _known(each.queued for each in gates) if gates else 0,
        "gate_seconds": _total(each.seconds for each in gates if each.leads),
        "human_interventions": None if runs is None else sum(each.interventions for each in runs),
        "fix_cycles": sum(each.role is Role.FIXER and each.state in _JUDGED for each in attempts),
        "first_try_rate": round(sum(firsts) / len(firsts), 4) if firsts else None,
    }
    availability: dict[str, str] = {}
    for name in USAGE:
        told: list[float | None] = [getattr(each, name) for each in agents]
        values[name] = _known(told, digits=8)
        availability[name] = "unavailable" if values[name] is None else "partial" if None in told else "complete"
    outcomes = Counter([each.state.value for each in attempts] if runs is None else [each.status for each in runs])
    return Measured(dict(sorted(outcomes.items())), values, availability)


def _total(amounts: Iterable[float], digits: int = 3) -> float:
    return round(sum(amounts), digits)


def _known(amounts: Iterable[float | None], digits: int = 3) -> float | None:
    known = [each for each in amounts if each is not None]
    return _total(known, digits) if known else None
