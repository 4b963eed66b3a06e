"""A clone of a rig's repository, and the adapter for it."""

import os
import subprocess

import pytest

from cohorte.domain.delivery import MergeMethod, Opening
from cohorte.ports.forges.forge import ForgeError, Trouble
from cohorte.ports.forges.remotes import forge_for

from .site import until


def trouble_of(call, *arguments):
    with pytest.raises(ForgeError) as raised:
        call(*arguments)
    assert raised.value.message.isprintable()
    return raised.value.trouble


class Team:
    def __init__(self, rig, folder):
        self.rig, self.folder, self.forge = rig, folder, forge_for(rig.remote, rig.environment)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "GIT_CONFIG_NOSYSTEM": "1"}
        self.env |= {name: value for name, value in rig.environment.items() if name == "GIT_SSL_CAINFO"}
        self._is_new = True
        folder.mkdir()
        self.git("init", "-q", "-b", "main")
        self.git("remote", "add", "origin", rig.clone_url)
        self.git("commit", "-q", "--allow-empty", "-m", "Start")

    def git(self, *words):
        argv = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *words]
        return subprocess.check_output(argv, cwd=self.folder, env=self.env, text=True).strip()

    def commit(self, branch, path):
        self.git("switch", "-q", *((branch,) if self.git("branch", "--list", branch) else ("-c", branch, "main")))
        with open(self.folder / path, "a") as file:
            file.write(f"from {branch}\n")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", f"Change {path}")

    def push(self, *branches):
        """Each gets a commit that changes a file of its own name. Returns their heads."""
        for branch in branches:
            self.commit(branch, f"{branch.rpartition('/')[2]}.txt")
        self.git("push", "-q", "origin", *["main"] * self._is_new, *branches)
        self._is_new = False
        return {branch: self.git("rev-parse", branch) for branch in branches}

    def tip(self, branch):
        return self.git("ls-remote", "origin", f"refs/heads/{branch}").partition("\t")[0]

    def open(self, branch, into="main", draft=False):
        return self.forge.open(Opening(branch, into, f"Add {branch}", "Why.", draft)).number

    def look(self, number):
        return self.forge.look([number])[number]

    def try_to_merge(self, number, head):
        """'merged', or the trouble, once the forge has made up its mind."""

        def outcome():
            try:
                return self.forge.merge(number, head, MergeMethod.MERGE) or "merged"
            except ForgeError as error:
                return error.trouble is not Trouble.LIMITED and error.trouble

        return until(outcome, "the forge to take or refuse the merge")
