"""Runs, requests, events and exports in V3's words."""

import json
import random

import pytest

from cohorte.domain.errors import CohorteError
from cohorte.storage import event_order
from cohorte.workflows.context import Context
from cohorte.workflows.v3 import catalog, records, registering
from cohorte.workflows.v3.telling import Teller

from .support.commands import Commands
from .support.loops import LoopSite
from .support.v3 import check


@pytest.fixture
def cli(inside, monkeypatch, capsys):
    commands = Commands(inside, monkeypatch, capsys)
    monkeypatch.chdir(inside.folder)
    return commands


def store():
    return records.open_store(Context())


def assert_any_cursor_gives_the_same(told):
    assert [each["seq"] for each in told] == list(range(1, len(told) + 1))
    tx, teller, rng = store().tx(), Teller(), random.Random(1)
    for after in rng.choices(range(len(told)), k=30):
        page = event_order.page_after(tx, after, limit=3)
        assert teller.tell(tx, page) == Teller().tell(tx, page) == told[after : after + 3]


def changes(told):
    moves = [each["data"] for each in told if each["type"] == "run.state_changed"]
    assert [each["from"] for each in moves[1:]] == [each["to"] for each in moves[:-1]]
    return ["{stage} {status}".format(**each["to"]) for each in moves]


@pytest.mark.slow
def test_a_plain_run_is_told_honestly_across_a_kill_and_exported(cli, monkeypatch):
    site = cli.site
    site.configure({"unit": ["true"]}, approve=["land"], reviewer="scripted")
    site.feature("f", {"a": "wait_at go; work"})
    site.up()
    site.await_event("agent.turn.started")
    (run,) = cli("status")["runs"]
    assert (run["project_id"], run["feature_id"], run["stage"], run["status"]) == ("repo", "f", "build", "running")
    assert run["base_commit"] == site.git("rev-parse", "main").strip()
    assert cli("status", run["id"]) == run
    assert site.json("auth", "disconnect", "scripted", code=3)["code"] == "ACCOUNT_IN_USE"
    site.kill_supervisor()
    assert cli("status", run["id"])["status"] == "paused"
    assert "no supervisor" in cli.text("status")
    early = cli("export", run["id"])["events"]

    site.open()
    site.up("--resume")
    site.wait(code=4)
    waiting = cli("status", run["id"])
    assert (waiting["stage"], waiting["status"]) == ("checks", "waiting_user")
    (request,) = store().read(lambda tx: records.request_records(tx, status="pending"))
    site.cohorte("fleet", "approve", request.id, "--note", "by-the-way-0123456789")
    site.wait()
    monkeypatch.setenv("LATER_TOKEN", "by-the-way-0123456789")
    cli("export", run["id"], "--output", "out/run.json")
    text = (site.folder / "out/run.json").read_text()
    assert "by-the-way" not in text
    export = json.loads(text)
    assert (export["run"]["stage"], export["run"]["status"]) == ("done", "completed")
    assert run["state_version"] < waiting["state_version"] < export["run"]["state_version"]
    assert export["events"][: len(early)] == early
    assert changes(export["events"])[:3] == ["build running", "review running", "checks running"]
    assert changes(export["events"])[-1] == "done completed"
    assert [each["approved"] for each in export["approvals"]] == [True]
    assert all(export[name] for name in ("requests", "tasks", "attempts", "checks", "effects"))
    assert_any_cursor_gives_the_same(export["events"])
    assert catalog.feature_record(store().tx(), "f").status == "completed"

    refusal = cli("export", run["id"], "--output", "out/run.json", "--max-bytes", len(text) - 1, code=3)
    assert refusal["details"] == {"bytes": len(text)}
    assert (site.folder / "out/run.json").read_text() == text
    assert "no file" in cli("export", run["id"], "--output", site.project.database, code=3)["message"]


def test_a_queued_run_is_a_record_with_versions_and_events(cli):
    database = cli.site.project.create_database()
    run = database.write(lambda tx: registering.queue_run(tx, cli.site.project, "shop", "cart", "0" * 40))

    def move(action, version=None):
        return database.write(lambda tx: registering.move_queued(tx, run.id, action, version))

    assert cli("status")["runs"] == [vars(run)]
    assert move("pause", 1) == move("pause")
    with pytest.raises(CohorteError, match="version 2, not 1"):
        move("resume", 1)
    assert (move("resume").status, move("cancel").state_version) == ("queued", 4)
    with pytest.raises(CohorteError, match="is cancelled"):
        move("resume")
    told = cli("export", run.id)["events"]
    assert (told[0]["type"], changes(told)) == ("run.created", ["plan paused", "plan queued", "plan cancelled"])
    assert [each.id for each in catalog.feature_records(database.tx(), "shop")] == ["cart"]
    measured = cli("metrics", "--project-id", "shop")
    assert (measured["outcomes"], measured["values"]["human_interventions"]) == ({"cancelled": 1}, 3)


@pytest.fixture
def loops(tmp_path, monkeypatch):
    with LoopSite(tmp_path) as site:
        monkeypatch.setenv("COHORTE_DATA_DIR", str(site.data))
        yield site


@pytest.mark.slow
def test_a_loop_is_told_from_its_start_to_its_delivery(loops):
    loops.profile(checks=[check("unit", "test -e core/fixed")])
    loops.script("fixer.cart", "touch core/fixed")
    loops.add_remote()
    result = loops.json(*loops.words())
    run = loops.call("status", run="one")
    assert (run["project_id"], run["feature_id"], run["stage"], run["status"]) == (
        "shop",
        "cart",
        "ship",
        "waiting_user",
    )
    (request,) = store().read(records.request_records)
    assert (request.id, request.kind, run["fix_cycles"]) == (result["ship_request_id"], "ship", 1)
    assert request.subject_hash == request.payload["candidate_tree_hash"] == run["candidate_tree_hash"]
    loops.cohorte("approve", request.id)
    shipped = loops.json("ship", "one", "--live")
    export = loops.call("export", run_id="one")
    told = export["events"]
    last = {each["type"]: each["data"] for each in told}
    assert [each["type"] for each in told[:2]] == ["run.created", "run.context"]
    assert catalog.artifact_record(store().tx(), "spec:cart", 1).sha256 == last["run.context"]["spec_ref"]["sha256"]
    assert (
        last["task.attempt.completed"]["changed_files"]
        == last["phase.build.completed"]["changed_files"]
        == ["core/cart.txt"]
    )
    assert [each["data"]["passed"] for each in told if each["type"] == "phase.checks.completed"] == [False, True]
    for phase in ("fix", "review", "checks"):
        about = last[f"phase.{phase}.completed"]
        assert (about["candidate_tree_hash"], about["changed_files"]) == (request.subject_hash, result["changed_files"])
    assert last["task.attempt.completed"]["commit"] == last["task.integrated"]["integration_commit"]
    assert last["delivery.confirmed"] == shipped
    assert {"fix running", "ship waiting_user"} < set(changes(told))
    assert changes(told)[-1] == "done completed"
    assert [each["status"] for each in export["checks"]] == ["failed", "passed"]
    assert_any_cursor_gives_the_same(told)


@pytest.mark.slow
@pytest.mark.parametrize(("outage", "status"), [("login", "waiting_auth"), ("limit", "waiting_quota")])
def test_an_outage_is_told_as_the_record_has_it(loops, outage, status):
    loops.script("worker.cart.build-cart", f"report '{json.dumps({'outage': outage})}'")
    loops.json(*loops.words(), code=3)
    export = loops.call("export", run_id="one")
    assert f"run.{status}" in [each["type"] for each in export["events"]]
    assert changes(export["events"])[-1] == "{stage} {status}".format(**export["run"]) == f"build {status}"


@pytest.mark.slow
def test_a_fleet_fails_once_its_last_feature_has_ended(loops):
    loops.profile(("core", "web"))
    specs = loops.spec("a"), loops.spec("b", ("web",))
    loops.script("worker.a.build-a", "wait_at go; mkdir core; touch core/a")
    loops.script("worker.b.build-b", "exit 1")
    options = (
        "--prof",
        "specs/profile.json",
        "--work",
        str(loops.trees),
        "--fleet-id",
        "t",
        "--live",
        "--agent=scripted",
    )
    fleet = loops.start("fleet", *specs, *options)
    loops.await_event("feature.blocked", feature="b")
    loops.open()
    fleet.communicate()
    export = loops.call("export", run_id="t")
    assert (fleet.returncode, export["run"]["feature_id"], export["run"]["status"]) == (3, "t", "failed")
    ends = [each["type"] for each in export["events"] if each["type"] in ("run.blocked", "run.failed")]
    assert ends == ["run.blocked", "run.blocked", "run.failed"]
