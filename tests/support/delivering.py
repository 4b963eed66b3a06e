"""The engine with a bare repository for a remote, and a scripted forge over it."""

import os
import subprocess

import trio

from cohorte.domain.delivery import Delivery, ForgeKind, Remote
from cohorte.domain.refs import delivery_branch
from cohorte.storage import deliveries, inbox, rows

from .engine import Engine, feature, plan
from .scripted_forge import ScriptedForge
from .site import PATIENCE

REMOTE = Remote("origin", ForgeKind.GITEA, "https://forge.invalid", "a/b")


class BareHost:
    def __init__(self, site):
        self._site, self.path = site, site.folder / "remote.git"
        site.git("init", "-q", "--bare", str(self.path))
        site.git("remote", "add", "origin", str(self.path))
        site.git("push", "-q", "origin", "main")
        self.git("config", "receive.denyNonFastForwards", "true")
        self._conflicts = {}

    def _run(self, *arguments, stdin=None):
        who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.invalid")
        argv = ["git", "-C", self.path, *who, *arguments]
        return subprocess.run(argv, env=self._site.env, input=stdin, text=True, capture_output=True, check=False)

    def git(self, *arguments, stdin=None):
        result = self._run(*arguments, stdin=stdin)
        assert not result.returncode, result.stderr
        return result.stdout.strip()

    def tip(self, branch):
        ref = self.path / "refs/heads" / branch
        return ref.read_text().strip() if ref.exists() else None

    def conflicts(self, head, into):
        if (key := (self.tip(into), head)) not in self._conflicts:
            self._conflicts[key] = bool(key[0] and self._run("merge-tree", "--write-tree", *key).returncode)
        return self._conflicts[key]

    def merge(self, head, into, squash):
        tree = self.git("merge-tree", "--write-tree", into, head)
        return self._advance(into, tree, *["-p", head] * (not squash))

    def commit(self, branch, path, text):
        """As a colleague does."""
        others = [line for line in self.git("ls-tree", branch).splitlines() if not line.endswith(f"\t{path}")]
        blob = self.git("hash-object", "-w", "--stdin", stdin=text)
        return self._advance(branch, self.git("mktree", stdin="\n".join([*others, f"100644 blob {blob}\t{path}\n"])))

    def _advance(self, branch, tree, *parents):
        commit = self.git("commit-tree", tree, "-p", branch, *parents, "-m", "On the forge")
        self.git("update-ref", f"refs/heads/{branch}", commit)
        return commit

    def delete(self, branch):
        self.git("update-ref", "-d", f"refs/heads/{branch}")


def sent(name, *tasks, requires=(), remote=REMOTE, **delivery):
    refs = {"destination": delivery_branch(name), "stacked_on": tuple(map(delivery_branch, requires))}
    return feature(name, *tasks, requires=requires, delivery=Delivery("main", remote, **delivery), **refs)


class Depot(Engine):
    def __init__(self, site):
        self.site, self.host = site, BareHost(site)
        self.forge = ScriptedForge(self.host)
        super().__init__(site, lambda _: self.forge)

    def start(self, *features, workflow="fleet", **settings):
        self.run = self.submit(plan(self.site, *features, **settings), workflow)

    def row(self, name="f"):
        return self.database.read(lambda tx: deliveries.find(tx, self.run, name))

    def feature(self, name="f"):
        return self.database.read(lambda tx: rows.feature(tx, self.run, name))

    async def until(self, query):
        with trio.move_on_after(PATIENCE):
            return await self._until(query)
        raise AssertionError(self.database.read(lambda tx: [row[:8] for row in rows.features(tx, self.run)]))

    async def _until(self, query):
        """The query may make reads of its own."""
        while True:
            beat = self._changes.next()
            if query(self.database.tx()):
                return
            await beat.wait()

    async def order(self, command):
        return await self.command(self.run, command)

    async def alone(self, command):
        """With a supervisor that comes for it, and must leave by itself."""
        key = os.urandom(8).hex()
        self.database.write(lambda tx: inbox.post(tx, key, self.run, command))
        async with self.running():
            await self.tree.idle.wait()
        return self.database.read(lambda tx: inbox.receipt(tx, key)).refusal

    async def reaches(self, state, name="f"):
        await self.until(lambda _: self.feature(name).state == state)

    async def rests(self, pushes=0):
        """The run waits, after so many pushes."""
        await self.until(
            lambda tx: rows.run(tx, self.run).state == "waiting" and len(self.events("delivery.pushed")) >= pushes
        )

    async def looks(self, times=2):
        wanted = self.forge.calls["look"] + times
        await self.until(lambda _: self.forge.calls["look"] >= wanted)

    async def ends(self):
        return await self.finished(self.run)

    def prompts(self, who="fixer.f"):
        return [path.read_text() for path in sorted((self.site.folder / "prompts").glob(f"{who}.*"))]
