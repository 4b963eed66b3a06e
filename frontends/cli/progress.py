"""What an operation says while it runs: plain lines, and on a terminal a live footer below them."""

import json
import os
import sys
import time
import unicodedata
from datetime import datetime
from typing import Any, TextIO, cast

from ...domain.events import Event
from ...domain.refs import short_ref
from ...domain.text import counted, duration, one_line, printable
from ...storage.events import Logged
from ...workflows.launched import Launched
from ...workflows.logs import Output
from .presenting import present
from .views import opening

_MOST_ROWS = 12
_OPENS = ("attempt.started", "attempt.adopted", "attempt.collected", "attempt.verifying")
_CLOSES = ("attempt.succeeded", "attempt.failed", "attempt.interrupted", "attempt.parked")


def print_stream(item: object, as_json: bool) -> None:
    if isinstance(item, str):  # a remark about the stream, not a part of it
        print(printable(item), file=sys.stderr)
        return
    if isinstance(item, Output):
        about = {key: value for key, value in vars(item).items() if key != "lines"}
        who = f"{item.feature}/{item.task}" if item.task else f"{item.feature} {item.role}"
        label = f"{who} #{item.attempt}{'' if item.step == 'agent' else ' ' + one_line(item.step)} | "
        lines = [json.dumps(about | {"text": line}) if as_json else label + printable(line) for line in item.lines]
    elif view := getattr(item, "view", None):
        lines = [json.dumps(item, default=vars)] if as_json else list(map(printable, present(view, item)))
    else:
        lines = [each.line if as_json else _log_line(_parsed(each)) for each in cast(list[Logged], item)]
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    sys.stdout.flush()


class Screen:
    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._live = out.isatty() and os.environ.get("TERM") != "dumb"
        self._footer_height = 0
        self._run: str | None = None
        self._began = time.monotonic()
        self._tasks = 0
        self._merged: set[tuple[str | None, str | None]] = set()
        self._busy: dict[str, tuple[str, float]] = {}

    def show(self, item: object) -> None:
        if isinstance(item, Launched):
            self._run = item.run and item.run.id
            tasks = [(feature.id, task) for feature in item.features for task in feature.tasks]
            tasks = [(feature, task) for feature, task in tasks if not task.covered_by]
            self._tasks = len(tasks)
            self._merged = {(feature, task.id) for feature, task in tasks if task.state == "merged"}
            lines = list(opening(item))
        elif isinstance(item, str):
            lines = [item]
        elif view := getattr(item, "view", None):  # a result, ahead of a question about it
            lines = list(present(view, item))
        else:
            events = [each for each in map(_parsed, cast(list[Logged], item)) if self._run in (None, each.run)]
            for event in events:
                self._track(event)
            lines = [f"{_clock(event)}  {_subject(event):22}  {told}" for event in events if (told := _story(event))]
        self._draw(lines, self._footer() if self._live and self._run else [])

    def close(self) -> None:
        self._draw([], [])

    def _track(self, event: Event) -> None:
        if event.kind == "task.merged":
            self._merged.add((event.feature, event.task))
        elif event.kind in _OPENS:
            doing = "verify" if event.kind == "attempt.verifying" else event.data["role"]
            self._busy[_subject(event)] = doing, self._busy.get(_subject(event), ("", time.monotonic()))[1]
        elif event.kind in _CLOSES:
            self._busy.pop(_subject(event), None)

    def _footer(self) -> list[str]:
        now = time.monotonic()
        columns, height = os.get_terminal_size(self._out.fileno())
        filled = 20 * len(self._merged) // max(1, self._tasks)
        totals = f"{len(self._merged)}/{self._tasks} tasks merged, {len(self._busy)} running"
        rows = [
            f"  {name:22}  {doing:8}  {duration(round(now - began))}" for name, (doing, began) in self._busy.items()
        ]
        head = f"[{'#' * filled:.<20}] {totals}, {duration(round(now - self._began))}. Ctrl-C stops."
        shown = ["", head, *rows[: max(0, min(_MOST_ROWS, (height or 24) - 4))]]
        return [_clip(line, (columns or 80) - 1) for line in shown]

    def _draw(self, lines: list[str], footer: list[str]) -> None:
        erase = f"\r\x1b[{self._footer_height}A\x1b[J" if self._footer_height else ""
        self._footer_height = len(footer)
        self._out.write(erase + "".join(f"{printable(line)}\n" for line in (*lines, *footer)))
        self._out.flush()


def _story(event: Event) -> str | None:
    """The events that a person follows a run by."""
    data: dict[str, Any] = event.data
    role, reason = data.get("role"), data.get("reason", "")
    match event.kind:
        case "attempt.started" if role != "gate":
            who = " ".join(filter(None, (data.get("reviewer"), role, data.get("agent") and f"({data['agent']})")))
            return f"{one_line(who)} started" + (f", attempt {data['attempt']}" if data["attempt"] > 1 else "")
        case "attempt.adopted":
            return f"{role} adopted, still running"
        case "attempt.collected":
            return f"{role} had finished meanwhile; result collected"
        case "attempt.nudged":
            return f"{role} has been silent for {duration(data.get('silent_seconds', 0))}"
        case "attempt.failed" | "attempt.interrupted" if role != "gate":
            return f"{event.kind.removeprefix('attempt.')}: {reason}"
        case "attempt.succeeded" if role == "fixer":
            return "fix merged"
        case "review.finished" if data["verdict"] == "approve":
            return "approved" + (f", with {counted(data['findings'], 'finding')}" if data["findings"] else "")
        case "check.passed" if data["rewrote"]:
            return f"check {one_line(data['check'])} passed, but rewrote files; those edits do not land"
        case "check.passed":
            return f"check {one_line(data['check'])} passed"
        case "check.flaky":
            return f"check {one_line(data['check'])} passed on a rerun: it is flaky"
        case "check.failed" if not data["required"]:
            return f"check {one_line(data['check'])} is red, and not required"
        case "feature.landed":
            return (
                f"{'REVERTED' if data.get('revert') else 'LANDED'} on {short_ref(data['ref'])} at {data['commit'][:12]}"
                if "ref" in data
                else "finished"
            )
        case "task.merged" if data.get("artifact") and not data.get("commit"):
            return "answered"
        case "task.merged" | "run.paused" | "run.resumed":
            return event.kind.partition(".")[2]
        case "task.blocked" | "task.waiting" | "feature.blocked" | "feature.waiting" | "feature.fixing":
            return f"{data['state']}: {reason}"
        case "delivery.pushed":
            return f"pushed {data['branch']}"
        case "delivery.opened":
            return f"pull request {'adopted' if data.get('adopted') else 'opened'}: {one_line(data['url'], 2000)}"
        case "delivery.retargeted":
            return f"pull request retargeted to {data['into']}"
        case "delivery.ci" if data["ci"] != "none":
            return f"CI {data['ci']}"
        case "delivery.merged" | "delivery.closed":
            return f"pull request {event.kind.partition('.')[2]}"
        case "plan.mark_failed":
            return reason
        case "kanban.sync_failed":
            return f"the board is behind: {reason}"
        case "work.held":
            return f"held: {reason}"
        case "run.stopping" if reason:
            return reason
        case "account.out":
            return f"the account {one_line(data['account'])} is out ({data['cause']})"
        case "account.back":
            return f"the account {one_line(data['account'])} works again"
        case "agent.loop":
            return f"{role} is in a loop: {one_line(str(data.get('rung'))).replace('_', ' ')}"
        case "manager.decided":
            return f"{role} decided: {data['action']}"
        case "message.delivered":
            return f"{role} heard message {data['message']}"
        case "actor.crashed":
            return f"{data['actor']} crashed with {data['error']}"
        case _:
            return None


def _log_line(event: Event) -> str:
    data = " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in event.data.items())
    return printable(f"{event.seq:6}  {event.time[:19]}Z  {event.kind:19}  {_subject(event)}  {data}")


def _parsed(logged: Logged) -> Event:
    return Event(**json.loads(logged.line))


def _subject(event: Event) -> str:
    return "/".join(filter(None, (event.feature, event.task))) or "run"


def _clock(event: Event) -> str:
    return datetime.fromisoformat(event.time).astimezone().strftime("%H:%M:%S")


def _clip(line: str, columns: int) -> str:
    """A footer line that wrapped could not be erased."""
    for index, character in enumerate(line):
        columns -= 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if columns < 0:
            return line[:index]
    return line
