"""A run's events, folded into spans, marks and changes of state."""

from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from ...domain.spending import Usage
from ...domain.text import one_line
from .shapes.timeline import Change, Mark, MarkKind, Span, SpanKind

Item = Span | Mark | Change
_Outcome = Literal["ok", "failed", "interrupted"]

_ENDINGS: dict[str, _Outcome] = {
    "attempt.verifying": "ok",
    "attempt.ready": "ok",
    "attempt.parked": "interrupted",
    "attempt.succeeded": "ok",
    "attempt.failed": "failed",
    "attempt.interrupted": "interrupted",
}
_CHECKS: dict[str, _Outcome] = {
    "check.passed": "ok",
    "check.flaky": "ok",
    "check.failed": "failed",
    "base.green": "ok",
    "base.red": "failed",
}
_MARKS: dict[str, tuple[MarkKind, str]] = {
    "actor.crashed": ("crash", "The actor {actor} crashed ({error})"),
    "attempt.adopted": ("adoption", "The {role} of {work} was adopted, still at work"),
    "attempt.collected": ("adoption", "The {role} of {work} had ended, and its result was collected"),
    "approval.requested": ("request", "Request {id} ({gate}) was made for {work}"),
    "approval.approved": ("answer", "Request {id} ({gate}) was approved"),
    "approval.denied": ("answer", "Request {id} ({gate}) was denied"),
    "message.queued": ("steer", "A message was sent to {work}"),
    "comment.added": ("comment", "A comment was made on {work}"),
    "feature.landed": ("landing", "{work} landed"),
    "run.paused": ("pause", "The run was paused"),
    "run.stopped": ("pause", "The run was stopped"),
    "run.resumed": ("resume", "The run was resumed"),
}
_BY_A_PERSON = ("comment.", "claim.", "hand.", "run.asked", "notification.")  # no sign of a supervisor's life


class Chronicle:
    def __init__(self) -> None:
        self.log: list[tuple[int, Item]] = []  # by seq; a span is there again at each change
        self.last_sign: tuple[int, float] | None = None
        self._last: dict[tuple[object, ...], Span] = {}  # of each attempt, and of each feature in the queue
        self._seq, self._at, self._state, self._is_adopting = 0, 0.0, "running", False

    def add(self, event: dict[str, Any]) -> None:
        kind, data, feature, task = event["kind"], event["data"], event["feature"], event["task"]
        self._seq, self._at = event["seq"], datetime.fromisoformat(event["time"]).timestamp()
        self._mark(kind, feature, task, data)
        noun = kind.partition(".")[0]
        if noun in ("run", "feature", "task") and "state" in data:
            reason = data.get("reason") and one_line(data["reason"])
            self._note(Change(self._seq, self._at, feature, task, data["state"], reason, None, None))
            self._state = data["state"] if noun == "run" else self._state
        elif kind == "agent.usage" and (spent := Usage.from_event(data).spend):
            self._note(Change(self._seq, self._at, feature, task, None, None, spent.cost, spent.tokens))
        if noun == "feature":
            self._end((feature,), "ok" if kind == "feature.landing" else "interrupted")
            if kind == "feature.queued":
                self._last[feature,] = self._begin("queue", event, "merge queue")
        elif feature:
            self._follow_attempt(kind, event, data)
        if not kind.startswith(_BY_A_PERSON):
            self.last_sign = self._seq, self._at

    def death(self) -> Mark | None:
        """Of a supervisor that is known to have died since the last event."""
        if not self.last_sign:
            return None
        return Mark(f"death {self.last_sign[0]}", "death", self.last_sign[1], None, None, "The supervisor died")

    def _follow_attempt(self, kind: str, event: dict[str, Any], data: dict[str, Any]) -> None:
        key = (event["feature"], event["task"], data.get("role"), data.get("attempt"))
        if kind == "attempt.started":
            is_gate = data["role"] == "gate"
            label = "gate" if is_gate else data.get("agent") or "command"
            self._last[key] = self._begin("gate" if is_gate else "agent", event, label)
        elif outcome := _ENDINGS.get(kind):
            self._end(key, outcome)
            if kind == "attempt.verifying":
                self._last[key] = self._begin("verify", event, "verify")
        elif outcome := _CHECKS.get(kind):
            label = f"{data['check']}{' on the base' if kind.startswith('base.') else ''}"
            about = (event["feature"], None, data["role"], data["attempt"], label)
            self._note(Span(self._seq, "check", *about, self._at - data.get("seconds", 0), self._at, outcome))

    def _mark(self, kind: str, feature: str | None, task: str | None, data: dict[str, Any]) -> None:
        mark, text = _MARKS.get(kind, (None, ""))
        is_recovery = mark == "adoption" or kind == "run.recovered"
        if is_recovery and not self._is_adopting and (death := self.death()):
            self._note(death)
        self._is_adopting = is_recovery
        if mark and (mark != "resume" or self._state != "waiting"):
            work = "/".join(filter(None, (feature, task))) or "the run"
            self._note(Mark(str(self._seq), mark, self._at, feature, task, one_line(text.format(**data, work=work))))

    def _begin(self, kind: SpanKind, event: dict[str, Any], label: str) -> Span:
        about = (event["feature"], event["task"], event["data"].get("role"), event["data"].get("attempt"), label)
        self._note(span := Span(self._seq, kind, *about, self._at, None, None))
        return span

    def _end(self, key: tuple[object, ...], outcome: _Outcome) -> None:
        """An attempt can still fail after its last span, when it is merged."""
        if (span := self._last.get(key)) and (span.end is None or outcome == "failed"):
            self._last[key] = replace(span, end=span.end or self._at, outcome=outcome)
            self._note(self._last[key])

    def _note(self, item: Item) -> None:
        self.log.append((self._seq, item))
