"""A plan of 10,000 tasks: planning, the cost of a task early and late, the supervisor's memory, and `fleet status`.

python bench/long_plan.py [--tasks 10000]
"""

import argparse
import time
from typing import NamedTuple

import psutil
from rig import Rig, leave, quickest, show

# The tasks take turns on a hundred files, so that the plan grows and the repository does not.
FILES = 100
AGENT = f"echo $COHORTE_TASK > f$((${{COHORTE_TASK#t}} % {FILES})).txt"


class Sample(NamedTuple):
    merged: int
    time: float
    own_cpu: float
    git_cpu: float
    memory: int


def watch(rig, tasks):
    supervisor, samples = psutil.Process(rig.project.supervisor_pid()), []
    count = "SELECT count(*) FROM tasks WHERE run = (SELECT id FROM runs) AND state = 'merged'"
    while (merged := rig.read(lambda tx: tx.value(count))) < tasks:
        if rig.read(lambda tx: tx.value("SELECT state FROM runs")) != "running":
            break
        cpu, memory = supervisor.cpu_times(), supervisor.memory_info().rss
        own, git = cpu.user + cpu.system, cpu.children_user + cpu.children_system
        samples.append(Sample(merged, time.perf_counter(), own, git, memory))
        time.sleep(0.5)
    return samples


def cost(samples, start, end):
    """Milliseconds a task between two counts of merged tasks: on the clock, of the supervisor's CPU, and of git's."""
    first, *_, last = (each for each in samples if start <= each.merged <= end)
    return [(last[at] - first[at]) / (last.merged - first.merged) * 1000 for at in (1, 2, 3)]


def figures(tasks=10_000):
    with Rig(AGENT) as rig:
        rig.plan({f"t{n}": {"touches": [f"f{n % FILES}.txt"]} for n in range(tasks)})
        show(f"fleet up --dry-run, {tasks:,} tasks", rig.cohorte("fleet", "up", "--dry-run"), unit=" s")
        show("fleet up, until it is serving", rig.cohorte("fleet", "up"), unit=" s")
        samples = watch(rig, tasks)
        rig.cohorte("fleet", "wait")
        rig.expect_merged(tasks)
        early, late = cost(samples, 0, tasks / 5), cost(samples, tasks * 4 / 5, tasks)
        names, limits = ("time", "supervisor's CPU", "git's CPU"), (1.3, 1.3, None)
        for name, limit, before, after in zip(names, limits, early, late, strict=True):
            detail = f"{after:.1f} ms against {before:.1f} ms"
            yield show(f"{name} a task, last fifth against first", after / before, limit, detail=detail)
        memory = [each.memory / 2**20 for each in samples if each.merged]
        show("supervisor's memory, at most", max(memory), unit=" MB", detail=f"{memory[0]:.0f} MB at the start")
        for words in (["fleet", "status"], ["fleet", "status", "--json"]):
            (seconds,) = quickest(lambda words=words: rig.cohorte(*words), rounds=5)
            show(" ".join(words), seconds * 1000, unit=" ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int, default=10_000, help="at least 500")
    leave(figures(max(500, parser.parse_args().tasks)))
