"""Restarts, the unit that resumes after a reboot, and upgrades."""

import contextlib
import json
import os
import plistlib
import re
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import apsw
import psutil
import pytest

from cohorte.domain.errors import Refusal, Unavailable
from cohorte.storage import migrations
from cohorte.supervisor import builds, head_start, link
from cohorte.workflows import booting, units
from cohorte.workflows.context import Context

from .support.site import AGENT, Site, is_alive, kill, until

ROOT = Path(migrations.__file__).parents[1]
AWKWARD = "a b %h $HOME ${X} é;"


def restarted(site):
    """Kills the supervisor, and waits for the next."""
    pid = site.project.supervisor_pid()
    kill(pid)
    until(lambda: site.project.supervisor_pid() not in (None, pid), "a new supervisor")


def reboot(*sites):
    for site in sites:
        while left := site.processes():
            for process in left:
                with contextlib.suppress(ProcessLookupError):
                    kill(process.pid)


def other_build(site, edits):
    """From now on the site's commands are those of a copy of cohorte with these changes."""
    package = site.folder / "installed/cohorte"
    for name in ("actors", "domain", "frontends", "knowledge", "ports", "storage", "supervisor", "workflows"):
        shutil.copytree(ROOT / name, package / name)
    for name, (old, new) in edits.items():
        text = (package / name).read_text() if old else ""
        assert old in text
        (package / name).write_text(text.replace(old, new, 1))
    site.env["PYTHONPATH"] = str(package.parent)
    return package


@pytest.mark.slow
def test_a_dead_supervisor_is_restarted_and_waiting_rides_over_it(site):
    site.feature("f", {"a": "wait_at go; work"})
    following = site.start("--json", "fleet", "up", "--restart", "--foreground")
    site.agent("worker.f.a")
    watcher = until(lambda: site.project.watcher().pid)
    waiting = site.start("--json", "fleet", "wait")
    restarted(site)
    restarted(site)
    shown = site.status()["supervisor"]
    assert (shown["watcher"], shown["restarts"], shown["build"]) == (watcher, 2, builds.own_id())
    site.open()
    for command in (following, waiting):
        assert json.loads(command.communicate()[0])["data"]["run"]["state"] == "done"
    until(lambda: not site.processes(), "the watcher and the supervisor to leave")
    assert (site.starts(), site.merged(), len(site.events("attempt.adopted"))) == ({"worker.f.a": 1}, ["f/a"], 2)


@pytest.mark.slow
def test_the_watcher_can_be_added_replaced_and_dismissed_and_gives_up(site):
    site.feature("f", {"a": "wait_at never"})
    assert site.up()["supervisor"]["watcher"] is None
    first = site.up("--resume", "--restart")["supervisor"]
    kill(first["watcher"])
    assert site.project.supervisor_pid() == first["pid"]

    def watch(pauses):
        project = site.project
        code = f"import sys, cohorte.supervisor.watcher as w; w.PAUSES = {pauses}; w.main(*sys.argv[1:])"
        argv = [sys.executable, "-c", code, project.root, project.common_dir, project.data_dir]
        subprocess.run(argv, cwd=project.folder, env=site.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        return project.watcher().pid

    watcher = watch((0,))
    assert watch((0,)) == watcher
    restarted(site)
    site.kill_supervisor()
    assert site.wait(code=4)["supervisor"]["gave_up"]
    assert "given up after 1 restart" in site.cohorte("fleet", "status")

    assert not site.up("--resume")["supervisor"]["gave_up"]
    watcher = watch((3600,))
    site.kill_supervisor()
    assert "about to be restarted" in site.cohorte("fleet", "status")
    assert site.json("fleet", "down")["run"]["state"] == "stopped"
    assert not is_alive(watcher)
    until(lambda: not site.processes())


def command_of(unit):
    """Its ExecStart and PATH, as systemd itself reads them."""
    environment = {"PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(unit.parent), "HOME": str(unit.parent)}
    verify = ["systemd-analyze", "--user", "--man=no", "verify", unit]
    assert unit.name not in subprocess.run(verify, env=environment, capture_output=True, text=True, check=True).stderr
    dump = subprocess.check_output(verify, env=environment | {"SYSTEMD_LOG_LEVEL": "debug"}, stderr=subprocess.DEVNULL)
    dump = dump.decode()
    assert "KillMode: process" in dump
    printed = re.search(r"Command Line: (.*)", dump)[1]
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\0' {printed}"]).decode().split("\0")[:-1]
    return words, re.search(r"Environment: PATH=(.*)", dump)[1]


def run_and_stop(argv, site, data=None, **options):
    """What a unit's command says. It is stopped as its manager would, once it serves."""
    with subprocess.Popen(argv, cwd="/", stderr=subprocess.PIPE, text=True, **options) as service:
        try:
            record = (data or site.data) / "service.pid.json"
            until(lambda: record.exists() or service.poll() is not None, "the service")
            assert json.loads(record.read_text())["pid"] == service.pid
        finally:
            service.terminate()
        said = service.stderr.read()
    assert service.returncode == 0
    return said


@pytest.mark.outside
def test_the_unit_resumes_what_was_under_way_and_nothing_else(tmp_path):
    with contextlib.ExitStack() as stack:
        names = ("running", "paused", "stopped", "gone")
        sites = running, paused, stopped, gone = [stack.enter_context(Site(tmp_path / name)) for name in names]
        for site in sites:
            site.data = tmp_path / AWKWARD / "data"
            site.env["COHORTE_DATA_DIR"] = str(site.data)
            site.feature("f", {"a": 'wait_at go; echo "$MY_API_KEY" | rev >f-a.txt'})
            site.up()
            site.agent("worker.f.a")
        paused.cohorte("fleet", "pause")
        stopped.cohorte("fleet", "down")
        variables = tmp_path / AWKWARD / 'it\'s "private"'
        variables.write_text(f"# keys\nexport MY_API_KEY='made-up $key' # one\nSITE={running.folder} # two\n")
        variables.chmod(0o600)
        running.env |= {"PATH": f"{os.environ['PATH']}:/{AWKWARD}", "OTHER_API_KEY": "made-up-too"}
        installed = running.json("service", "install", "--env-file", str(variables), "--restart")
        unit = Path(installed["path"])
        assert "made-up" not in unit.read_text()
        argv, search = command_of(unit)
        assert search == running.env["PATH"]

        reboot(*sites)
        shutil.rmtree(gone.repo)
        environment = {"PATH": search, "HOME": running.env["HOME"]}
        said = run_and_stop(argv, running, env=environment)
        assert said.count("has a supervisor") == 2
        assert f"{gone.repo} was not resumed" in said
        assert running.json("service", "resume", code=4)["resumed"]
        assert [site.status()["run"]["state"] for site in sites[:3]] == ["running", "paused", "stopped"]
        assert running.project.watcher().pid
        running.open()
        running.wait()
        assert running.show("f-a.txt") == "made-up $key"[::-1]
        assert paused.starts() == stopped.starts() == {"worker.f.a": 1}


@pytest.mark.outside
def test_systemd_finds_a_python_at_an_awkward_path(tmp_path):
    (python := tmp_path / AWKWARD).symlink_to(sys.executable)
    argv = [str(python), "back\\slash", ";", "$X", "100%"]
    (unit := tmp_path / "a.service").write_bytes(units.systemd_unit(argv, "/bin"))
    assert command_of(unit) == (argv, "/bin")
    assert "ExecStart=:" in unit.read_text()
    with pytest.raises(Refusal, match="quote"):
        units.systemd_unit(["/it's/python"], "/bin")


def test_installing_and_uninstalling(inside):
    data = inside.folder / AWKWARD
    context = Context(str(inside.folder), str(data))
    agent = Path(booting.install(context, booting.InstallRequest(manager="launchd")).path)
    job = plistlib.loads(agent.read_bytes())
    assert (job["Label"], job["RunAtLoad"], job["AbandonProcessGroup"]) == (agent.stem, True, True)
    assert (job["ProgramArguments"][-1], job["EnvironmentVariables"]) == (str(data), {"PATH": inside.env["PATH"]})
    assert run_and_stop(job["ProgramArguments"], inside, data) == ""
    assert inside.cohorte("service", "resume") == "No run is under way.\n"

    unit = Path(booting.install(context, booting.InstallRequest(manager="systemd")).path)
    (wants := unit.with_name("default.target.wants")).mkdir()
    (wants / unit.name).symlink_to(unit)
    assert [booting.uninstall(context, booting.UninstallRequest("systemd")).removed for _ in "12"] == [True, False]
    assert not os.listdir(wants)

    def refusal(**given):
        with pytest.raises(Refusal) as caught:
            booting.install(context, booting.InstallRequest(**{"manager": "systemd"} | given))
        return caught.value.message

    assert "systemd or launchd" in refusal(manager="upstart")
    assert "no file" in refusal(env_file="keys")
    (keys := inside.folder / "keys").write_text('A=1\nKEY="made-up\n')
    keys.chmod(0o644)
    assert "Other users" in refusal(env_file="keys")
    keys.chmod(0o600)
    assert refusal(env_file="keys") == f"{keys}: line 2 is not NAME=VALUE."
    assert not unit.exists()
    unit.write_text("[Unit]\n")
    assert "not written by cohorte" in refusal()


@pytest.mark.slow
def test_a_live_run_keeps_its_build_when_the_installed_files_are_replaced(site):
    package = other_build(site, {"domain/commands.py": ("    text: str\n", '    text: str\n    tone: str = ""\n')})
    site.configure(reviewer="scripted")
    site.feature("f", {"a": "wait_at go; work"})
    build = site.up("--restart")["supervisor"]["build"]
    for path in package.rglob("*.py"):
        path.write_text("raise SystemExit('replaced')\n")
    del site.env["PYTHONPATH"]
    site.agent("worker.f.a")
    assert site.json("fleet", "steer", "f/a", "Hello", code=3)["code"] == "BUILD_DIFFERS"
    restarted(site)
    assert site.json("fleet", "pause")["supervisor"]["build"] == build != builds.own_id()
    assert f"started by {build}" in site.cohorte("doctor", "--quick")
    site.cohorte("fleet", "resume")
    site.open()
    site.wait()
    assert site.starts() == {"worker.f.a": 1, "reviewer.f": 1}


@pytest.mark.outside
def test_a_new_database_format_waits_for_the_supervisors_of_every_project(site, tmp_path):
    site.feature("f", {"a": "wait_at go; work"})
    pid = site.up()["supervisor"]["pid"]
    site.agent("worker.f.a")
    number = len(list(Path(migrations.SCHEMA_FOLDER).glob("*.sql"))) + 1
    other_build(site, {f"storage/schema/{number:03}.sql": ("", "ALTER TABLE runs ADD COLUMN colour TEXT;")})
    with Site(tmp_path / "other") as other:
        other.env |= {name: site.env[name] for name in ("PYTHONPATH", "COHORTE_DATA_DIR")}
        other.feature("g")
        assert re.match(f"UPGRADE_WAITS .*`kill {pid}`", other.refusal())
    assert site.status()["run"]["state"] == "running"
    assert site.events("task.started")
    kill(pid)
    site.up("--resume")
    site.open()
    site.wait()
    assert site.starts() == {"worker.f.a": 1}
    del site.env["PYTHONPATH"]
    assert site.json("fleet", "status", code=3)["code"] == "DATABASE_NEWER"


@pytest.mark.outside
@pytest.mark.parametrize(
    "edits",
    [
        {"supervisor/compatibility.py": ("\nRUN_FORMAT = ", "\nRUN_FORMAT = 1 + ")},
        {"domain/plan.py": ("    agents: int = 4\n", '    agents: int = 4\n    colour: str = ""\n')},
    ],
)
def test_an_older_build_leaves_a_newer_run_alone(site, edits):
    other_build(site, edits)
    site.feature("f", {"a": "wait_at go; work"})
    build = site.up()["supervisor"]["build"]
    agent = site.agent("worker.f.a")
    site.kill_supervisor()
    del site.env["PYTHONPATH"]
    error = site.json("fleet", "up", "--resume", code=3)
    assert (error["code"], build in error["message"], is_alive(agent)) == ("RUN_NEWER", True, True)
    assert site.json("fleet", "down", code=3)["code"] == "RUN_NEWER"
    with contextlib.closing(site.project.open_database()) as database:
        assert not database.read(lambda tx: tx.rows("SELECT * FROM commands"))


@pytest.mark.slow
def test_a_run_of_database_format_1_opens_whole_and_finishes(site):
    """The file is what that build left: one feature landed, one with a verdict unread, one with a lost worker."""
    text = (AGENT.with_name("format_1.json")).read_text()
    old = json.loads(text.replace("@SITE@", str(site.folder)).replace("@PROJECT@", site.project.id))
    site.env["AGENT"] = str(AGENT)
    subprocess.run(
        ["git", "fast-import", "--quiet", "--force"], input=old["history"].encode(), cwd=site.repo, check=True
    )
    site.git("reset", "-q", "--hard")
    for name, text in old["specs"].items():
        site.write(f"specs/{name}", text)
    for name, text in old["jobs"].items():
        (path := Path(site.project.jobs, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if path.name == "job.json":
            site.git("worktree", "add", "-q", "--detach", *(json.loads(text)[key] for key in ("worktree", "commit")))
    # The plan names the site, so its hash is new.
    hashes = {name: sha256(content["text"].encode()).hexdigest() for name, content in old["tables"]["artifacts"]}

    def cell(value):
        if isinstance(value, dict):
            return value["text"].encode() if "text" in value else bytes.fromhex(value["hex"])
        return hashes.get(value, value)

    with contextlib.closing(apsw.Connection(site.project.database)) as connection, connection:
        connection.execute(Path(migrations.SCHEMA_FOLDER, "001.sql").read_text())
        connection.execute(f"PRAGMA application_id = {migrations.APPLICATION_ID}; PRAGMA user_version = 1")
        for table, found in old["tables"].items():
            marks = ", ".join("?" * len(found[0]))
            connection.executemany(f"INSERT INTO {table} VALUES ({marks})", [list(map(cell, row)) for row in found])

    assert [each["state"] for each in site.status()["features"]] == ["landed", "reviewing", "running"]
    assert len(site.events()) == len(old["tables"]["events"])
    (run,) = site.json("status")["runs"]
    assert len(site.json("export", run["id"])["events"]) == len(old["tables"]["events"])
    site.env["MY_API_KEY"] = "made-up-key-123456"  # so that the old jobs' work is searched for it
    site.run("--resume")
    assert site.merged() == ["early/a", "reviewed/a", "working/a", "working/b"]
    assert site.starts() == {"worker.working.b": 1, "reviewer.working": 1}
    assert not site.events("actor.crashed")
    assert "Nothing is damaged" in site.cohorte("doctor", "--verify")


@pytest.mark.slow
def test_the_interpreter_that_stood_by_becomes_the_supervisor_with_or_without_a_copy_of_the_build(site):
    site.feature("f", {"a": "wait_at go; work"})
    for words in ((), ("--resume",)):
        supervisor = site.up(*words)["supervisor"]
        assert any(word.endswith("standby.py") for word in psutil.Process(supervisor["pid"]).cmdline())
        (copy,) = (site.data / "builds").iterdir()
        assert builds.is_whole(str(copy)) and builds.id_of(str(copy)) == supervisor["build"] == builds.own_id()
        site.agent("worker.f.a")
        site.kill_supervisor()
    site.open()
    site.run("--resume")
    assert site.merged() == ["f/a"]


def test_an_interpreter_that_stands_by_makes_no_copy_of_files_that_changed_since_they_were_hashed(site):
    copy, stamp = builds.stamped_path(str(site.data))
    assert copy == builds.path_of(str(site.data)) and builds.is_unchanged(stamp)
    lines = ([copy, "the stamp of other files"], [copy, site.project.folder, site.project.log])
    script = Path(builds.__file__).with_name("standby.py")
    ended = subprocess.run(
        [sys.executable, "-P", script, "cohorte.supervisor.main", *site.project.places],
        input="".join(f"{json.dumps(line)}\n" for line in lines).encode(),
        capture_output=True,
        check=True,
    )
    assert (ended.stdout, ended.stderr, os.path.exists(copy)) == (b"", b"", False)


def test_an_upgrade_under_way_is_named_also_when_an_interpreter_stands_by(site, monkeypatch):
    with head_start.standing_by(project := site.project):
        monkeypatch.setattr(builds, "_ROOT", str(site.folder / "uninstalled"))
        with pytest.raises(Unavailable, match="could not be copied"):
            link.ensure_supervisor(project)
    assert project.holder().pid is None


@pytest.mark.slow
def test_a_copy_with_one_damaged_module_is_made_again(site):
    copy = Path(builds.keep(str(site.data)))
    data = bytearray(copy.read_bytes())
    at = data.index(name := b"cohorte/actors/fleet.pyc") + len(name)
    data[at : at + 64] = bytes(64)
    copy.write_bytes(data)
    site.feature("f")
    site.run()
    assert site.merged() == ["f/a"] and builds.is_whole(str(copy))
