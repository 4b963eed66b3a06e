"""How many times the checks run when many features are ready at once. The first slips into the gate alone.

python bench/merge_queue.py [--features 16]
"""

import argparse
import json
import os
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
fix_cycles = 0
[checks]
test = ["sh", "-c", 'echo >>"$HOME/runs"; until [ -e "$HOME/go" ]; do sleep 0.05; done; {rule}']
[agents.instant]
command = ["sh", "-c", '''
[ $COHORTE_FEATURE = f0 ] || until [ -e "$HOME/runs" ]; do sleep 0.05; done
touch $COHORTE_FEATURE.txt''']
"""


def measure(features, rule):
    """Runs of the check, features landed, and seconds from when all were ready."""
    with tempfile.TemporaryDirectory(prefix="cohorte-bench-", ignore_cleanup_errors=True) as folder:
        root = Path(folder, "repo")
        (root / "specs").mkdir(parents=True)
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "COHORTE_DATA_DIR": f"{folder}/data"}

        def run(*command, check=True):
            return subprocess.run(command, cwd=root, env=environment, check=check, stdout=subprocess.PIPE).stdout

        def states():
            status = json.loads(run(COHORTE, "fleet", "status", "--json"))
            return [feature["state"] for feature in status["data"]["features"]]

        (root / "cohorte.toml").write_text(CONFIG.format(rule=rule))
        for number in range(features):
            spec = f'title = "Feature {number}"\n[tasks.a]\ntitle = "Task"\ntouches = ["f{number}.txt"]\n'
            (root / f"specs/f{number}.toml").write_text(spec)
        Path(folder, ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
        run("sh", "-ec", "git init --quiet --initial-branch main; git add --all; git commit --quiet --message Start")
        run(COHORTE, "fleet", "up", "-n", str(features))
        try:
            while {"pending", "running"} & set(states()):
                time.sleep(0.2)
            began = time.perf_counter()
            Path(folder, "go").touch()
            run(COHORTE, "fleet", "wait", check=False)
            seconds = time.perf_counter() - began
            return len(Path(folder, "runs").read_text()), states().count("landed"), seconds
        finally:
            run(COHORTE, "fleet", "down")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--features", type=int, default=16)
    features = parser.parse_args().features
    cases = {
        "all green": "true",
        "one red": f"test ! -e f{features // 2}.txt",
        "all red": "! ls f*.txt",
        "a red base": "false",
    }
    for name, rule in cases.items():
        runs, landed, seconds = measure(features, rule)
        print(f"{name:<10}  {runs:>3} runs  {landed:>3} of {features} landed  {seconds:5.1f} s")


if __name__ == "__main__":
    main()
