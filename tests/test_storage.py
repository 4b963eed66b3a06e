import shutil

import apsw
import pytest
import trio
import trio.testing

from cohorte.domain import states
from cohorte.domain.agents import Agent, Driver
from cohorte.domain.commands import Down, Pause
from cohorte.domain.errors import CohorteError, Refusal
from cohorte.domain.plan import Plan, Settings, TaskKey
from cohorte.domain.states import IllegalMove, Role, Stopping
from cohorte.storage import artifacts, attempts, effects, events, inbox, leases, migrations, rows, runs
from cohorte.storage.database import Database
from cohorte.storage.store import GroupCommitStore

from .support.engine import feature

PLAN = Plan(Settings("refs/heads/main", Agent("a", Driver.COMMAND), None), (feature("f"),))
KEY = TaskKey("f", "a")


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def database(tmp_path, clock):
    made = Database(str(tmp_path / "fleet.db"), "project", clock)
    made.write(lambda tx: runs.create(tx, "run", "fleet", PLAN))
    return made


def acquire(database, owner, alive):
    return database.write(lambda tx: leases.acquire(tx, "task", owner, lambda _: alive))


def test_it_is_durable(database):
    assert (database.connection.pragma("journal_mode"), database.connection.pragma("synchronous")) == ("wal", 2)


def test_a_live_owner_keeps_its_lease_whatever_the_clock_did(database, clock):
    lease = acquire(database, "first", None)
    clock.now += 1e6
    with pytest.raises(leases.LeaseHeld):
        acquire(database, "second", alive=True)
    database.write(lambda tx: leases.check(tx, lease))


def test_a_dead_owner_loses_its_lease_at_once_and_can_write_no_more(database):
    old = acquire(database, "first", None)
    assert acquire(database, "second", alive=False).fence == old.fence + 1
    with pytest.raises(leases.StaleFence):
        database.write(lambda tx: (runs.move_task(tx, "run", KEY, states.START_TASK), leases.check(tx, old)))
    assert database.read(lambda tx: (rows.task(tx, "run", *KEY).state, events.latest(tx))) == ("pending", 1)


def test_an_owner_that_cannot_be_probed_loses_its_lease_only_by_silence(database, clock):
    lease = acquire(database, "first", None)
    clock.now += leases.TERM - 1
    database.write(lambda tx: leases.check(tx, lease))
    clock.now += leases.TERM - 1
    with pytest.raises(leases.LeaseHeld):
        acquire(database, "second", alive=None)
    clock.now += 2
    assert acquire(database, "second", alive=None).fence == 2


def test_a_revoked_lease_is_free_and_its_fence_still_rises(database):
    lease = acquire(database, "first", None)
    database.write(lambda tx: leases.revoke(tx, "task"))
    with pytest.raises(leases.StaleFence):
        database.write(lambda tx: leases.check(tx, lease))
    assert acquire(database, "second", alive=True).fence == 2


def test_an_illegal_move_leaves_no_event(database):
    with pytest.raises(IllegalMove):
        database.write(lambda tx: runs.move_task(tx, "run", KEY, states.MERGE_TASK))
    assert database.read(events.latest) == 1


def test_constraints_hold_the_invariants(database):
    database.write(lambda tx: attempts.begin(tx, "run", "f", Role.WORKER, "a"))
    for breach in (
        lambda tx: attempts.begin(tx, "run", "f", Role.WORKER, "a"),
        lambda tx: runs.create(tx, "second", "fleet", PLAN),
        lambda tx: runs.move_task(tx, "run", KEY, states.BLOCK_TASK),
        lambda tx: tx.run("UPDATE events SET line = ''"),
        lambda tx: tx.run("DELETE FROM events"),
        lambda tx: tx.run("UPDATE artifacts SET content = x''"),
        lambda tx: tx.run("UPDATE revisions SET number = 2"),
    ):
        with pytest.raises(CohorteError) as caught:
            database.write(breach)
        assert isinstance(caught.value.__cause__, apsw.ConstraintError)


def test_each_project_has_its_own_chain_and_tampering_breaks_it(database):
    other = Database(database.path, "other")
    for each in (other, database, other, database):
        each.write(lambda tx: events.append(tx, "note", None))
    assert [event.seq for event in other.read(lambda tx: events.page_after(tx, 0))] == [1, 2]
    assert database.read(events.first_broken_link) is None
    database.connection.execute("DROP TRIGGER events_are_append_only")
    database.write(lambda tx: tx.run("UPDATE events SET line = '{}' WHERE project = 'project' AND seq = 2"))
    assert (database.read(events.first_broken_link), other.read(events.first_broken_link)) == (2, None)


def test_an_artifact_is_stored_once_and_checked_when_read(database):
    first, second = (database.write(lambda tx: artifacts.put(tx, "é")) for _ in range(2))
    assert first == second
    assert database.read(lambda tx: artifacts.get(tx, first)) == "é"
    database.connection.execute("DROP TRIGGER artifacts_are_immutable; UPDATE artifacts SET content = x'00'")
    with pytest.raises(Refusal, match="damaged"):
        database.read(lambda tx: artifacts.get(tx, first))


def test_a_command_posted_twice_is_one_command(database):
    for key, command in (("k", Down(Stopping.DRAIN)), ("k", Pause()), ("l", Pause())):
        database.write(lambda tx, key=key, command=command: inbox.post(tx, key, "run", command))
    assert database.read(lambda tx: inbox.unhandled(tx, "run")) == [("k", Down(Stopping.DRAIN)), ("l", Pause())]


def test_an_effect_that_happened_cannot_be_intended_again(database):
    for happened in (False, True):
        database.write(lambda tx: effects.intend(tx, "k", "ref", "{}"))
        assert len(database.read(effects.open_intents)) == 1
        database.write(lambda tx, happened=happened: effects.settle(tx, "k", happened))
    with pytest.raises(ValueError, match="already happened"):
        database.write(lambda tx: effects.intend(tx, "k", "ref", "{}"))


@pytest.fixture
def next_schema(tmp_path):
    return shutil.copytree(migrations.SCHEMA_FOLDER, tmp_path / "schema")


def test_a_migration_leaves_a_verified_backup_of_what_was_there(database, next_schema):
    version = database.connection.pragma("user_version")
    (next_schema / "999.sql").write_text("ALTER TABLE runs ADD COLUMN colour TEXT;")
    migrations.migrate(database.connection, database.path, str(next_schema))
    assert database.connection.pragma("user_version") == version + 1
    backup = Database(f"{database.path}.v{version}.backup", "project")
    assert backup.read(lambda tx: runs.plan(tx, "run", 1)) == PLAN
    with pytest.raises(Refusal, match="newer cohorte"):
        Database(database.path, "project")


def test_a_migration_that_fails_changes_nothing(database, next_schema):
    (next_schema / "999.sql").write_text("DROP TABLE tasks; NOT SQL;")
    with pytest.raises(apsw.SQLError):
        migrations.migrate(database.connection, database.path, str(next_schema))
    assert Database(database.path, "project").read(lambda tx: rows.task(tx, "run", *KEY)).state == "pending"


async def test_writes_share_a_commit_and_one_that_fails_spoils_no_other(database, nursery):
    commits, failures = [], []
    store = GroupCommitStore(database, Database(database.path, "project"), lambda: commits.append(1))

    async def write(number):
        try:
            await store.write(lambda tx: (events.append(tx, f"n{number}", None), 1 / number))
        except ZeroDivisionError:
            failures.append(number)

    async with trio.open_nursery() as writers:
        for number in range(20):
            writers.start_soon(write, number)
        await trio.testing.wait_all_tasks_blocked()
        nursery.start_soon(store.serve)
    assert (len(commits), failures, store.read(events.latest)) == (1, [0], 20)
    assert store.read(events.first_broken_link) is None


async def test_a_write_waits_for_another_process_to_let_go(database, nursery):
    store = GroupCommitStore(database, Database(database.path, "project"), lambda: None)
    nursery.start_soon(store.serve)
    other = apsw.Connection(database.path)
    other.execute("BEGIN IMMEDIATE")
    async with trio.open_nursery() as writers:
        writers.start_soon(store.write, lambda tx: events.append(tx, "late", None))
        await trio.testing.wait_all_tasks_blocked()
        assert store.read(events.latest) == 1
        other.execute("COMMIT")
    assert store.read(events.latest) == 2
