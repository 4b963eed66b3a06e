"""The port for code, with its real child."""

import os
import signal

import psutil
import pytest
import trio

from cohorte.domain.questions import ChangedSymbols
from cohorte.ports.git.process import Git
from cohorte.ports.local.librarian import Librarian

from .support.site import PATIENCE, command_of, is_alive, kill


@pytest.fixture
def librarian(site):
    made = Librarian(Git(["-C", str(site.repo)]), str(site.repo), site.project.folder)
    yield made
    made.close()


@pytest.fixture
def question(site):
    old = site.commit({"cart.py": "def add(a): ...\n"})
    return ChangedSymbols(old, site.commit({"cart.py": "def add(a, b): ...\ndef drop(): ...\n"}), ("**",))


def children():
    return [each.pid for each in psutil.Process().children() if "cohorte.supervisor.librarian" in command_of(each)]


def told(changes):
    return {(each.how, each.symbol.qualified) for each in changes}


CHANGES = {("signature", "add"), ("added", "drop")}


def test_no_child_is_started_where_there_is_no_code(site, librarian):
    async def ask():
        first = site.git("rev-parse", "HEAD")
        for commit in (first, site.commit({"notes.txt": "x"})):
            assert await librarian.ask(ChangedSymbols(first, commit, ("**",)), PATIENCE) == ()
        code = site.commit({"cart.py": "def add(): ...\n"})
        assert await librarian.ask(ChangedSymbols(first, code, ("notes.txt", "docs/*.md")), PATIENCE) == ()
        assert not children()
        assert told(await librarian.ask(ChangedSymbols(first, code, ("**",)), PATIENCE)) == {("added", "add")}

    trio.run(ask)


def test_a_dead_child_is_replaced_and_a_failure_is_no_answer(librarian, question):
    async def ask():
        assert told(await librarian.ask(question, PATIENCE)) == CHANGES
        kill(*children())
        assert told(await librarian.ask(question, PATIENCE)) == CHANGES
        assert await librarian.ask(ChangedSymbols("0" * 40, question.commit, ("**",)), PATIENCE) is None
        assert told(await librarian.ask(question, PATIENCE)) == CHANGES

    trio.run(ask)
    (child,) = children()
    librarian.close()
    assert not is_alive(child)


def test_a_late_answer_is_never_taken_for_the_next_one(librarian, question):
    async def ask():
        await librarian.ask(question, PATIENCE)
        os.kill(child := children()[0], signal.SIGSTOP)
        assert await librarian.ask(question, 0.05) is None
        assert await librarian.ask(question, 0.05) is None
        os.kill(child, signal.SIGCONT)
        back = await librarian.ask(ChangedSymbols(question.commit, question.old, ("**",)), PATIENCE)
        assert told(back) == {("signature", "add"), ("removed", "drop")}

    trio.run(ask)
