"""Signs that a feature weakened the tests or the checks that judge it."""

from typing import TYPE_CHECKING

import trio

from ..domain.indexing import PlanIndex
from ..domain.plan import Argv
from ..ports.repository import Repository
from ..storage.rows import FeatureRow

if TYPE_CHECKING:
    from ..domain.tampering import Sign


async def signs_of_tampering(repository: Repository, plan: PlanIndex, row: FeatureRow) -> list["Sign"]:
    """Those in git's own undoing of a feature do not count."""
    assert row.base and row.head
    feature = plan.features[row.id]
    commands = [(check.cwd, check.argv) for check in feature.checks(plan.settings).values()]
    commands += dict.fromkeys((".", task.verify) for task in feature.tasks if task.verify)
    signs = await _between(repository, row.base, row.head, commands)
    if signs and feature.reverts and feature.start:
        expected = await _between(repository, feature.start.origin, feature.start.head, commands)
        return [sign for sign in signs if sign not in expected]
    return signs


async def _between(repository: Repository, old: str, new: str, commands: list[tuple[str, Argv]]) -> list["Sign"]:
    from ..domain.tampering import find_signs, watches  # its patterns would delay a supervisor's start

    paths = [change.path for change in await repository.changes(old, new) if watches(change.path, commands)]
    if not paths:
        return []
    before, after = await repository.texts(old, paths), await repository.texts(new, paths)
    files = {path: (before.get(path), after.get(path)) for path in paths}
    return await trio.to_thread.run_sync(find_signs, files, commands)
