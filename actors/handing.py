"""Where a run meets work by hand: what the run holds, and how it takes finished work in.

Such work becomes a parked attempt. So it needs no agent, and is verified and merged as any other candidate is.
"""

from ..domain import states
from ..domain.indexing import PlanIndex
from ..domain.states import AttemptState, Role, TaskState
from ..domain.work import Notes
from ..storage import attempts, handwork, messages, rows
from ..storage.database import Tx
from ..storage.handwork import Handwork

_SET_BACK = (TaskState.BLOCKED, TaskState.CANCELLED)


def take_offers(tx: Tx, plan: PlanIndex, run: str) -> None:
    """For work that was merged up while the run was being planned, or that an earlier run never got to."""
    for offer in handwork.offers(tx):
        if offer.taken_by != run:
            take_in(tx, plan, run, offer)
        elif (key := plan.carriers.get(offer.key)) and rows.task(tx, run, *key).state in _SET_BACK:
            handwork.put(tx, offer._replace(taken_by=None))  # it stands for a retry in this run too


def take_in(tx: Tx, plan: PlanIndex, run: str, offer: Handwork) -> None:
    """Unless the task is blocked: the offer then stands for its retry."""
    if not (key := plan.carriers.get(offer.key)) or plan.features[key.feature].destination is None:
        return
    state, history = rows.task(tx, run, *key).state, attempts.history(tx, run, key.feature, Role.WORKER, key.task)
    is_free = state is TaskState.PENDING and not any(each.state is AttemptState.PARKED for each in history)
    if not is_free and state is not TaskState.MERGED:
        return
    handwork.put(tx, offer._replace(taken_by=run))
    if not is_free:
        return
    assert offer.base and offer.work
    notes = Notes(note="Done by hand.", stale=offer.stale, tip=offer.joins, unexamined=True)
    attempt = attempts.begin(tx, run, key.feature, Role.WORKER, key.task)
    attempts.set_start(tx, attempt.id, offer.base, offer.base, notes)
    attempts.set_work(tx, attempt.id, offer.work, notes)
    if all((found := handwork.find(tx, name)) and found.work for name in plan.names_of(key)):
        for message in messages.addressed_to(tx, attempt):
            if message.task:  # or an agent would be called to hear it
                messages.confirm(tx, attempt, message, mid_turn=False)
        attempts.move(tx, attempt.id, states.VERIFY_ATTEMPT)
        attempts.move(tx, attempt.id, states.PARK_ATTEMPT)
        return
    # The agent of the other tasks that share its attempt starts from this work.
    attempts.move(tx, attempt.id, states.EXCUSE_ATTEMPT, reason=f"{offer.key} was done by hand")
    text = f"The task {offer.key.task} was done by hand, and that work is in your worktree. Do only the others."
    messages.send(tx, f"by hand {run} {attempt.id}", run, *key, text)
