"""The states that an event log leads to. They must be the stored ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from . import states
from .events import Event
from .states import AttemptState, FeatureState, Move, RunState, TaskState

# A run; a run and a feature; those and a task; or run, feature, task or '', role and number.
Key = tuple[str | int, ...]

_FIRST = {"run.started": RunState.RUNNING, "attempt.started": AttemptState.WORKING}


@dataclass
class States:
    """A feature or task that no event has moved is absent: it is pending."""

    runs: dict[Key, str] = field(default_factory=dict[Key, str])
    features: dict[Key, str] = field(default_factory=dict[Key, str])
    tasks: dict[Key, str] = field(default_factory=dict[Key, str])
    attempts: dict[Key, str] = field(default_factory=dict[Key, str])
    illegal: list[str] = field(default_factory=list[str])  # events that the table of moves does not allow

    def apply(self, event: Event) -> None:
        """A run whose first event was dropped from the log is left out."""
        if event.kind not in _LEGAL or not event.run or ((event.run,) not in self.runs and event.kind != "run.started"):
            return
        table, key, unmoved = self._place(event, event.run)
        before, after = table.get(key, unmoved), str(event.data.get("state"))
        if (before, after) not in _LEGAL[event.kind]:
            self.illegal.append(f"event {event.seq}, {event.kind}, takes {_name(key)} from {before} to {after}")
        table[key] = after

    def differences(self, stored: "States") -> list[str]:
        """Within the runs that were replayed."""
        tables = (
            ("run", self.runs, stored.runs, None),
            ("feature", self.features, stored.features, FeatureState.PENDING),
            ("task", self.tasks, stored.tasks, TaskState.PENDING),
            ("attempt", self.attempts, stored.attempts, None),
        )
        return [
            f"{noun} {_name(key)} is {kept.get(key, 'absent')}, but by its events {told.get(key, unmoved or 'absent')}"
            for noun, told, kept, unmoved in tables
            for key in told | kept
            if key[:1] in self.runs and told.get(key, unmoved) != kept.get(key)
        ]

    def _place(self, event: Event, run: str) -> tuple[dict[Key, str], Key, str | None]:
        feature, task = event.feature or "", event.task or ""
        match event.kind.partition(".")[0]:
            case "run":
                return self.runs, (run,), None
            case "feature":
                return self.features, (run, feature), FeatureState.PENDING
            case "task":
                return self.tasks, (run, feature, task), TaskState.PENDING
            case _:
                return self.attempts, (run, feature, task, event.data["role"], event.data["attempt"]), None


def replay(events: Iterable[Event]) -> States:
    found = States()
    for event in events:
        found.apply(event)
    return found


def _name(key: Key) -> str:
    return "/".join(str(part) for part in key if part != "")


def _legal_steps() -> dict[str, set[tuple[str | None, str]]]:
    steps: dict[str, set[tuple[str | None, str]]] = {kind: {(None, state)} for kind, state in _FIRST.items()}
    moves: list[Move[RunState]] = [value for value in vars(states).values() if isinstance(value, Move)]
    for move in moves:
        steps.setdefault(move.event, set()).update((source, move.target) for source in move.sources)
    return steps


_LEGAL = _legal_steps()
