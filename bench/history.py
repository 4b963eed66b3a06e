"""Commands with a million events and thousands of old runs stored, against the same with no history.

python bench/history.py [--events 1000000] [--runs 5000]
"""

import argparse
import contextlib
from functools import partial

from rig import Rig, independent, leave, quickest, show, until

from cohorte.domain import states
from cohorte.domain.plan import TaskKey
from cohorte.storage import attempts, events, rows, runs

OLD_TASKS, NEW_TASKS, TAIL = 10, 20, 100
LIMIT = 1.2


def store_a_run(tx, run, plan, progress):
    """Through the store's own functions, so that rows and events are those of a real run."""
    (feature,) = plan.features
    runs.create(tx, run, rows.FLEET_WORKFLOW, plan)
    runs.move_feature(tx, run, feature.id, states.START_FEATURE)
    for key in (TaskKey(feature.id, task.id) for task in feature.tasks):
        attempt = attempts.begin(tx, run, key.feature, states.Role.WORKER, key.task)
        runs.move_task(tx, run, key, states.START_TASK)
        for _ in range(progress):
            attempts.announce(tx, attempt, "agent.tool")
        attempts.move(tx, attempt.id, states.PASS_ATTEMPT)
        runs.move_task(tx, run, key, states.MERGE_TASK)
    runs.move_feature(tx, run, feature.id, states.CONCLUDE_FEATURE)
    runs.move_run(tx, run, states.FINISH_RUN)


def age(rig, wanted_events, old_runs):
    progress = wanted_events // old_runs // OLD_TASKS - 4  # four events of each task tell its states
    with contextlib.closing(rig.project.open_database()) as database:
        plan = database.read(lambda tx: runs.plan(tx, rows.latest_fleet_run(tx).id, 1))
        for start in range(0, old_runs, 100):
            batch = range(start, min(old_runs, start + 100))
            database.write(lambda tx, batch=batch: [store_a_run(tx, f"old-{n}", plan, progress) for n in batch])


def run_a_feature(rig, tasks, name):
    rig.plan(independent(tasks, name), name)
    seconds = rig.cohorte("fleet", "up", name, "--foreground")
    until(lambda: rig.project.holder().pid is None, "the supervisor to leave")
    return seconds


def figures(wanted_events=1_000_000, old_runs=5_000):
    with Rig() as old, Rig() as new:
        for rig in (old, new):
            run_a_feature(rig, OLD_TASKS, "first")
        age(old, wanted_events, old_runs)
        print(f"With {old.read(events.latest):,} events and {old_runs:,} old runs, against none:")

        def compare(name, action, rounds=15):
            slow, quick = quickest(partial(action, old), partial(action, new), rounds=rounds)
            return show(name, slow / quick, LIMIT, detail=f"{slow * 1000:.0f} ms against {quick * 1000:.0f} ms")

        names = (f"f{number}-" for number in range(6))
        yield compare(f"a run of {NEW_TASKS} tasks", lambda rig: run_a_feature(rig, NEW_TASKS, next(names)), rounds=3)
        since = {rig: str(rig.read(events.latest) - TAIL) for rig in (old, new)}
        yield compare(f"events --since, the last {TAIL}", lambda rig: rig.cohorte("events", "--since", since[rig]))
        for verb in ("status", "runs", "tree", "approvals"):
            yield compare(f"fleet {verb}", lambda rig, verb=verb: rig.cohorte("fleet", verb))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5_000)
    options = parser.parse_args()
    leave(figures(options.events, max(1, options.runs)))
