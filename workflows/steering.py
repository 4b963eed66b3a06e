"""`fleet steer` and `fleet attach`: a word to agents that are at work."""

import threading
import time
from dataclasses import dataclass
from typing import Literal

from ..domain import limits
from ..domain.agents import Driver
from ..domain.commands import Steer
from ..domain.errors import CohorteError, UsageError
from ..domain.states import OPEN_FEATURE, OPEN_TASK, AttemptState
from ..domain.text import printable
from ..ports.local.secrets import masked
from ..storage import attempts, messages, rows, runs
from ..storage.database import Database, Tx
from ..supervisor.compatibility import refuse_unreadable
from . import control, logs
from .operations import Context, RunRequest, option
from .status import open_run
from .waiting import reach, wait_until

_WORK = "FEATURE/TASK, a task, or a feature for all its agents"


@dataclass(frozen=True)
class AttachRequest(RunRequest):
    task: str = option("", _WORK, metavar="TASK", positional=True, required=True)


@dataclass(frozen=True)
class SteerRequest(AttachRequest):
    message: str = option("", "what to tell the agent", metavar="MESSAGE", positional=True, required=True)
    timeout: float = option(10.0, "how long to wait for a running agent to hear it", metavar="SECONDS")


@dataclass(frozen=True)
class Receipt:
    id: int | None  # None until a supervisor has taken it
    feature: str
    task: str | None
    state: Literal["delivered", "sent", "queued", "stored"]
    attempt: int | None  # the one that heard it
    mid_turn: bool

    def __str__(self) -> str:
        when = "in mid-turn" if self.mid_turn else "with its prompt"
        return {
            "delivered": f"Message {self.id} was heard by attempt {self.attempt}, {when}.",
            "sent": f"Message {self.id} is with the agent, which hears it when its present step ends.",
            "queued": f"Message {self.id} goes with the next prompt.",
            "stored": "There is no supervisor. The message is stored, and goes out when the run has one again.",
        }[self.state]


def steer(context: Context, request: SteerRequest) -> Receipt:
    if not request.timeout >= 0:
        raise UsageError("--timeout must be zero or more.", "Give a number of seconds.")
    project, text = context.project, checked_message(request.message)
    database, run = open_run(project, request.run)
    feature, task = database.read(lambda tx: logs.find_work(tx, run.id, request.task))
    command = Steer(feature, task or "", text)
    refuse_unreadable(project, database, command)
    key = control.post(database, run.id, command)
    if not control.await_receipt(project, database, run.id, key):
        return Receipt(None, feature, task, "stored", None, False)

    def receipt() -> Receipt:
        return _receipt(database, run.id, key, feature, task)

    if receipt().state == "sent":
        deadline = time.monotonic() + request.timeout
        wait_until(lambda: receipt().state != "sent", reach(project, deadline), deadline)
    return receipt()


def attach(context: Context, request: AttachRequest) -> None:
    database, run = open_run(context.project, request.run)
    feature, task = database.read(lambda tx: logs.find_work(tx, run.id, request.task))

    def state() -> str:
        return database.read(
            lambda tx: rows.task(tx, run.id, feature, task) if task else rows.feature(tx, run.id, feature)
        ).state

    def pass_on_what_is_typed() -> None:
        for line in filter(str.strip, context.typed):
            try:
                context.emit(str(steer(context, SteerRequest(run.id, request.task, line))))
            except CohorteError as error:
                context.emit(f"Not sent. {error.message}")

    if state() in {*OPEN_FEATURE, *OPEN_TASK}:
        context.emit(f"Following {request.task}. A line that you type steers it. Ctrl-C leaves, and the work goes on.")
        threading.Thread(target=pass_on_what_is_typed, daemon=True).start()
    logs.logs(context, logs.LogsRequest(run.id, request.task, follow=True))
    context.emit(f"{request.task} is {state()}.")


def checked_message(message: str) -> str:
    if not message.strip():
        raise UsageError("The message is empty.", 'Give it in quotes: cohorte fleet steer TASK "use the new API".')
    if len(message) > limits.MESSAGE_CHARACTERS:
        problem = f"The message is over the limit of {limits.MESSAGE_CHARACTERS:,} characters."
        raise UsageError(problem, "Shorten it, or put it in the spec and run `cohorte fleet update`.")
    return masked(printable(message.strip()))


def _receipt(database: Database, run: str, key: str, feature: str, task: str | None) -> Receipt:
    def read(tx: Tx) -> Receipt:
        message = messages.find(tx, key)
        return receipt_of(tx, run, feature, message) if message else Receipt(None, feature, task, "stored", None, False)

    return database.read(read)


def receipt_of(tx: Tx, run: str, feature: str, message: messages.Message) -> Receipt:
    task = message.task or None
    if message.heard_by:
        heard_by = attempts.get(tx, message.heard_by)
        return Receipt(message.id, feature, task, "delivered", heard_by.number, bool(message.mid_turn))
    working = [each for each in attempts.open_in(tx, run, feature) if task in (None, each.task)]
    working = [each.agent for each in working if each.agent and each.state is AttemptState.WORKING]
    roster = _roster(tx, run) if working else {}
    listens = any(name in roster and roster[name] is not Driver.COMMAND for name in working)
    return Receipt(message.id, feature, task, "sent" if listens else "queued", None, False)


def _roster(tx: Tx, run: str) -> dict[str, Driver]:
    settings = runs.current_plan(tx, run).settings
    return {agent.name: agent.driver for agent in (settings.worker, *settings.roster.values())}
