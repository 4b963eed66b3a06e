"""What the features of a failed run start with when it is resumed."""

from dataclasses import replace

from ...domain.plan import Feature
from ...domain.states import FeatureState
from ...ports.git import objects
from ...storage import rows, runs
from .. import carrying, preflight
from ..outings import last_outing
from .locating import Located


def blocked_features(located: Located) -> tuple[Feature, ...]:
    """Each with its merged tasks and its fixes."""
    project, database, run = located
    git = objects.with_identity(preflight.checked_git(project))
    plan = database.read(lambda tx: runs.current_plan(tx, run.id))

    def afresh(feature: Feature) -> Feature:
        carried = carrying.carry_over(git, database, plan.settings, feature, last_outing(database, feature.id, run.id))
        needless = {task: commit for task, commit in feature.done.items() if not commit}  # as a fleet's last one is
        return replace(carried, done={**needless, **carried.done})

    blocked = database.read(lambda tx: rows.features_in(tx, run.id, FeatureState.BLOCKED))
    features = tuple(afresh(plan.features[row.id]) for row in blocked)
    carrying.hold_starts(git, features)
    return features
