"""No task stays pending behind a blocked one: it would never be ready, and its run would never end."""

from ..domain import states
from ..domain.plan import TaskKey
from ..domain.states import TaskState
from ..storage import rows, runs
from ..storage.database import Tx


def block_what_needs(tx: Tx, run: str, key: TaskKey) -> None:
    plan = runs.current_plan(tx, run)  # an attempt goes by the revision that it began with
    pending = list(plan.task_dependants[key])
    for dependant in pending:
        if rows.task(tx, run, *dependant).state is TaskState.PENDING:
            runs.move_task(tx, run, dependant, states.BLOCK_TASK, f"It needs {key}, which is blocked. Mend that first.")
            pending += plan.task_dependants[dependant]


def block_the_stranded(tx: Tx, run: str, feature: str) -> None:
    """After a revision, which may have added tasks or reset some."""
    for row in rows.tasks_in(tx, run, feature, {TaskState.BLOCKED}):
        block_what_needs(tx, run, TaskKey(feature, row.id))


def requeue(tx: Tx, run: str, key: TaskKey) -> None:
    """Since it started, an update may have reset a task that it requires, and that one may have failed."""
    runs.move_task(tx, run, key, states.REQUEUE_TASK)
    for name in runs.current_plan(tx, run).tasks[key].requires:
        if rows.task(tx, run, key.feature, name).state is TaskState.BLOCKED:
            block_what_needs(tx, run, TaskKey(key.feature, name))
