"""What the features of a failed run start with when it is resumed."""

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
    features = tuple(
        carrying.carry_over(git, database, plan.settings, plan.features[row.id], last_outing(database, row.id, run.id))
        for row in database.read(lambda tx: rows.features_in(tx, run.id, FeatureState.BLOCKED))
    )
    carrying.hold_starts(git, features)
    return features
