"""Every state, and the one table of transitions between them.

Only states, moves and the table live here. When a move is made is the actors' business; whether it
may be made, where it leads and which event tells of it is decided here and nowhere else.
"""

from enum import Enum, StrEnum
from typing import Generic, TypeVar


class RunState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    WAITING = "waiting"
    STOPPED = "stopped"
    DONE = "done"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"


class Stopping(StrEnum):
    """How a run that is still winding down was told to stop, mildest first."""

    DRAIN = "drain"
    NOW = "now"
    ABANDON = "abandon"


class FeatureState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    REVIEWING = "reviewing"
    FIXING = "fixing"
    QUEUED = "queued"
    LANDING = "landing"
    DELIVERING = "delivering"  # it is on its branch, and its push, its pull request or its CI is under way
    WAITING = "waiting"
    LANDED = "landed"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"


class TaskState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    WAITING = "waiting"
    MERGED = "merged"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"


class AttemptState(StrEnum):
    WORKING = "working"
    VERIFYING = "verifying"
    PARKED = "parked"  # its candidate is recorded, and it holds no slot until it can go on
    READY = "ready"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # ended through no fault of the work, so it uses no retry


class Role(StrEnum):
    WORKER = "worker"
    REVIEWER = "reviewer"
    FIXER = "fixer"
    MANAGER = "manager"
    MAIN = "main"
    GATE = "gate"


class Hold(StrEnum):
    """What a waiting feature waits on. The first three are watched, and end by themselves."""

    CHECKOUT = "checkout"
    BASE = "base"
    SPEC = "spec"
    REVIEW = "review"  # the last one, of all features together
    APPROVAL = "approval"
    PERSON = "person"
    DELIVERY = "delivery"  # leave to push, a merge, or a forge that fails; the courier watches it
    SHIP = "ship"  # its ship request, or the command `Ship`


class Gate(StrEnum):
    """What an approval can be asked for."""

    LAND = "land"
    PR = "pr"  # each push
    SHIP = "ship"
    RETRY = "retry"
    SCOPE = "scope"
    COVERAGE = "coverage"
    TAMPERING = "tampering"
    DRIFT = "drift"
    TASK = "task"  # a task of the kind `person`
    QUESTION = "question"
    PERMISSION = "permission"
    SPEND = "spend"  # one attempt's cap
    BUDGET = "budget"  # a feature's or the run's
    LOOP = "loop"
    ESCALATION = "escalation"
    ACCOUNT = "account"  # its request has no feature, and the account's name in place of a task


# Those that can be approved for a whole run. For any other, that would take away the end of a loop.
BLANKET_GATES = (Gate.LAND, Gate.PR, Gate.RETRY, Gate.SCOPE, Gate.COVERAGE, Gate.TAMPERING, Gate.DRIFT)


class ApprovalState(StrEnum):
    """A request leaves `pending` once, for any of the others."""

    PENDING = "pending"
    APPROVED = "approved"
    DENIED = "denied"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"


S = TypeVar("S", bound=Enum)


class IllegalMove(Exception):
    pass


class Move(Generic[S]):
    __slots__ = ("event", "sources", "target")

    def __init__(self, event: str, sources: set[S], target: S) -> None:
        self.event, self.sources, self.target = event, frozenset(sources), target

    def after(self, state: S) -> S:
        if state not in self.sources:
            raise IllegalMove(f"{self.event} cannot follow the state {state.value}")
        return self.target


_R, _F, _T, _A = RunState, FeatureState, TaskState, AttemptState

SUPERVISED_RUN = {_R.RUNNING, _R.PAUSED, _R.WAITING}
FINISHED_RUN = {_R.DONE, _R.BLOCKED, _R.CANCELLED}
FINISHED_FEATURE = {_F.LANDED, _F.BLOCKED, _F.CANCELLED}
OPEN_FEATURE = set(_F) - FINISHED_FEATURE
BEING_BUILT = {_F.RUNNING, _F.REVIEWING, _F.FIXING}
OPEN_TASK = {_T.PENDING, _T.RUNNING, _T.WAITING}
ACTIVE_ATTEMPT = {_A.WORKING, _A.VERIFYING, _A.READY}
OPEN_ATTEMPT = ACTIVE_ATTEMPT | {_A.PARKED}

# fmt: off
PAUSE_RUN        = Move("run.paused",          {_R.RUNNING, _R.WAITING},                _R.PAUSED)
RESUME_RUN       = Move("run.resumed",         {_R.PAUSED, _R.WAITING, _R.STOPPED},     _R.RUNNING)
REOPEN_RUN       = Move("run.resumed",         {_R.BLOCKED},                            _R.RUNNING)
HOLD_RUN         = Move("run.waiting",         {_R.RUNNING},                            _R.WAITING)
STOP_RUN         = Move("run.stopped",         SUPERVISED_RUN,                          _R.STOPPED)
FINISH_RUN       = Move("run.finished",        SUPERVISED_RUN | {_R.STOPPED},           _R.DONE)
BLOCK_RUN        = Move("run.finished",        SUPERVISED_RUN | {_R.STOPPED},           _R.BLOCKED)
CANCEL_RUN       = Move("run.finished",        SUPERVISED_RUN | {_R.STOPPED},           _R.CANCELLED)

START_FEATURE    = Move("feature.started",     {_F.PENDING},                            _F.RUNNING)
REVIEW_FEATURE   = Move("feature.reviewing",   {_F.RUNNING, _F.FIXING, _F.WAITING, _F.LANDING}, _F.REVIEWING)
FIX_FEATURE      = Move("feature.fixing",      OPEN_FEATURE - {_F.PENDING, _F.FIXING},  _F.FIXING)
QUEUE_FEATURE    = Move("feature.queued",      {_F.RUNNING, _F.REVIEWING, _F.FIXING},   _F.QUEUED)
REQUEUE_FEATURE  = Move("feature.queued",      {_F.LANDING, _F.WAITING},                _F.QUEUED)
GATE_FEATURE     = Move("feature.landing",     {_F.QUEUED},                             _F.LANDING)
HOLD_FEATURE     = Move("feature.waiting",     OPEN_FEATURE - {_F.PENDING, _F.QUEUED},  _F.WAITING)
LAND_FEATURE     = Move("feature.landed",      {_F.LANDING},                            _F.LANDED)
CONCLUDE_FEATURE = Move("feature.landed",      {_F.RUNNING},                            _F.LANDED)  # no destination
DELIVER_FEATURE  = Move("feature.delivering",  {_F.RUNNING, _F.FIXING, _F.LANDING, _F.WAITING}, _F.DELIVERING)
REGATE_FEATURE   = Move("feature.queued",      {_F.DELIVERING, _F.WAITING},             _F.QUEUED)
ARRIVE_FEATURE   = Move("feature.landed",      OPEN_FEATURE - {_F.LANDING},             _F.LANDED)  # by its delivery
REDEEM_FEATURE   = Move("feature.landed",      {_F.BLOCKED},                            _F.LANDED)  # merged anyway
REWORK_FEATURE   = Move("feature.reworked",    OPEN_FEATURE - {_F.PENDING, _F.LANDING}, _F.RUNNING)
REOPEN_FEATURE   = Move("feature.reopened",    FINISHED_FEATURE,                        _F.PENDING)
BLOCK_FEATURE    = Move("feature.blocked",     OPEN_FEATURE,                            _F.BLOCKED)
CANCEL_FEATURE   = Move("feature.cancelled",   OPEN_FEATURE,                            _F.CANCELLED)

START_TASK       = Move("task.started",        {_T.PENDING},                            _T.RUNNING)
HOLD_TASK        = Move("task.waiting",        OPEN_TASK,                               _T.WAITING)
REQUEUE_TASK     = Move("task.requeued",       {_T.RUNNING, _T.WAITING},                _T.PENDING)
RESET_TASK       = Move("task.reset",          set(_T) - {_T.PENDING},                  _T.PENDING)
CARRY_TASK       = Move("task.carried",        {_T.PENDING},                            _T.MERGED)  # by an earlier run
MERGE_TASK       = Move("task.merged",         {_T.RUNNING, _T.WAITING},                _T.MERGED)
BLOCK_TASK       = Move("task.blocked",        OPEN_TASK,                               _T.BLOCKED)
CANCEL_TASK      = Move("task.cancelled",      OPEN_TASK,                               _T.CANCELLED)

VERIFY_ATTEMPT   = Move("attempt.verifying",   {_A.WORKING, _A.PARKED, _A.READY},       _A.VERIFYING)
PARK_ATTEMPT     = Move("attempt.parked",      {_A.VERIFYING},                          _A.PARKED)
OFFER_ATTEMPT    = Move("attempt.ready",       {_A.WORKING, _A.VERIFYING},              _A.READY)
PASS_ATTEMPT     = Move("attempt.succeeded",   {_A.WORKING, _A.READY},                  _A.SUCCEEDED)
FAIL_ATTEMPT     = Move("attempt.failed",      ACTIVE_ATTEMPT,                          _A.FAILED)
EXCUSE_ATTEMPT   = Move("attempt.interrupted", OPEN_ATTEMPT,                            _A.INTERRUPTED)
# fmt: on
