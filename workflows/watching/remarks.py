"""The comments on a feature's diff, and what one more would set going."""

from ...domain.states import OPEN_FEATURE, FeatureState
from ...storage import comments, rows, runs
from ..approving import rests_alone
from .scene import Scene
from .shapes.comment import Course
from .shapes.common import LineComment

_LATER = {
    FeatureState.PENDING: "its tasks have merged",
    FeatureState.RUNNING: "its tasks have merged",
    FeatureState.REVIEWING: "its review has ended",
    FeatureState.FIXING: "the present fix is done",
}


def of_feature(scene: Scene, name: str) -> list[LineComment]:
    is_fixing = scene.features[name].state is FeatureState.FIXING
    problem = runs.find_problem(scene.tx, scene.run.id, name) if is_fixing else None
    return [
        LineComment(
            *(each.id, each.path, each.line, each.side, each.text, each.at),
            state="addressed"
            if each.addressed_by
            else "fixing"
            if problem and each.id in problem.comments
            else "waiting",
            attempt=each.addressed_by,
        )
        for each in comments.of_feature(scene.tx, name)
    ]


def obstacle(scene: Scene, name: str) -> str | None:
    feature, row = scene.plan.features[name], scene.features[name]
    if not scene.head.present:
        return "Its repository is no longer there."
    if feature.destination is None:
        return "It changes no code."
    if feature.reverts and row.state is FeatureState.LANDED:
        return "It was reverted."
    if row.state not in OPEN_FEATURE and row.state is not FeatureState.LANDED and not scene.is_fleet:
        return f"Its run has ended. Go on with `cohorte resume {scene.run.id} --live` first."
    return None


def prospect(scene: Scene, name: str) -> tuple[Course, str]:
    """By how the feature stands in the latest run that had it."""
    run_id, row = rows.last_outing(scene.tx, name) or (scene.run.id, scene.features[name])
    run = rows.run(scene.tx, run_id)
    if row.state is FeatureState.LANDED:
        return "redo", f"{name} has landed, so a fixer follows it up, through review and the gate."
    if row.state not in OPEN_FEATURE:
        return "retry", f"{name} is {row.state}, so it runs again, and a fixer gets the comment before it lands."
    if not ((scene.head.supervised or rests_alone(scene.tx, run_id)) and run.may_start_work):
        return "stored", f"A fixer gets it when the run goes on. {name} does not land before that."
    if when := _LATER.get(row.state):
        return "later", f"A fixer gets it once {when}. {name} does not land before that."
    return "fixer", f"{name} goes back to a fixer, and then through review and the gate again."
