"""`fleet land`: a feature whose tasks are all merged up goes to the fleet, for review and the gate."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...domain.errors import Exit, Refusal
from ...domain.outline import Status
from ...domain.plan import Feature
from ...domain.states import FINISHED_FEATURE, SUPERVISED_RUN, FeatureState, Hold, RunState
from ...domain.text import listing
from ...storage import handwork, rows
from ...storage.database import Tx
from ...supervisor.link import ensure_supervisor
from ..amending import enlist
from ..context import Context, option
from ..launched import Launched
from ..planning import Planner
from ..specs import FoundPlan
from ..status import read_status
from ..waiting import wait_until
from .board import Board
from .desk import Desk
from .standing import Standing
from .tidying import tidy


@dataclass(frozen=True)
class LandRequest:
    feature: str = option("", "its name, or its plan file", metavar="FEATURE", positional=True, required=True)
    no_wait: bool = option(False, "return once the fleet has it, as `fleet up` does")


@dataclass(frozen=True)
class Landed(Launched):
    feature: str = ""
    state: str = FeatureState.LANDED

    @property
    def exit_code(self) -> Exit:
        if self.state == FeatureState.LANDED or not self.waited:
            return Exit.OK
        return Exit.BLOCKED if self.state in FINISHED_FEATURE else Exit.UNFINISHED


def land(context: Context, request: LandRequest) -> Landed:
    desk = Desk(context)
    is_known = any(key.feature == request.feature for key in desk.known)
    board = Board(desk, None if is_known else request.feature)
    plan = board.plans.get(request.feature) if is_known else None
    plan = plan or desk.specs().plan(request.feature)
    name, home = plan.outline.id, desk.at_home()
    with desk.alone(f"land {name}"):
        if spent := board.merged_by_a_person:
            desk.database.write(lambda tx: handwork.withdraw(tx, spent))
        run = desk.database.read(lambda tx: _check(Standing(board, tx), plan))
        told = None if run else enlist(home, lambda planner: _compile(planner, plan), foreground=False)
    if told and name in told.left_out:
        offers = (each for each in desk.database.read(handwork.offers) if each.key.feature == name and each.branch)
        if unlanded := [each.key.task for each in offers if not board.has_landed(each.key)]:
            problem = f"{plan.label} leaves nothing to do, and yet the work of {listing(unlanded)} has not landed."
            raise Refusal(problem, "Mark those tasks as pending there. The landing marks them as done.")
        tidy(desk.project, desk.committer, desk.database, math.inf, name)
        return Landed(**vars(replace(told, run=None, features=[], next_command=None)), feature=name)
    run = run or (told and told.run and told.run.id)
    assert run
    if desk.database.read(lambda tx: rows.run(tx, run)).state in SUPERVISED_RUN:
        link = ensure_supervisor(home.project)
        if not request.no_wait:
            context.emit(f"{name} is with run {run}, for review and the gate. That goes on without this terminal.")
        wait_until(lambda: request.no_wait or desk.database.read(lambda tx: _is_at_rest(tx, run, name)), link)
    state = desk.database.read(lambda tx: rows.feature(tx, run, name)).state
    if state is FeatureState.LANDED:
        tidy(desk.project, desk.committer, desk.database, math.inf, name)
    status = vars(read_status(home.project, desk.database, run))
    warnings = [*desk.warnings, *(told.warnings if told else ())]
    return Landed(**status, warnings=warnings, waited=not request.no_wait, feature=name, state=state)


def _check(standing: Standing, plan: FoundPlan) -> str | None:
    """Returns the live run, if it has the feature already."""
    name = plan.outline.id
    cards = [each for each in standing.board.of(name) if not each.is_shelved]
    if left := [each.key.task for each in cards if standing.status(each) is not Status.DONE]:
        advice = f"Finish and merge up each, or leave them to agents with `cohorte fleet up {name}`."
        raise Refusal(f"The feature {name} has unfinished tasks: {listing(left)}.", advice, code="TASK_NOT_READY")
    if unmerged := [str(each.key) for each in cards if each.key in standing.claims and standing.is_on_a_branch(each)]:
        advice = f"Run `cohorte fleet merge-up {unmerged[0]}`."
        raise Refusal(f"These are done, and not merged up: {listing(unmerged)}.", advice, code="TASK_NOT_READY")
    outing = standing.outing(name)
    return outing.run.id if outing and outing.is_open else None


def _compile(planner: Planner, plan: FoundPlan) -> Iterable[Feature]:
    """No agent is to build anything."""
    offered = {each.key for each in planner.database.read(handwork.offers)}
    for feature in planner.select([plan.address], everything=False):
        if left := [
            each.id for each in feature.tasks if each.id not in feature.done and (feature.id, each.id) not in offered
        ]:
            advice = f"Finish them here, or leave them to agents with `cohorte fleet up {feature.id}`."
            raise Refusal(
                f"The branch of {feature.id} lacks the work of {listing(left)}.", advice, code="TASK_NOT_READY"
            )
        yield feature


def _is_at_rest(tx: Tx, run_id: str, name: str) -> bool:
    run, feature = rows.run(tx, run_id), rows.feature(tx, run_id, name)
    waits = feature.state is FeatureState.WAITING and feature.held_by is not Hold.REVIEW
    is_last = not rows.any_feature_in(tx, run_id, set(FeatureState) - FINISHED_FEATURE)
    # Where it ends the run, that is waited for too: a `fleet up` that follows must not find it unfinished.
    return run.state is not RunState.RUNNING or waits or (feature.state in FINISHED_FEATURE and not is_last)
