"""What simulated agents and checks do. Each piece of work is a line of its own, by which it can be found again."""

import json
from dataclasses import replace

from cohorte.domain.jobs import Ending, Outcome
from cohorte.domain.standing import Cause, Halt, Standing
from cohorte.domain.work import Snapshot

from .git import MARKER, PLAN

BUG, OIL, WATER = "bug", "oil", "water"  # the last two are red only together
UNION, LOCK = "CHANGES", "lock"
_HALTS = [Cause.LOGIN, Cause.LIMIT, Cause.OVERLOAD, Cause.QUESTION, Cause.PERMISSION, Cause.LOOP]


def is_red(files):
    lines = {line for lines in files.values() for line in lines}
    return BUG in lines or MARKER in lines or {OIL, WATER} <= lines


def work_of(attempt):
    return f"work {attempt}"


class Cast:
    def __init__(self, graph, fate, now):
        self._graph, self._fate, self._now = graph, fate, now

    def play(self, job):
        """How long it takes, and how it ends if no one stops it."""
        fate, files, role = self._fate, dict(self._graph.files(job.commit)), job.labels["ROLE"]
        seconds, outcome = fate.expovariate(1 / 20), Outcome(Ending.EXITED, 0)
        is_agent = hasattr(job.program, "agent")
        if job.access == "check":
            is_broken = is_red(files) if role == "gate" else False
            outcome = replace(outcome, exit_code=int(is_broken or fate.odds(fate.trouble / 4)))
        elif not is_agent:
            files[LOCK] = (f"rebuilt {job.id}",)
        elif job.access == "edit":
            outcome = replace(outcome, report=self._edit(job, files))
        else:
            outcome = replace(outcome, report=json.dumps(self._decide() if role != "reviewer" else self._review(job)))
        if fate.odds(fate.trouble / (2 if is_agent else 8)):
            seconds, outcome = self._mishap(job, seconds, outcome, is_agent)
        limit = min(job.wall, (is_agent and job.program.allowance.time) or job.wall)
        if seconds >= limit:
            seconds, outcome = limit, Outcome(Ending.TIMED_OUT)
        if job.access != "check":
            commit = self._graph.commit(self._graph.tree(files), [job.commit], "Work\n")
            outcome = replace(outcome, snapshot=Snapshot(commit, tuple(self._graph.changes(job.commit, commit))))
        return seconds, outcome

    def _edit(self, job, files):
        fate, bounds = self._fate, job.program.bounds
        if fate.delivers and "A comment by" in job.program.prompt and fate.odds(0.3):
            return fate.choice([None, '{"status": "already_done"}'])
        own = [entry for entry in bounds.entries if entry not in (UNION, LOCK)]
        if not fate.odds(fate.trouble / 2):
            mended = (MARKER, BUG, WATER) if job.labels["ROLE"] == "fixer" else (MARKER,)
            for path in filter(bounds.covers, files):
                files[path] = tuple(line for line in files[path] if line not in mended)
        paths = [fate.choice(own), *(path for path in (UNION, LOCK) if path in bounds.entries and fate.odds(0.15))]
        extra = [fate.choice([BUG, OIL, WATER])] if fate.odds(fate.trouble / 3) else []
        report = None
        if fate.odds(fate.trouble / 4):
            paths.append(stray := fate.choice(["README", f"stray-{job.id.attempt}"]))
            report = fate.choice([None, {"also_touches": {stray: "It was needed"}}, {"status": "cannot"}])
        for path in paths:
            files[path] = (*files.get(path, ()), work_of(job.id.attempt), *(extra if path == paths[0] else ()))
        if fate.has_a_plan_file and PLAN not in bounds.named and fate.odds(0.3):
            files[PLAN] = (*files.get(PLAN, ()), "done by an agent")
        return report and json.dumps(report)

    def _review(self, job):
        if not self._fate.odds(self._fate.trouble):
            return {"verdict": "approve"}
        path = self._fate.choice(sorted(self._graph.files(job.commit)))
        return self._fate.choice(
            [{}, {"verdict": "changes", "findings": [{"severity": "low", "path": path, "message": "No"}]}]
        )

    def _decide(self):
        action = self._fate.choice(["retry", "split", "widen", "escalate"])
        return {"action": action, "guidance": "Go on", "paths": ["README"], "parts": [{"title": "Part", "do": ""}] * 2}

    def _mishap(self, job, seconds, outcome, is_agent):
        fate = self._fate
        match fate.choice(["dies", "vanishes", "hangs", "halts", "halts"] if is_agent else ["vanishes", "hangs"]):
            case "dies":
                return seconds, replace(outcome, exit_code=-9, report=None)
            case "vanishes":
                return seconds, Outcome(Ending.LOST)
            case "hangs":
                return (2 * job.program.stall, Outcome(Ending.STALLED)) if is_agent else (job.wall, outcome)
            case _:
                halt = Halt(fate.choice(_HALTS), f"Is {job.id} right?", fate.choice([None, self._now() + 30]))
                return seconds, replace(outcome, exit_code=1, report=None, standing=Standing("session", halt))
