"""A run, a redo and a revert of one small project while its processes are killed; and what must hold after."""

import contextlib
import json
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil

from cohorte.storage import events

from .site import is_alive, until

TRIPWIRE = Path(__file__).with_name("tripwire")
# Each agent goes by the files that it finds, so one that was lost can be run again.
SCRIPTS = {
    "worker.f.a": "if [ -s f-a.txt ]; then echo good; else echo bad; fi >$TMPDIR/$$; mv $TMPDIR/$$ f-a.txt",
    "worker.f.b": "echo good >f-b.txt",
    "worker.g.a": "echo draft >g-a.txt",
    "reviewer.f": "approve",
    "reviewer.g": """if grep -q draft g-a.txt; then
  report '{"verdict": "changes", "findings": [{"severity": "high", "path": "g-a.txt", "message": "A draft"}]}'
else approve; fi""",
    "fixer.g": "echo fixed >g-a.txt",
    "fixer.f": "echo redone >f-b.txt",
}
STARTS = Counter([*SCRIPTS, "worker.f.a", "reviewer.f", "reviewer.g"])
PHASES = (("up",), ("redo", "f", "--note", "Once more"), ("revert", "g"))
_PATIENCE = 600


def kill_everything(site):
    """As a reboot does: no process sees another die."""
    frozen = {}
    while more := [each for each in site.processes() if each.pid not in frozen]:
        for process in more:
            frozen[process.pid] = process
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
    for process in frozen.values():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: not any(map(is_alive, frozen)), "everything to die")


class Ordeal:
    """Orders are `one_in` and `hit` for a sweep, or `seed`, `most` and `victims` for random kills."""

    def __init__(self, site, **orders):
        self.site, self.kills, self.mended = site, Counter(), 0
        self._dealt = 0
        (site.folder / "orders.json").write_text(json.dumps(orders))
        for name in ("blows", "seen", "launches", "checked"):
            (site.folder / name).touch()
        site.env["PYTHONPATH"] = str(TRIPWIRE)
        linger = "sleep 0.2; " if "seed" in orders else ""  # so that there are runners to kill
        check = f'{linger}git rev-parse "HEAD^{{tree}}" >>"$SITE/checked"'
        site.configure({"test": ["sh", "-c", check]}, reviewer="scripted", retries=20, fix_cycles=20)
        site.feature("f", {"a": {"verify": ["sh", "-c", f"{linger}grep -q good f-a.txt"]}, "b": {}})
        site.feature("g", requires=["f"])
        for who, script in SCRIPTS.items():
            site.script(who, f'echo "$COHORTE_RUN/$me.$attempt" >>"$SITE/launches"; {linger}{script}')

    def _lines(self, name):
        return (self.site.folder / name).read_text().splitlines()

    @property
    def seen(self):
        return {point for line in self._lines("seen") for point in json.loads(line)}

    @property
    def hit(self):
        return {point for line in self._lines("blows") for point in json.loads(line)["points"]}

    def _read(self, query):
        with contextlib.closing(self.site.project.open_database()) as database:
            return database.read(query)

    def go(self):
        for number, phase in enumerate(PHASES, 1):
            said, calm = "", 0
            while len(runs := self._read(lambda tx: tx.rows("SELECT state FROM runs ORDER BY rowid"))) < number or (
                runs[-1][0] != "done"
            ):
                blows = self._dealt
                said = self._attend(*phase) if len(runs) < number else self._attend("up", "--resume")
                if blows == self._dealt:
                    calm += 1
                    assert calm < 6 + self.mended, f"it does not finish: {said}{self.site.supervisor_log()}"
                    self._mend_the_checkout()
        while self.site.project.holder().pid:
            self._deal_blows()
            self.site.cohorte("fleet", "status")
        self._deal_blows()
        self._check()
        return self

    def _attend(self, *arguments):
        deadline = time.monotonic() + _PATIENCE
        with self.site.start("--json", "fleet", *arguments, "--foreground") as process:
            while True:
                try:
                    return "".join(process.communicate(timeout=0.05))
                except subprocess.TimeoutExpired:
                    if time.monotonic() > deadline:
                        process.kill()
                        raise
                finally:
                    self._deal_blows()

    def _deal_blows(self):
        for blow in map(json.loads, self._lines("blows")[self._dealt :]):
            self._dealt += 1
            victim = blow["victim"]
            if victim == "everything":
                kill_everything(self.site)
            self.kills[victim] += 1

    def _mend_the_checkout(self):
        """What a person does when git itself was killed in their checkout: cohorte never removes a lock there."""
        if self.kills["everything"] and any(each["held_by"] == "checkout" for each in self.site.status()["features"]):
            self.mended += 1
            for name in ("index", "HEAD", "ORIG_HEAD", "refs/heads/main"):
                (self.site.repo / f".git/{name}.lock").unlink(missing_ok=True)
            self.site.git("reset", "-q", "--hard")
            self.site.git("clean", "-fdq")
            time.sleep(1)

    def _check(self):
        site = self.site
        assert site.merged() == ["f/a", "f/b", "g/a"], "each task is on the base once"
        assert site.files() == {"README", "f-a.txt", "f-b.txt"}
        assert (site.show("f-a.txt"), site.show("f-b.txt")) == ("good", "redone")
        assert site.show("g-a.txt", "main~") == "fixed"
        assert not site.git("status", "--porcelain")
        trees = site.git("log", "--first-parent", "--format=%T").split()[:-1]
        assert len(trees) == 4, "two landings, a redo and a revert"
        assert set(trees) <= set(self._lines("checked")), "every commit of the base was checked"
        assert set(Counter(self._lines("launches")).values()) == {1}, "no agent started twice for one attempt"
        finished = Counter()
        for folder in Path(site.project.jobs).glob("*/*/*"):
            if (folder / "exit.json").exists():
                told = json.loads((folder / "job.json").read_text())
                parts = (told["variables"].get(f"COHORTE_{name}") for name in ("ROLE", "FEATURE", "TASK"))
                finished[".".join(filter(None, parts)) if told["driver"] else "check"] += 1
        failures = self._read(lambda tx: tx.rows("SELECT line FROM events WHERE kind = 'attempt.failed'"))
        # A `verify` that is lost too often fails its attempt, as a red one does.
        spoilt = sum("`verify` lost" in line for (line,) in failures)
        due = STARTS + Counter({"check": 6 + spoilt, "worker.f.a": spoilt})
        assert finished <= due, f"no finished job was done again: {finished}"
        if set(self.kills) <= {"supervisor"}:
            assert site.starts() == STARTS
            assert sorted(self._lines("checked")) == sorted(trees)
        assert self._read(events.first_broken_link) is None
        kinds = Counter(kind for (kind,) in self._read(lambda tx: tx.rows("SELECT kind FROM events")))
        assert (kinds["task.merged"], kinds["feature.landed"], kinds["actor.crashed"]) == (3, 4, 0), (
            site.supervisor_log()
        )
        assert not self._read(lambda tx: tx.rows("SELECT key FROM effects WHERE state = 'intended'"))
