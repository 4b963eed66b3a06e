"""What cohorte costs a task when the agent costs nothing, against doing the same with git in a shell loop.

python bench/task_cost.py [--tasks 200] [--files 0] [--rounds 3]
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COHORTE = Path(sys.executable).with_name("cohorte")
CONFIG = """\
[fleet]
worker = "instant"
reviewer = "none"
[checks]
[agents.instant]
command = ["sh", "-c", "echo done > $COHORTE_TASK.txt"]
"""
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


@contextlib.contextmanager
def repository(files):
    """Yields a function that runs a command there and returns how long it took."""
    with tempfile.TemporaryDirectory(prefix="cohorte-bench-", ignore_cleanup_errors=True) as folder:
        root = Path(folder, "repo")
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "COHORTE_DATA_DIR": f"{folder}/data"}

        def timed(*command, **variables):
            began = time.perf_counter()
            subprocess.run(command, cwd=root, env=environment | variables, check=True, stdout=subprocess.DEVNULL)
            return time.perf_counter() - began

        for number in range(files + 1):
            path = root / f"src/{number // 100}/{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"line of file {number}\n" * 50)
        Path(folder, ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
        timed("sh", "-ec", "git init --quiet --initial-branch main; git add --all; git commit --quiet --message Start")
        yield root, timed


def fleet(tasks, files, traced=False):
    """Seconds a task, from the command's start to its end; or, when traced, git processes a task."""
    with repository(files) as (root, timed):
        (root / "cohorte.toml").write_text(CONFIG)
        spec = "".join(f'[tasks.t{n}]\ntitle = "Task {n}"\ntouches = ["t{n}.txt"]\n' for n in range(tasks))
        (root / "bench.toml").write_text(f'title = "Bench"\n{spec}')
        trace = root.with_name("trace")
        seconds = timed(COHORTE, "fleet", "up", "bench.toml", "--foreground", GIT_TRACE=str(trace) if traced else "0")
        timed(COHORTE, "fleet", "down")  # the supervisor would otherwise linger into the next measurement
        if len(list(root.glob("t*.txt"))) != tasks:
            sys.exit("not every task landed")
        return (trace.read_text().count("built-in: git") if traced else seconds) / tasks


def shell_loop(tasks, files):
    tasks = min(tasks, LOOP_TASKS_WITH_FILES) if files else tasks
    with repository(files) as (_, timed):
        return timed("sh", "-ec", SHELL_LOOP, "-", str(tasks)) / tasks


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--files", type=int, default=0, help="files in the repository")
    parser.add_argument("--rounds", type=int, default=3, help="the median is reported")
    options = parser.parse_args()
    rounds = [
        (fleet(options.tasks, options.files), shell_loop(options.tasks, options.files)) for _ in range(options.rounds)
    ]
    ours, loop = (statistics.median(column) * 1000 for column in zip(*rounds, strict=True))
    print(f"{options.tasks} tasks in a repository of {options.files + 1} files")
    print(f"{ours:.0f} ms a task; the shell loop takes {loop:.0f} ms ({ours / loop:.2f}x)")
    print(f"{fleet(options.tasks, options.files, traced=True):.1f} git processes a task")


if __name__ == "__main__":
    main()
