"""JSON-RPC on standard input and output: frames, V3's methods, and our operations."""

import contextlib
import json
import random
import threading
import tracemalloc
from dataclasses import fields
from pathlib import Path

import apsw
import psutil
import pytest

from cohorte.domain import limits
from cohorte.domain.errors import CohorteError, Refusal, VersionConflict
from cohorte.frontends.rpc import frames
from cohorte.storage import events, migrations, registry
from cohorte.storage.database import Database
from cohorte.workflows.calling import catalog
from cohorte.workflows.calling.params import Invalid, build
from cohorte.workflows.calling.repeating import once
from cohorte.workflows.context import Context
from cohorte.workflows.v3 import protocol, protocol_acts
from cohorte.workflows.v3.protocol_reads import Paged, page_of
from cohorte.workflows.v3.replaying import Cursor, Replay

from .support.loops import LoopSite
from .support.rpc import HELLO, Client, codes, frame, log_events, piped
from .support.site import is_alive, until
from .support.v3 import check

INVALID, NOT_FOUND = (-32602, "PROTOCOL_INVALID"), (-32601, "NOT_FOUND")
INCOMPATIBLE, CONFLICT = (-32000, "PROTOCOL_INCOMPATIBLE"), (-32000, "VERSION_CONFLICT")
GREETING = frame(0, "initialize", HELLO)
ODD_VALUES = (None, True, 0, -1, 2**70, 1.5, "", "x", "\0", "\ud800", "9" * 5000, [], [1], ["x"], {}, {"a": 1})


@pytest.fixture
def context(inside):
    return Context(str(inside.repo), str(inside.data))


@pytest.mark.slow
def test_every_piped_line_is_answered_in_order(site):
    health = frame(1, "health.get")
    cases = [
        (health, INCOMPATIBLE),
        (frame(1, "initialize", HELLO | {"protocol_major": 2}), INCOMPATIBLE),
        (frame(1, "initialize", HELLO | {"client": {"name": 1}}), INVALID),
        (b"\xef\xbb\xbf" + GREETING.replace(b"\n", b"\r\n\n"), None),
        (b"{nope\n", INVALID),
        (b'"\xff"\n', INVALID),
        (b"[" * 500_000 + b"\n", INVALID),
        (frame(1, "health.get", {"a": json.loads("[" * 70 + "]" * 70)}), INVALID),
        (b"[" + health.strip() + b"]\n", INVALID),
        (b'{"jsonrpc": "2.0", "method": "health.get"}\n', INVALID),
        (frame(True, "health.get"), INVALID),
        (health.strip().ljust(limits.FRAME_BYTES) + b"\n", None),
        (health.strip().ljust(limits.FRAME_BYTES + 1) + b"\n", INVALID),
        (frame(1, "runs.nope"), NOT_FOUND),
        (frame(1, "service.shutdown", {"request_id": "a"}), NOT_FOUND),
        (frame(1, "auth.login", {"provider": "claude"}), NOT_FOUND),
        (frame(1, "runs.get"), NOT_FOUND),
        (frame(1, "runs.get", {"run_id": "none"}), NOT_FOUND),
        (frame(1, "runs.get", {"run_id": 1}), INVALID),
        (frame(1, "runs.list", {"project": "p"}), INVALID),
        (frame(1, "runs.export", {"run_id": "a", "max_bytes": (768 << 10) + 1}), INVALID),
        (frame(1, "metrics.get", {"since": "soon", "until": "2030-01-01"}), INVALID),
        (frame(1, "metrics.get", {"since": "2020-01-01T00:00:00Z", "until": "2030-01-01", "group_by": "run"}), None),
        (frame("last", "projects.list").strip(), None),
    ]
    answers = piped(site, *(line for line, _ in cases))
    assert [codes(each) if "error" in each else None for each in answers] == [expected for _, expected in cases]
    assert set(answers[3]["result"]["capabilities"]) == {
        *("accounts.passive-status", "events.replay", "metrics.grouped", "projects.read", "requests.respond"),
        *("runs.control", "service.foreground"),
    }
    assert answers[-1] == {"jsonrpc": "2.0", "id": "last", "result": {"items": [], "cursor": None}}
    assert not site.data.exists()


def test_a_long_line_costs_no_memory_and_a_long_result_is_an_error():
    splitter, chunk = frames.Splitter(), b"x" * (1 << 16)
    tracemalloc.start()
    lines = [line for _ in range(400) for line in splitter.feed(chunk)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (lines, list(splitter.feed(b"x\n{}\n")), peak < 2 << 20) == ([None], [b"{}"], True)
    with pytest.raises(CohorteError, match="a frame at most"):
        frames.result(1, "x" * limits.FRAME_BYTES)
    assert len(frames.failure(1, Refusal("é" * limits.FRAME_BYTES, "No."))) < limits.FRAME_BYTES
    items, found, cursor = [str(number) * 100_000 for number in range(10)], [], "0"
    while cursor:
        frames.result(1, page := page_of(items, Paged(cursor=cursor)))
        found, cursor = found + page.items, page.cursor
    assert found == items


@pytest.mark.slow
def test_mangled_frames_get_one_answer_each_and_no_crash(site):
    chance = random.Random(7)
    quick = {name: method.load().__annotations__["request"] for name, method in protocol.METHODS.items()}
    quick = {name: kind for name, kind in quick.items() if protocol.METHODS[name].is_quick}
    kinds, lines = quick | {"events.subscribe": Cursor}, []
    for number in range(500):
        name = chance.choice(sorted(kinds))
        params = {each.name: chance.choice(ODD_VALUES + ("x", 1) * 6) for each in fields(kinds[name])}
        line = bytearray(frame(number, name, {key: value for key, value in params.items() if chance.random() < 0.8}))
        for _ in range(chance.choice((0, 0, 1, 4))):
            line[chance.randrange(len(line) - 1)] = chance.choice(b'\0\xff\x80"\\{}[]:,0e-N\r')
        lines.append(bytes(line))
    log_events(site, 1)
    answers = piped(site, GREETING, *lines)
    assert len(answers) == 501
    assert {codes(each) for each in answers if "error" in each} == {INVALID, NOT_FOUND}
    stream, splitter, split = b"".join(lines), frames.Splitter(), []
    while stream:
        split += splitter.feed(stream[: (cut := chance.randrange(1, 300))])
        stream = stream[cut:]
    assert split == [line[:-1] for line in lines]


@pytest.mark.slow
def test_every_operation_is_described_and_checks_its_params(context):
    described = catalog.describe(context, catalog.ListRequest())
    assert len(frames.result(1, described)) < limits.FRAME_BYTES
    reference = (Path(__file__).parents[1] / "docs/rpc.md").read_text(encoding="utf-8")
    assert [name for name in protocol.METHODS if name in catalog.SERVED or f"`{name}`" not in reference] == []
    for each in described.items:
        kind, _ = catalog.SERVED[each.method].load()
        assert not {field.name for field in fields(kind)} & {field.name for field in fields(catalog.Setting)}
        assert each.params["required"] == [field.name for field in fields(kind) if field.metadata.get("required")]
        for field in fields(kind):
            with pytest.raises(Invalid):
                build(kind, {field.name: {"a": 1}})
    kind, _ = catalog.SERVED["fleet.up"].load()
    assert build(kind, {"specs": ["a"], "agents": 2, "resume": None}) == kind(specs=("a",), agents=2)
    for wrong in ({"specs": "a"}, {"agents": "2"}, {"agents": True}, {"agents": 2.0}, {"foreground": 1}):
        with pytest.raises(Invalid):
            build(kind, wrong)


@pytest.mark.slow
def test_a_request_id_outlives_the_server(site):
    start = {"request_id": "one", "path": ".", "project_id": "shop", "feature_id": "cart"}
    run = piped(site, GREETING, frame(1, "runs.start", start))[1]["result"]
    client = Client.on_stdio(site)
    assert client.call("runs.start", **start, stage="plan") == run
    assert client.error("runs.start", **start | {"feature_id": "other"}) == CONFLICT
    pause = {"request_id": "two", "run_id": run["run_id"]}
    assert client.error("runs.pause", **pause, expected_version=9) == CONFLICT
    paused = client.call("runs.pause", **pause, expected_version=1)
    assert (paused["resource_id"], paused["state_version"], paused["data"]["status"]) == (run["run_id"], 2, "paused")
    assert client.call("runs.list", project_id="shop") == {"items": [paused["data"]], "cursor": None}
    assert client.call("projects.get", project_id="shop")["root_path"] == str(site.repo)
    assert client.call("features.list", project_id="shop")["items"] == [client.call("features.get", feature_id="cart")]
    replay = client.call("events.subscribe", project_id="shop")
    assert [each["type"] for each in replay["items"]] == ["run.created", "run.state_changed"]
    assert client.call("runs.export", run_id=run["run_id"])["events"] == replay["items"]
    log_events(site, 1)
    assert client.call("events.unsubscribe", subscription_id=replay["subscription_id"]) == {"unsubscribed": True}
    assert not client.notifications
    assert not (site.data / "listeners").exists()


def test_senders_at_once_and_a_crash_halfway(context):
    turns, results, together = [], [], threading.Barrier(4)

    def send():
        together.wait()
        results.append(once(context, "id", "params", lambda turn: turns.append(turn) or len(turns)))

    senders = [threading.Thread(target=send) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for each in senders:
            step(each)
    assert results == [1] * 4
    with pytest.raises(ZeroDivisionError):
        once(context, "cut", "params", lambda _: 1 / 0)
    with pytest.raises(VersionConflict):
        once(context, "cut", "other params", lambda _: None)
    assert once(context, "cut", "params", lambda turn: turn.was_begun) is True


@pytest.mark.slow
def test_a_pause_that_was_cut_short_is_seen_through(inside, context, monkeypatch):
    inside.feature("f", {"a": "wait_at go; work"})
    request = protocol_acts.Control("one", inside.up()["run"]["id"])
    agent = inside.agent("worker.f.a")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("cohorte.workflows.control.stop", lambda *_: 1 / 0)
        protocol_acts.pause_run(context, request)
    paused = protocol_acts.pause_run(context, request)
    assert (paused["data"]["status"], is_alive(agent)) == ("paused", False)
    protocol_acts.resume_run(context, protocol_acts.Control("two", request.run_id, paused["state_version"]))
    assert protocol_acts.pause_run(context, request) == paused
    inside.open()
    inside.wait()


def test_pages_are_bounded_and_tell_of_dropped_events(inside, context):
    log_events(inside, 6, text="x" * 200_000)
    log_events(inside, 1, text="x" * 600_000)
    pages = [Replay().page(context, Cursor(after)) for after in (0, 6)]
    assert ([each["seq"] for each in pages[0].events], pages[0].has_more) == ([1, 2], True)
    assert pages[1].events[0]["data"] == {"truncated": True}
    with contextlib.closing(inside.project.open_database()) as database:
        database.write(lambda tx: events.drop_before(tx, "9", 5))
        assert [Replay().page(context, Cursor(after)).events[0]["seq"] for after in (0, 4)] == [5, 5]
        with pytest.raises(Refusal) as caught:
            Replay().page(context, Cursor(3))
        assert caught.value.code == "CURSOR_EXPIRED"


@pytest.mark.slow
def test_a_replay_from_the_start_passes_what_another_project_has_dropped(site):
    log_events(site, 1200, "other")
    log_events(site, 3)
    site.project.open_database().write(lambda tx: events.drop_before(tx, "9999", 3))
    polling, live = Client.on_stdio(site), Client.on_stdio(site, "events.push")
    assert polling.error("events.subscribe", after_seq=1000) == (-32000, "CURSOR_EXPIRED")
    assert polling.call("events.subscribe")["watermark"] == live.call("events.subscribe")["watermark"] == 1000
    rest = polling.call("events.subscribe", after_seq=1000)["items"]
    assert [each["seq"] for each in rest] == [*range(1001, 1201), 1203]
    live.listen(lambda: live.told("events.notification") == rest)


def test_older_events_are_put_in_order_and_older_projects_are_named(tmp_path):
    (older := tmp_path / "schema").mkdir()
    for script in sorted(Path(migrations.SCHEMA_FOLDER).glob("*.sql"))[:4]:
        (older / script.name).write_bytes(script.read_bytes())
    with contextlib.closing(apsw.Connection(path := str(tmp_path / "old.db"))) as connection:
        migrations.migrate(connection, path, str(older))
        rows = [("a", 1, "2"), ("a", 2, "1"), ("a", 3, "5"), ("b", 1, "1"), ("b", 2, "3")]  # a's clock went back
        connection.executemany("INSERT INTO events VALUES (?, ?, 'x', json_object('time', ?), x'')", rows)
        roots = {"a": b"/x/My_shop", "b": b"/x/twin", "c": b"/y/twin", "d": b"/x/\xff"}
        connection.executemany("INSERT INTO projects VALUES (?, ?, 0)", roots.items())
    with contextlib.closing(Database(path, "b")) as database:
        database.write(lambda tx: events.append(tx, "x", None))
        order = database.read(lambda tx: tx.rows("SELECT project || seq FROM event_order ORDER BY position"))
        assert database.read(registry.slugs) == ["my-shop", "project-b", "project-c", "project-d"]
    assert [name for (name,) in order] == ["b1", "a1", "a2", "b2", "a3", "b3"]


@pytest.mark.slow
def test_an_editor_drives_a_run_on_one_connection(site):
    site.configure(approve=["land"])
    site.feature("f", {"a": "echo hello; wait_at go; work"})
    client = Client.on_stdio(site, "events.push")
    assert "events.live" in client.hello["capabilities"]
    client.call("events.subscribe")
    up = client.call("fleet.up", specs=["f"], idempotency_key="up")
    assert (up["exit_code"], client.call("fleet.up", specs=["f"], idempotency_key="up")) == (0, up)
    token = up["data"]["feed_url"].partition("token=")[2]
    assert token not in site.project.open_database().read(lambda tx: tx.value("SELECT result FROM replies"))
    waiting, logs = client.send("fleet.wait"), client.send("fleet.logs", follow=True)
    client.listen(lambda: client.told("calls.output"))
    (output,) = client.told("calls.output")
    assert (output["id"], output["items"][0]["text"]) == (logs, "hello")
    for each in (waiting, logs):
        assert client.call("calls.cancel", id=each) == {"cancelled": True}
        assert codes(client.answer(each)) == (-32000, "CANCELLED")
    assert client.call("calls.cancel", id=logs) == {"cancelled": False}
    assert not psutil.Process(client.process.pid).children()
    refused = client.answer(client.send("fleet.status", cwd="specs", run="nothing"))["error"]["data"]
    assert (refused["code"], refused["exit_code"]) == ("NOT_FOUND", 3)
    site.open()
    site.await_event("approval.requested")
    (request,) = client.call("requests.list", status="pending")["items"]
    response = {"request_id": request["id"], "response_id": "r", "response": {"approved": True}}
    assert client.error("requests.respond", **response, subject_hash="0" * 64) == CONFLICT
    assert client.call("requests.respond", **response, subject_hash=request["subject_hash"])["status"] == "answered"
    last = site.await_event("run.finished")["seq"]
    client.listen(lambda: len(client.told("events.notification")) >= last)
    assert client.told("events.notification") == client.call("events.subscribe")["items"]
    follow = client.send("events", follow=True)
    client.writer.close()
    assert codes(client.answer(follow)) == (-32000, "CANCELLED")
    assert client.process.wait() == 0


@pytest.mark.outside
def test_cancelling_task_done_ends_its_check(site):
    site.feature("f", {"a": {"verify": ["sh", "-c", f"echo $$ >{site.folder}/signals/pid; {site.gate('never')}"]}})
    site.cohorte("task", "start", "f/a")
    site.write("f-a.txt", "done\n")
    client = Client.on_stdio(site)
    done = client.send("task.done", task="f/a")
    check = int(until(lambda: site.signalled("pid")))
    client.call("calls.cancel", id=done)
    assert (codes(client.answer(done)), is_alive(check)) == ((-32000, "CANCELLED"), False)


@pytest.mark.outside
def test_a_v3_client_sees_a_loop_to_its_approval(tmp_path):
    with LoopSite(tmp_path) as site:
        result = site.json(*site.words())
        client = Client.on_stdio(site)
        run = client.call("runs.get", run_id="one")
        assert (run["stage"], run["status"]) == ("ship", "waiting_user")
        ref = client.call("projects.get", project_id=run["project_id"])["profile_ref"]
        stored = client.call("artifacts.get", id=ref["id"], revision=ref["revision"])
        assert json.loads(stored["content"])["project_id"] == run["project_id"]
        response = {"request_id": result["ship_request_id"], "subject_hash": result["candidate_tree_hash"]}
        answered = client.call("requests.respond", **response, response_id="a", response={"approved": True})
        assert client.call("requests.respond", **response, response_id="a", response={"approved": True}) == answered
        late = client.error("requests.respond", **response, response_id="b", response={"approved": False})
        assert late == (-32000, "REQUEST_ALREADY_RESOLVED")
        assert client.call("runs.cancel", request_id="end", run_id="one")["data"]["status"] == "cancelled"
        enrolled = client.call("projects.init", request_id="init", path=str(site.repo))
        assert {"profile", "profile_ref", "questions", "provenance", "analysis"} <= set(enrolled)
        (account,) = client.call("accounts.list", provider="codex")["items"]
        assert client.call("accounts.status", account_id="native:codex:default") == account
        checked = client.call("check", profile=site.profile(checks=[check("red", "exit 7")]), check_id="red")
        assert (checked["exit_code"], checked["data"]["exit_code"]) == (1, 7)
