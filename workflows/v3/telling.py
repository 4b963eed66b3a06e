"""Our events in V3's words, one for one, so that `seq` has no holes.

An event takes the type of its V3 twin. One with no twin tells of the run's new stage or status if that is still
untold, and otherwise keeps its own name. All of it follows from the log and from what never changes in the store, so
a replay equals what was sent live.
"""

import json
from collections.abc import Iterable
from typing import Any

from ...domain.events import Event
from ...domain.v3_course import Course, Told
from ...storage import artifacts, events, overview, registry
from ...storage.database import Tx
from ...storage.event_order import Placed
from .records import first_record

_MOST_RUNS = 64


class Teller:
    """Keep one for a subscription: it remembers how far it has read each run."""

    def __init__(self) -> None:
        self._courses: dict[str, Course] = {}

    def tell(self, tx: Tx, page: Iterable[Placed]) -> list[dict[str, Any]]:
        return [self._tell(tx.of(placed.project), placed) for placed in page]

    def _tell(self, tx: Tx, placed: Placed) -> dict[str, Any]:
        event = Event(**json.loads(placed.line))
        if event.kind == registry.RECORDED:
            project_id, told = event.data["record"]["project_id"], _of_record(event)
        elif course := self._course_before(tx, event):
            project_id, told = course.first.project_id, course.take(event)
        else:
            project_id, told = registry.slug_at(tx, tx.project, 0), Told(event.kind, event.data)
        has_attempt = event.task and "attempt" in event.data
        return {
            "seq": placed.position,
            "event_id": f"{placed.project}:{event.seq}",
            "schema_version": 1,
            "project_id": project_id,
            "run_id": event.run,
            "task_id": event.task,
            "attempt_id": f"{event.run}:{event.task}:{event.data['attempt']}" if has_attempt else None,
            "type": told.type,
            "occurred_at": event.time,
            "data": told.data,
        }

    def _course_before(self, tx: Tx, event: Event) -> Course | None:
        if not event.run:
            return None
        course = self._courses.pop(event.run, None)
        if not course or course.seq >= event.seq:
            if not (found := overview.runs(tx, event.run)):
                return None
            features = overview.planned_features(tx, event.run)
            course = Course(first_record(tx, found[0], features), registry.context_of(tx, event.run), features)
            course.seq = (events.first_of(tx, event.run) or 1) - 1
        course.facts = _Facts(tx)
        if event.seq > course.seq + 1:
            for missed in overview.events_between(tx, tx.project, event.run, course.seq, event.seq):
                course.take(missed)
        self._courses[event.run] = course
        if len(self._courses) > _MOST_RUNS:
            del self._courses[next(iter(self._courses))]
        return course


class _Facts:
    def __init__(self, tx: Tx) -> None:
        self._tx = tx

    def notes_of(self, event: Event) -> dict[str, Any]:
        return overview.notes_of(self._tx, event)

    def forge_of(self, event: Event) -> str | None:
        return overview.forge_of(self._tx, event)

    def artifact(self, digest: str) -> dict[str, Any]:
        return json.loads(artifacts.get(self._tx, digest))


def _of_record(event: Event) -> Told:
    run, was = event.data["record"], event.data["was"]
    if was is None:
        return Told("run.created", run)
    before, after = ({"stage": run["stage"], "status": status} for status in (was, run["status"]))
    return Told("run.state_changed", {"from": before, "to": after, "cause": event.data["cause"]})
