"""Signs that a feature weakened the tests or the checks that judge it."""

import trio

from ..domain.plan import PlanIndex
from ..domain.tampering import Sign, find_signs, watches
from ..ports.repository import Repository
from ..storage.rows import FeatureRow


async def signs_of_tampering(repository: Repository, plan: PlanIndex, row: FeatureRow) -> list[Sign]:
    assert row.base and row.head
    commands = [(check.cwd, check.argv) for check in plan.settings.checks.values()]
    commands += dict.fromkeys((".", task.verify) for task in plan.features[row.id].tasks if task.verify)
    paths = [change.path for change in await repository.changes(row.base, row.head) if watches(change.path, commands)]
    if not paths:
        return []
    before, after = await repository.texts(row.base, paths), await repository.texts(row.head, paths)
    files = {path: (before.get(path), after.get(path)) for path in paths}
    return await trio.to_thread.run_sync(find_signs, files, commands)
