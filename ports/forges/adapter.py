"""The port of remotes, on git and the forges' adapters. A run that delivers nothing imports none of them."""

import os
from collections import defaultdict
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import trio

from ...domain.delivery import Opening, Remote
from ...domain.refs import fetched_ref
from ..git.process import Git
from ..local.secrets import masked
from .forge import Forge

T = TypeVar("T")


class GitRemotes:
    def __init__(self, git: Git, folder: str, forge_for: Callable[[Remote], Forge | None] | None = None) -> None:
        self._git, self._folder, self._forge_for = git, folder, forge_for
        self._forges: dict[Remote, Forge] = {}
        self._fetching: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)  # two would fight for one ref's lock

    async def fetch(self, remote: Remote, branch: str, seconds: float | None = None) -> str | None:
        from ..git.remote import fetch

        async with self._fetching[ref := fetched_ref(remote.name, branch)]:
            return await _aside(lambda: fetch(self._git, remote, f"refs/heads/{branch}", ref, seconds))

    async def push(self, remote: Remote, commit: str, branch: str) -> None:
        from ..git.remote import push

        await _aside(lambda: push(self._git, remote, commit, branch))

    async def ask(self, remote: Remote, call: Callable[[Forge], T]) -> T:
        return await _aside(lambda: call(self._forge(remote)))

    async def by_hand(self, remote: Remote, opening: Opening) -> list[str]:
        def write(forge: Forge) -> list[str]:
            file = Path(self._folder, f"pull-request-{sha256(os.fsencode(opening.branch)).hexdigest()[:12]}.md")
            file.write_text(opening.body, encoding="utf-8", errors="replace")
            return forge.commands_to_open(opening, str(file))

        return await self.ask(remote, write)

    async def masked(self, remote: Remote, text: str) -> str:
        from .tokens import token_of, without_logins

        return await _aside(lambda: without_logins(masked(text, [token_of(remote, os.environ, ())])))

    def _forge(self, remote: Remote) -> Forge:
        from .remotes import forge_for

        if remote not in self._forges:
            forge = (self._forge_for or forge_for)(remote)
            assert forge
            self._forges[remote] = forge
        return self._forges[remote]


async def _aside(work: Callable[[], T]) -> T:
    """A supervisor that leaves does not wait for the network: the journal settles what was under way."""
    return await trio.to_thread.run_sync(work, abandon_on_cancel=True)
