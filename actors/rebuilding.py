"""Making a shared file again after both sides of a merge changed it."""

from ..domain.jobs import Access, Setup
from ..domain.plan import Step
from ..domain.scope import Scope
from ..domain.work import Failure
from .duty import Duty, failure_of


async def rebuild(duty: Duty, commit: str, entry: str) -> str | Failure:
    """A child of `commit` in which only that entry's files are new."""
    # Setup would install from the very lock file that is out of date.
    step = Step(duty.plan.settings.files.rebuild[entry])
    outcome = await duty.perform(commit, Access.EDIT, step, Setup.SKIP, labels={"CHECK": f"rebuild {entry}"})
    if failure := failure_of(outcome, f"The command that rebuilds {entry}"):
        return failure
    assert outcome.snapshot
    rebuilt, repository = Scope([entry]), duty.world.repository
    if others := [change.path for change in outcome.snapshot.changes if not rebuilt.covers(change.path)]:
        tree = await repository.without(outcome.snapshot.commit, others, commit)
        return await repository.commit(tree, [commit], f"Rebuild {entry}\n")
    return outcome.snapshot.commit
