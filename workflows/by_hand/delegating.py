"""`task run`: one task goes to the fleet, which lands it and leaves the rest of its feature."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...domain.errors import Refusal
from ...domain.plan import Feature
from ...domain.text import listing
from ...storage.database import Tx
from ..amending import enlist
from ..context import Context, option
from ..launched import Launched
from ..planning import Planner
from .board import Board, Card
from .desk import Desk
from .holding import PlanRequest, refuse_unless_free
from .standing import Standing


@dataclass(frozen=True)
class DelegateRequest(PlanRequest):
    task: str = option("", "FEATURE/TASK, or an id", metavar="TASK", positional=True, required=True)
    foreground: bool = option(False, "show progress and return as `fleet wait` does; Ctrl-C stops the run")


def run(context: Context, request: DelegateRequest) -> Launched:
    board = Board(desk := Desk(context), request.feature)
    card = board.card(request.task)

    def check(tx: Tx) -> None:
        refuse_unless_free(standing := Standing(board, tx), card)
        if (outing := standing.outing(card.key.feature)) and outing.is_open:
            problem = f"Run {outing.run.id} has the feature {card.key.feature} already."
            raise Refusal(problem, "`cohorte fleet status` says what it is doing.", code="COMMAND_REFUSED")

    desk.database.read(check)
    return enlist(desk.at_home(), lambda planner: _compile(planner, card), request.foreground)


def _compile(planner: Planner, card: Card) -> Iterable[Feature]:
    for feature in planner.select([card.plan.address], everything=False):
        part = _narrowed(planner, feature, card)
        if part.is_part and (feature.standard or planner.settings.to_pulls):
            problem = f"The feature {feature.id} is delivered whole, so one of its tasks cannot land alone."
            raise Refusal(problem, f"Run `cohorte fleet up {feature.id}`.", code="COMMAND_REFUSED")
        yield part


def _narrowed(planner: Planner, feature: Feature, card: Card) -> Feature:
    own = next((each for each in feature.tasks if card.key.task in (each.id, *each.covers)), None)
    if not own:
        raise Refusal(f"{card.key} is done already.", "`cohorte task ready` lists what is not.", code="TASK_FINISHED")
    if unmet := [name for name in own.requires if name not in feature.done]:
        problem = f"{card.key} requires {listing(unmet)}, whose work an agent would not find."
        raise Refusal(problem, "Finish and commit that first.", code="TASK_NOT_READY")
    if own.covers:
        planner.warnings.append(f"One agent does these small tasks together: {listing([own.id, *own.covers])}.")
    tasks = tuple(each for each in feature.tasks if each is own or each.id in feature.done)
    if not (later := [each.id for each in feature.tasks if each not in tasks]):
        return feature
    served = {name for each in tasks for name in each.criteria}
    return replace(
        feature,
        title=f"{feature.title}: {own.title}",
        tasks=tasks,
        criteria={name: text for name, text in feature.criteria.items() if name in served},
        note=f"Only a part of the feature is built now. These tasks come later, and are not missing: {listing(later)}.",
        is_part=True,
    )
