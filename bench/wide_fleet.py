"""200 agents at once: what cohorte's own processes hold and burn, and how soon a new supervisor has adopted them all.

python bench/wide_fleet.py [--agents 200]
"""

import argparse
import os
import signal
import statistics
import sys
import time
from datetime import datetime

from rig import WRITE, Rig, cpu_seconds, independent, leave, show, until

AGENT = f'echo $$ >> "$HOME/agents"; read -r _ < "$HOME/gate"; {WRITE}'
BARE_IMPORTS = "import apsw, psutil, pydantic.main, trio"
IDLE_SECONDS = 4


def adopt(rig, agents):
    """Seconds from the start of `fleet up --resume` to the last `attempt.adopted`."""

    def times():
        sql = "SELECT line ->> 'time' FROM events WHERE kind = 'attempt.adopted' AND seq > ?"
        return [each for (each,) in rig.read(lambda tx: tx.rows(sql, latest))]

    os.kill(rig.project.supervisor_pid(), signal.SIGKILL)
    until(lambda: rig.project.holder().pid is None, "the supervisor to die")
    latest, began = rig.read(lambda tx: tx.value("SELECT max(seq) FROM events")), time.time()
    rig.cohorte("fleet", "up", "--resume")
    until(lambda: len(times()) >= agents, "the adoptions")
    return datetime.fromisoformat(max(times())).timestamp() - began


def figures(agents=200):
    with Rig(AGENT, agents=agents) as rig:
        started = rig.folder / "agents"
        started.touch()
        os.mkfifo(rig.folder / "gate")
        with open(rig.folder / "gate", "r+b", buffering=0) as gate:
            rig.plan(independent(agents))
            rig.cohorte("fleet", "up")
            until(lambda: len(started.read_text().split()) == agents, "the agents to start")
            time.sleep(1)
            pairs = [(adopt(rig, agents), rig.timed(sys.executable, "-c", BARE_IMPORTS)) for _ in range(3)]
            adoption, imports = map(statistics.median, zip(*pairs, strict=True))
            time.sleep(1)
            ours = [each for each in rig.processes() if str(each.pid) not in started.read_text().split()]
            before = sum(cpu_seconds(each.pid) for each in ours)
            time.sleep(IDLE_SECONDS)
            idle = (sum(cpu_seconds(each.pid) for each in ours) - before) / IDLE_SECONDS
            memory = sum(each.memory_full_info().pss for each in ours) / 2**20
            gate.write(b"\n" * agents)
            rig.cohorte("fleet", "wait")
        rig.expect_merged(agents)
    yield show(f"{agents} agents: memory an agent", memory / agents, 2, " MB", f"{len(ours)} processes")
    yield show(f"{agents} agents: idle, of one core", idle * 100, 1, "%")
    detail = f"{adoption:.2f} s against {imports:.2f} s"
    yield show(f"{agents} agents: adoption, against the bare imports", adoption / imports, 3, detail=detail)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--agents", type=int, default=200)
    leave(figures(parser.parse_args().agents))
