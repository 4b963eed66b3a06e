"""What cohorte costs a task when the agent costs nothing, against doing the same with git in a shell loop.

python bench/task_cost.py [--tasks 200] [--files 0] [--rounds 3]
python bench/task_cost.py --growth [--tasks 100]
"""

import argparse
import statistics

from rig import Rig, independent, leave, show

SHELL_LOOP = """\
for task in $(seq "$1"); do
  git worktree add --quiet -b "task$task" ../tree
  echo done > "../tree/t$task.txt"
  git -C ../tree add --all
  git -C ../tree commit --quiet --message "$task"
  git merge --quiet "task$task"
  git worktree remove ../tree
done
"""
LOOP_TASKS_WITH_FILES = 10  # each checks out the whole repository
LIMITS = {0: 0.9, 5000: 0.15}  # by the number of files


def fleet(tasks, files, traced=False):
    """Seconds a task, from the command's start to its end; or, when traced, git processes a task."""
    with Rig(files=files) as rig:
        rig.plan(independent(tasks))
        trace = rig.folder / "trace"
        seconds = rig.cohorte("fleet", "up", "--foreground", GIT_TRACE=str(trace) if traced else "0")
        figure = trace.read_text().count("built-in: git") if traced else seconds
        rig.expect_merged(tasks)
        return figure / tasks


def shell_loop(tasks, files):
    tasks = min(tasks, LOOP_TASKS_WITH_FILES) if files else tasks
    with Rig(files=files) as rig:
        return rig.timed("sh", "-ec", SHELL_LOOP, "-", str(tasks)) / tasks


def against_the_loop(tasks=200, files=0, rounds=1):
    pairs = [(fleet(tasks, files), shell_loop(tasks, files)) for _ in range(rounds)]
    ours, loop = (statistics.median(column) * 1000 for column in zip(*pairs, strict=True))
    name = "a task, against the shell loop" + (f", {files:,} files" if files else "")
    yield show(name, ours / loop, LIMITS.get(files), detail=f"{ours:.0f} ms against {loop:.0f} ms")


def growth(tasks=100):
    few, many = fleet(tasks, 0) * 1000, fleet(tasks * 10, 0) * 1000
    name = f"a task of {tasks * 10:,}, against one of {tasks:,}"
    yield show(name, many / few, 1.3, detail=f"{many:.0f} ms against {few:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int)
    parser.add_argument("--files", type=int, default=0, help="files in the repository")
    parser.add_argument("--rounds", type=int, default=3, help="the median is reported")
    parser.add_argument("--growth", action="store_true", help="compare with a plan ten times as long instead")
    options = parser.parse_args()
    if options.growth:
        leave(growth(options.tasks or 100))
    tasks = options.tasks or 200
    show("git processes a task", fleet(tasks, options.files, traced=True), unit="")
    leave(against_the_loop(tasks, options.files, options.rounds))


if __name__ == "__main__":
    main()
