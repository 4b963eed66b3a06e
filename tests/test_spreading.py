"""[executor] with no server: its config, what a run says before it starts, the views, and `gc` of the remote."""

import contextlib
import json
import random
import socket
from dataclasses import replace

import pytest

from cohorte.domain import codec
from cohorte.domain.cluster import Cluster, Server
from cohorte.domain.errors import Refusal
from cohorte.domain.plan import Plan
from cohorte.ports.formats.executor_table import git_remote, server_address
from cohorte.ports.git.process import Git
from cohorte.ports.temporal.connecting import check_client
from cohorte.ports.temporal.protocol import Badge, Key, Placement
from cohorte.storage import artifacts, runs, spend
from cohorte.workflows.context import Context
from cohorte.workflows.settings import compile_settings
from cohorte.workflows.spreading import disclose

from .support.site import to_toml


@pytest.fixture
def address():
    """Of a port that is ours, and takes no connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture
def spread(site, address):
    """Returns what writes [executor], by default into the local file."""
    site.git("clone", "-q", "--bare", ".", str(site.folder / "remote.git"))
    site.git("remote", "add", "origin", str(site.folder / "remote.git"))
    site.feature("f")

    def write(shared=None, **keys):
        table = {"kind": "temporal", "address": address} | keys
        site.write("cohorte.local.toml", to_toml({"executor": {k: v for k, v in table.items() if v is not None}}))
        if shared:
            site.configure(tables={"executor": shared})

    return write


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"address": None}, "`address` is missing"),
        ({"kind": None}, "`kind` is missing"),
        ({"address": "https://temporal.example"}, "a host and a port"),
        ({"remote": "https://me:hunter2@git.example/a.git"}, "no login"),
        ({"remote": "upstream"}, "which this clone lacks"),
        ({"api_key": "hunter2"}, "api_key"),
        ({"queue": "a/b"}, "queue"),
        ({"tls_cert": "client.pem"}, "both `tls_cert` and `tls_key`"),
        ({"tls": False, "tls_name": "a"}, "`tls` is off"),
        ({"tls_ca": "README"}, "holds no certificate"),
        ({"api_key": "env:NO_SUCH_KEY"}, "is not set"),
        ({"lost_after": "10ms"}, '"1s" or more'),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(site, spread, keys, said):
    spread(**keys)
    assert said in (refusal := site.refusal())
    assert "hunter2" not in refusal


@pytest.mark.slow
def test_a_run_starts_while_the_server_is_away_and_says_so(site, spread):
    spread()
    launched = site.up()
    assert launched["run"]["state"] == "running"
    assert any("cannot be reached" in each and "Jobs wait" in each for each in launched["warnings"])


def test_addresses_and_remotes():
    rng = random.Random(13)
    for _ in range(300):
        host = rng.choice(["a", "a-b.c_d", "10.0.0.1", "[::1]"])
        good = f"{host}:{rng.randint(1, 65535)}"
        assert server_address(good) == good
        for bad in (host, f"{host}:{rng.choice([0, rng.randint(65536, 10**6)])}", f"http://{good}", f"{good}\n"):
            with pytest.raises(ValueError, match="a host and a port"):
                server_address(bad)
    for good in ("origin", "../a b.git", "git@host:team/repo.git", "ssh://git@host:22/a", "https://host/a@b.git"):
        assert git_remote(good) == good
    for bad in ("", "--upload-pack=x", "ext::sh", "https://t@host/a", "ssh://a:b@host/a", "https://host/a?t=1", "a\nb"):
        with pytest.raises(ValueError, match="must"):
            git_remote(bad)


def test_a_badge_is_read_back_and_anything_else_is_no_worker():
    badge = Badge("1", 'höst "a"', 4, ("gpu",))
    assert Badge.read(badge.identity) == badge
    for other in ("", "12@host", "[]", "null", '{"id": 1}', badge.identity.replace("4", "1e999")):
        assert Badge.read(other) is None


def test_a_key_that_is_more_than_a_key_is_not_shown(monkeypatch, address):
    monkeypatch.setenv("KEY", "hunter2\nsecond line")
    with pytest.raises(Refusal, match="holds more than a key") as caught:
        check_client(Server(address, api_key="env:KEY"))
    assert "hunter2" not in str(caught.value.record())


@pytest.mark.slow
def test_a_file_of_the_repository_chooses_no_key_and_no_one_to_show_it_to(site, spread, address):
    spread(shared={"api_key": "env:HOME"})
    assert "which of your secrets is sent" in site.refusal()
    spread(address=None, api_key="env:HOME", shared={"address": address})
    assert "who is shown your `api_key`" in site.refusal()
    spread(api_key="env:HOME", shared={"address": "temporal.invalid:1"})
    assert address in site.up("--dry-run")["preview"]["executor"]
    site.git("add", "-f", "cohorte.local.toml")
    assert "git tracks this file" in site.refusal()


def test_a_person_may_refuse_the_repositorys_server(site, spread, address):
    spread(address=None, shared={"address": address})
    said = []
    context = Context(str(site.repo), str(site.data), confirm=lambda _: False, announce=said.append)
    with pytest.raises(Refusal, match="was not allowed"):
        disclose(context, compile_settings(Git(["-C", str(site.repo)]), site.repo)[0])
    assert "cohorte.toml sends this run to other machines" in said[0]
    assert str(site.folder / "remote.git") in said[0]


@pytest.mark.slow
def test_a_dry_run_says_where_jobs_go_and_asks_this_machine_for_no_program(site, spread):
    agents = {"scripted": {"command": ["only-on-workers"], "runs_on": "big"}}
    site.configure(checks={"gpu": {"argv": ["nor-this"], "runs_on": "gpu"}}, tables={"agents": agents})
    spread()
    shown = site.cohorte("fleet", "up", "--dry-run")
    assert f"queue cohorte-{site.git('rev-parse', 'HEAD')[:12]}" in shown
    assert str(site.folder / "remote.git") in shown
    assert "agent scripted needs the label big" in shown
    assert "check gpu needs the label gpu" in shown


@pytest.mark.slow
def test_a_label_with_no_executor_is_warned_of(site):
    site.configure(tables={"agents": {"scripted": {"runs_on": "big"}}})
    site.feature("f")
    assert "`runs_on` routes nothing" in " ".join(site.up("--dry-run")["warnings"])


@pytest.mark.slow
def test_a_shallow_clone_must_name_its_queue(site, spread):
    spread()
    (site.repo / ".git/shallow").write_text(site.git("rev-parse", "HEAD") + "\n")
    assert "shallow" in site.refusal("fleet", "up", "--dry-run")
    spread(queue="team")
    assert "queue team" in site.up("--dry-run")["preview"]["executor"]


@pytest.mark.slow
def test_the_views_say_where_a_job_is(site):
    site.feature("f", {"a": "wait_at go; work"})
    site.up()
    site.agent("worker.f.a")
    assert site.status()["remote_jobs"] == []
    (folder,) = site.data.glob("projects/*/jobs/*/*/0")

    def views(placement):
        (folder / "placement.json").write_text(json.dumps(placement._asdict()))
        return [site.cohorte("fleet", *words) for words in (["status"], ["tree"], ["why", "f/a"])]

    assert all("waits for a worker" in view for view in views(Placement(waiting="waits for a worker")))
    assert site.status()["waits"] == ["The task f/a waits for a worker."]
    assert all("forge-7" in view and "waits for" not in view for view in views(Placement("forge-7")))
    assert [(job["task"], job["host"]) for job in site.status()["remote_jobs"]] == [("a", "forge-7")]

    def working_since():
        return site.json("view", "board")["running"][0]["working_since"]

    views(Placement(waiting="waits for a worker"))
    assert working_since() is None
    views(Placement("forge-7", since=1234.0))
    assert working_since() == 1234.0
    site.open()
    assert site.wait()["remote_jobs"] == []
    assert "Host: forge-7" in " ".join(site.cohorte("fleet", "why", "f/a").split())


@pytest.mark.slow
def test_the_wait_for_a_worker_is_in_no_duration(site, hands, address):
    site.feature("f", {"a": {}, "b": {}})
    site.run()
    # Both were asked for at once. One worker did them in turn, an hour later.
    times = "started_at = 1000, ended_at = iif(task = 'a', 4607, 4614), seconds = 7"
    for attempt, ended_at in hands.sql(f"UPDATE attempts SET {times} WHERE role = 'worker' RETURNING id, ended_at"):
        (folder,) = site.data.glob(f"projects/*/jobs/*/{attempt}/0")
        (folder / "placement.json").write_text(json.dumps(Placement("forge-7", since=ended_at - 7)._asdict()))

    def move_to_workers(tx):
        (run,) = tx.rows("SELECT id FROM runs")[0]
        plan = runs.plan(tx, run, 1)
        settings = replace(plan.settings, executor=Cluster(Server(address), "origin", "q"))
        digest = artifacts.put(tx, codec.dumps(Plan(settings, plan.features)))
        tx.run("INSERT INTO revisions VALUES (?, 99, ?)", run, digest)

    with contextlib.closing(site.project.open_database()) as database:
        database.write(move_to_workers)
    assert "after 7s" in site.cohorte("fleet", "why", "f/a")
    assert "cost unknown, 7s" in site.cohorte("fleet", "report", "--output", "-", "--format", "markdown")
    assert site.json("view", "overview")["projects"][0]["runs"][0]["spend"]["time"] == 14


@pytest.mark.outside
def test_the_dashboard_names_the_host(site, dashboard):
    from playwright.sync_api import expect

    site.feature("f", {"a": "wait_at never"})
    launched = site.up()
    site.agent("worker.f.a")
    (folder,) = site.data.glob("projects/*/jobs/*/*/0")
    (folder / "placement.json").write_text(json.dumps(Placement("<b>forge-7</b>")._asdict()))
    page = dashboard.open(f"#/p/{site.project.id}/{launched['run']['id']}/f/a")
    page.get_by_role("tab", name="Attempts").click()
    expect(page.get_by_text("on <b>forge-7</b>").first).to_be_visible()


@pytest.mark.slow
def test_gc_takes_from_the_remote_only_what_this_clones_finished_runs_left(site, address):
    remote = site.folder / "remote.git"
    site.git("clone", "-q", "--bare", ".", str(remote))
    site.feature("f")
    first = site.run()["run"]["id"]
    run, live, named = "20260102-030405-aaaa", "20260102-030405-bbbb", "nightly"

    def store(tx):
        plan = runs.plan(tx, first, 1)
        settings = replace(plan.settings, executor=Cluster(Server(address), str(remote), "q"))
        for each in (run, live, named):
            runs.create(tx, each, "loop", Plan(settings, plan.features))
        tx.run("UPDATE runs SET state = 'cancelled', ended_at = 1 WHERE id IN (?, ?)", run, named)

    site.project.open_database().write(store)
    job, checkpoint = (Key("p", run, 7, "a" * 12).ref(0, name) for name in ("job", "checkpoint"))
    fenced = Key("p", run, 7, "a" * 12).fenced_ref(0)
    others = {Key("p", each, 7, "b" * 12).ref(0, "job") for each in (live, named, "20260102-030405-cccc")}
    for ref in (job, checkpoint, fenced, *others):
        site.git("update-ref", ref, "HEAD", cwd=remote)

    def left():
        return set(site.git("for-each-ref", "--format=%(refname)", "refs/cohorte", cwd=remote).split())

    assert site.json("fleet", "gc", "--dry-run")["remote"]["refs"] == [job]
    assert job in left()
    said = site.cohorte("fleet", "gc")
    assert "Removed 1 ref from the workers' remote" in said
    assert "2 refs on the workers' remote may hold" in said
    assert left() == {checkpoint, fenced, *others}
    site.cohorte("fleet", "gc", "--unlanded")
    assert left() == others
    remote.rename(site.folder / "away")
    assert "remote was not cleared" in site.cohorte("fleet", "gc")


@pytest.mark.slow
def test_time_on_workers_counts_agents_that_took_turns_and_not_their_wait(site):
    """Four attempts wait for an hour, and each then works for a minute: two in turn, and two at once."""
    site.feature("f", {name: {} for name in "abcd"})
    run = site.run()["run"]["id"]

    def spent(tx):
        tx.run("UPDATE attempts SET started_at = 0, seconds = 60, ended_at = 3600 + 60 * min(instr('abcd', task), 3)")
        return spend.total(tx, run, on_workers=True).time, spend.total(tx, run).time

    with contextlib.closing(site.project.open_database()) as database:
        assert database.write(spent) == (180, 60)


@pytest.mark.slow
def test_a_restore_brings_back_no_parcel(site):
    site.feature("f")
    site.run()
    site.git("update-ref", parcel := "refs/cohorte/_parcels/supervisor/0123456789ab/0/job", "HEAD")
    site.cohorte("backup", backup := str(site.folder / "backup.zip"))
    site.git("update-ref", "-d", parcel)
    site.cohorte("restore", backup, "--refs-only")
    assert not site.git("for-each-ref", parcel)
