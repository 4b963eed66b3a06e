import json

import pytest
import trio

from cohorte.actors import supervision
from cohorte.actors.mailbox import Mailbox
from cohorte.actors.supervision import Child, Children
from cohorte.storage import events
from cohorte.storage.database import Database


class InlineStore:
    def __init__(self):
        self._database = Database(":memory:", "project")
        self.read = self._database.read

    async def write(self, transaction):
        return self._database.write(transaction)


@pytest.fixture
def story():
    return []


def child(name, story, body):
    async def give_up(reason):
        story.append((name, "given up", reason))

    return Child(name, "run", body, give_up)


async def test_a_crashed_child_restarts_with_its_mail_and_its_sibling_runs_on(autojump_clock, story):
    def actor(name):
        async def body(inbox):
            story.append((name, "started"))
            while (message := await inbox.receive()) != "leave":
                story.append((name, 1 / message))

        return child(name, story, body)

    store = InlineStore()
    async with trio.open_nursery() as nursery:
        children = Children(nursery, store)
        for name, mail in (("frail", [0, 2, "leave"]), ("sound", [4, "leave"])):
            children.start(name, actor(name))
            for message in mail:
                await children.tell(name, message)
    assert [what for name, what in story if name == "frail"] == ["started", "started", 0.5]
    assert [what for name, what in story if name == "sound"] == ["started", 0.25]
    (crash,) = store.read(lambda tx: events.page_after(tx, 0))
    assert json.loads(crash.line)["data"] == {"actor": "frail", "error": "ZeroDivisionError", "restarted": True}


async def test_restarts_back_off_and_end(autojump_clock, story):
    async def body(_):
        story.append(round(trio.current_time(), 3))
        raise OSError("no disk")

    await supervision.supervise(child("frail", story, body), Mailbox(), InlineStore())
    assert story == [
        *(0, 0.25, 0.75, 1.75, 3.75, 7.75, 15.75, 31.75),
        ("frail", "given up", "Cohorte's frail crashed 8 times (OSError: no disk)."),
    ]


async def test_crashes_far_apart_do_not_add_up(autojump_clock, story):
    async def body(_):
        await trio.sleep(supervision.WINDOW_SECONDS)
        story.append("lived")
        assert len(story) == 20

    await supervision.supervise(child("frail", story, body), Mailbox(), InlineStore())
    assert story == ["lived"] * 20


async def test_a_message_that_is_already_waiting_is_not_queued_again():
    mailbox = Mailbox()
    for message in "aba":
        await mailbox.send(message)
    assert [await mailbox.receive(), await mailbox.receive(), mailbox.is_empty] == ["a", "b", True]
