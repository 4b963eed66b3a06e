"""What the commands show."""

import contextlib
import json
import os
import pty
import subprocess
import sys
from dataclasses import FrozenInstanceError, asdict, dataclass, fields, replace
from pathlib import Path

import pytest

from cohorte.domain.records import field_types, record
from cohorte.frontends.cli.arguments import parse, spelled_out
from cohorte.frontends.cli.flags import flags_of
from cohorte.frontends.cli.presenting import VIEWS
from cohorte.workflows.context import option
from cohorte.workflows.operations import OPERATIONS


@pytest.fixture(scope="module")
def manual():
    return "".join(page.read_text(encoding="utf-8") for page in Path(__file__).parents[1].glob("docs/*.md"))


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_has_help_a_view_and_a_reference(manual, name):
    request, _ = OPERATIONS[name].load()
    flags = [flag for each in fields(request) for flag in flags_of(each)[-1:]]
    shown = parse(spelled_out([*name.split(), "--help"]))
    assert all(flag in shown and flag in manual for flag in flags)
    assert f"cohorte {name}" in manual
    assert OPERATIONS[name].streams != (name in VIEWS)


@pytest.mark.slow
def test_shared_options_stand_anywhere_and_work_from_a_subfolder(site):
    site.feature("f")
    elsewhere = site.env.pop("COHORTE_DATA_DIR")
    site.cohorte("--data-dir", elsewhere, "fleet", "up", "f.toml", "--foreground", cwd=site.repo / "specs")
    for words in (
        ["fleet", "--json", "status", f"--data-dir={elsewhere}"],
        ["fleet", "status", "--data-dir", elsewhere, "--json"],
    ):
        assert json.loads(site.cohorte(*words))["data"]["run"]["state"] == "done"
    assert elsewhere in site.cohorte("fleet", "status", code=3)


def test_status_imports_nothing_heavy(site):
    site.feature("f")
    site.run()
    code = "import sys; from cohorte.frontends.cli.main import main; main(['fleet', 'status']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=site.repo, env=site.env, text=True).split()
    assert "apsw" in loaded
    assert not {"pydantic", "trio", "psutil", "claude_agent_sdk", "subprocess", "dataclasses", "argparse"} & set(loaded)


def test_a_record_is_a_frozen_dataclass_whatever_is_asked_of_it_first():
    def changed(point):
        with pytest.raises(FrozenInstanceError):
            point.x = 3
        return True

    def extended(point):
        @dataclass(frozen=True)
        class Solid(type(point)):
            z: int = option(7, "depth")

        return vars(Solid(1)) == {"x": 1, "y": 2, "z": 7}

    for holds in (
        lambda point: point == type(point)(y=2, x=1) != type(point)(1, 3),
        lambda point: len({point, replace(point)}) == 1,
        lambda point: repr(point).endswith("Point(x=1, y=2)"),
        lambda point: asdict(point) == {"x": 1, "y": 2} and fields(point)[1].metadata["meaning"] == "height",
        changed,
        extended,
    ):

        @record
        class Point:
            x: int
            y: int = option(2, "height")

        for values, named in (((), {}), ((1, 2, 3), {}), ((1,), {"x": 1}), ((1,), {"z": 1})):
            with pytest.raises(TypeError):
                Point(*values, **named)
        assert holds(Point(1))


def test_a_record_starts_with_the_fields_of_its_base():
    @record
    class Point:
        x: int
        y: int = 2

    @record
    class Solid(Point):
        z: int = 3

    assert field_types(Solid) == {"x": int, "y": int, "z": int} and field_types(int) is field_types(int | None) is None
    early = Solid(1, z=4)  # before either has turned into a dataclass
    assert list(vars(early).items()) == [("x", 1), ("y", 2), ("z", 4)]
    assert replace(early, z=3) == Solid(1) != Point(1)
    assert [each.name for each in fields(Point)] == ["x", "y"]


@pytest.mark.slow
def test_a_dry_run_shows_the_plan_and_changes_nothing(site):
    site.configure(checks={"test": ["sh", "-c", "make test"]}, reviewer="claude")
    site.feature(
        "f", {"a": {"touches": ["src"]}, "b": {"requires": ["a"], "verify": "test -f x"}, "c": {"touches": ["src/c"]}}
    )
    shown = site.cohorte("fleet", "up", "--dry-run", "-n", "2")
    for expected in (
        "with 2 agents",
        "f/a -> f/b",
        "f/a and f/c: src/c",
        "test -f x",
        "sh -c 'make test'",
        "agent.sh",
        "agents.claude",
    ):
        assert expected in shown
    order = site.up("--dry-run")["preview"]["order"]
    assert [(each["id"], each["round"]) for each in order] == [("f/a", 1), ("f/b", 2), ("f/c", 2)]
    assert not site.data.exists()
    assert not (site.repo / ".git/cohorte").exists()


@pytest.mark.slow
def test_nothing_to_run_is_success(site):
    assert "Nothing to run" in site.cohorte("fleet", "up")
    assert "No runs yet" in site.cohorte("fleet", "runs")
    assert site.events() == []
    assert not site.data.exists()


@pytest.mark.slow
def test_a_run_ends_with_what_landed_what_is_blocked_and_what_to_type(site):
    site.configure(retries=0)
    site.feature("good")
    site.feature(
        "bad", {"a": {"title": "\x1b[2Jclear", "script": r"printf '\033]0;owned\007 no such table\n'; exit 3"}}
    )
    shown = site.cohorte("fleet", "up", "--foreground", code=1)
    summary = shown[shown.rindex("\nRun ") :]
    for expected in ("1 of 2 features landed", "exited with code 3", "no such table", "Next: cohorte fleet why bad"):
        assert expected in summary
    assert "LANDED" in shown
    assert "\x1b" not in shown + site.cohorte("fleet", "logs", "bad") + site.cohorte("events")


@pytest.mark.slow
def test_a_terminal_gets_a_live_footer(site):
    site.feature("f", {"a": "wait_at go; work"})
    ours, theirs = pty.openpty()
    command = site.start("fleet", "up", "--foreground", stdout=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while True:
            shown += os.read(ours, 4096)
            if b"0/1 tasks merged, 1 running" in shown and b"LANDED" not in shown:
                site.open()
    command.communicate()
    assert command.returncode == 0
    assert b"Ctrl-C" not in shown.rpartition(b"\x1b[J")[2]
    assert b"1 of 1 feature landed" in shown


@pytest.mark.slow
def test_the_tree_shows_who_does_what(site):
    site.configure(reviewer="scripted", checks={"slow": ["sh", "-c", site.gate("never")]})
    site.feature("building", {"a": "wait_at never"})
    site.feature("landing")
    site.up()
    site.await_event("feature.landing")
    integrator, fleet = site.json("fleet", "tree")["children"]
    assert [node["name"] for node in integrator["children"]] == ["gate landing"]
    assert [node["name"] for node in fleet["children"][0]["children"]] == ["worker building/a"]
    assert "└─ worker building/a: working" in site.cohorte("fleet", "tree")


@pytest.mark.slow
def test_logs_select_label_and_follow(site):
    site.configure(checks={"gate": ["echo", "checked"]})
    site.feature("f", {"a": {"script": "echo one; wait_at go; printf two; work", "verify": ["echo", "verified"]}})
    site.feature("g", {"a": "echo other; work"})
    site.up()
    follower = site.start("fleet", "logs", "f/a", "--follow")
    assert follower.stdout.readline() == "f/a #1 | one\n"
    site.open()
    assert follower.stdout.read() == "f/a #1 | two\nf/a #1 verify | verified\n"
    site.wait()
    lines = [json.loads(line) for line in site.cohorte("--json", "fleet", "logs", "g").splitlines()]
    assert [(line["step"], line["text"]) for line in lines] == [("agent", "other"), ("gate", "checked")]
    assert "f/a, g/a" in site.cohorte("fleet", "logs", "a", code=3)


@pytest.mark.slow
def test_events_follow_across_supervisors_and_filter(site):
    site.feature("f", {"a": "wait_at go; work"})
    follower = site.start("events", "--json", "--follow", "--kind", "run.,task.merged")
    site.up()
    assert json.loads(follower.stdout.readline())["kind"] == "run.started"
    site.kill_supervisor()
    site.open()
    site.run("--resume")
    kinds = [json.loads(follower.stdout.readline())["kind"] for _ in range(3)]
    assert kinds == ["run.recovered", "task.merged", "run.finished"]
    last = site.events()[-1]["seq"]
    assert len(site.cohorte("events", "--since", str(last - 1)).splitlines()) == 1


def test_the_demo_survives_its_own_kill_and_leaves_nothing(site):
    site.env["COHORTE_DATA_DIR"] = str(site.folder / "untouched")
    shown = site.cohorte("demo", cwd=site.folder / "home")
    for expected in (
        "agents are scripted",
        "kill -9",
        "attempt 2",
        "asked for changes",
        "conflicts with main",
        "4 of 4 features landed",
        "Start tally",
    ):
        assert expected in shown
    assert not site.processes()
    assert not [*(site.folder / "home").iterdir(), *(site.folder / "tmp").iterdir(), *site.folder.glob("untouched")]
