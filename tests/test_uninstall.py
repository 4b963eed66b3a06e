"""`uninstall`."""

import contextlib
import shutil
import signal
import subprocess
import sys

import pytest

from cohorte.domain.errors import Refusal
from cohorte.ports.library.linking import link_skills
from cohorte.storage import projects
from cohorte.supervisor.project import Project
from cohorte.workflows.recurring.timer import scheduled_roots

from .support.console import call
from .support.site import PATIENCE, kill, until

# It deletes one thing that was in the data directory as it began, and is killed as it turns to the next.
PURGE_ONE = """
import os, pathlib, signal, sys
from cohorte.workflows.context import Context
from cohorte.workflows.leaving.command import UninstallRequest, uninstall

found = list(pathlib.Path(sys.argv[1]).rglob("*"))
lasting = [path for path in found if not path.name.endswith(("-wal", "-shm"))]

def die(event, _):
    if event in ("os.remove", "os.rmdir") and not all(map(os.path.lexists, lasting)):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
uninstall(Context(os.getcwd(), sys.argv[1]), UninstallRequest(yes=True, purge=True))
"""


def files(site):
    return {str(path.relative_to(site.repo)) for path in site.repo.rglob("*") if ".git" not in path.parts}


@pytest.fixture
def installed(inside):
    (inside.repo / "cohorte.toml").unlink()
    (inside.repo / "specs").rmdir()
    call(inside, "init", yes=True)
    call(inside, "ticket init")
    call(inside, "spec render")
    link_skills(inside.repo)
    return inside


@pytest.mark.slow
def test_an_unedited_set_up_goes_whole_but_only_after_a_yes(installed):
    call(installed, "recurring schedule")
    before = files(installed)
    assert {"cohorte.toml", "tickets/log.md", "AGENTS.md", ".claude/skills"} <= before
    assert call(installed, "uninstall", dry_run=True).outcome == "previewed"
    assert call(installed, "uninstall").exit_code == 3
    assert call(installed, "uninstall", lambda _: False).outcome == "declined"
    assert files(installed) == before
    assert call(installed, "uninstall", lambda _: True).keep == []
    assert files(installed) == {"README"}
    assert not scheduled_roots(str(installed.data))
    assert not list((installed.repo / ".git").glob("cohorte*"))
    assert "skills" not in (installed.repo / ".git/info/exclude").read_text()
    assert call(installed, "uninstall", yes=True).outcome == "nothing"


@pytest.mark.slow
def test_what_was_edited_stays_even_if_that_was_during_the_question(installed):
    def append(*names):
        for name in names:
            with (installed.repo / name).open("a") as file:
                file.write("# mine\n")
        return True

    call(installed, "ticket create", title=("Keep me",))
    append("AGENTS.md", "tickets/.gitattributes", "tickets/context.md")
    installed.write(".claude/skills/own/SKILL.md", "Mine.")
    kept = {each.what for each in call(installed, "uninstall", lambda _: append("cohorte.toml")).keep}
    assert kept == {"AGENTS.md", "cohorte.toml", "tickets/context.md", "tickets/log.md", "tickets/tasks/"}
    assert {*kept - {"tickets/tasks/"}, "tickets/tasks/keep-me.md", ".claude/skills/own/SKILL.md"} <= files(installed)
    assert (installed.repo / "tickets/.gitattributes").read_text() == "# mine\n"
    assert ".kiro" not in files(installed)


@pytest.mark.outside  # slow
def test_it_is_refused_during_a_run_and_keeps_unlanded_work_across_a_kill(inside):
    site = inside
    site.feature("one", {"a": "work; signal worked; wait_at never"})
    site.up()
    site.signalled("worked")
    with pytest.raises(Refusal, match="is not over"):
        call(site, "uninstall", yes=True)
    site.cohorte("fleet", "down", "--abandon")
    site.wrap_git(f'case "$*" in *update-ref*) touch "$SITE/signals/cut"; {site.gate("go")};; esac')
    command = site.start("uninstall", "--yes")
    site.signalled("cut")
    kill(command.pid)
    site.open()
    command.communicate()
    result = call(site, "uninstall", yes=True)
    assert "work that has not landed" in {each.why for each in result.keep}
    assert "one-a.txt" in site.kept()
    assert len(site.git("worktree", "list").splitlines()) == 1


@pytest.mark.slow
def test_cogas_own_log_and_its_rule_are_left_alone(inside):
    cogas = {"coga/log.md": "", "coga/.gitattributes": "**/log.md merge=union\n", "coga/tasks/_template.md": ""}
    inside.commit(cogas)
    call(inside, "ticket init")
    assert not inside.git("status", "--porcelain", "-uno")
    call(inside, "uninstall", yes=True)
    assert not inside.git("status", "--porcelain", "coga")


def test_purge_takes_only_cohortes_own_data_and_no_unlanded_work(hands):
    site = hands.site
    site.feature("f", {"a": {}})
    hands("memory remember 'Totals stay in cents.'")
    hands("code index")
    worktree = hands.begin("f/a")
    site.git("update-ref", "refs/cohorte/gone/f/branch", "HEAD")
    mine = [site.data / name for name in ("notes.txt", "projects/shop/main.py", "builds/app.zip", "backups/old")]
    dated = ("projects/20260131/main.py", "snapshots/20260131120000/photo", "builds/20260131.shop.zip")
    mine += [site.data / name for name in (*dated, "requests/20260131", "ports/8080/nginx.conf")]
    only_copies = ("worktrees/0.attic/lib/edit.c", "jobs/r/1/2/attic/lib/edit.c", "backups/cohorte.toml")
    mine += [site.data / "projects" / ("ab" * 8) / name for name in only_copies]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    (site.data / "projects" / ("ab" * 8) / "jobs/r/1/2/log").write_text("ours")
    plan = call(site, "uninstall", purge=True, dry_run=True)
    assert [str(site.repo) in each.why for each in plan.remove if each.what == str(site.data)] == [True]
    assert call(site, "uninstall", purge=True).outcome == "unasked"
    assert call(site, "uninstall", lambda _: False, purge=True).outcome == "declined"
    assert hands("memory recall cents")["memories"]

    kept = {each.what for each in call(site, "uninstall", purge=True, yes=True).keep}
    assert {str(worktree), str(mine[0]), str(mine[1].parent), str(mine[2]), str(mine[3].parent)} <= kept
    left = {path for path in site.data.rglob("*") if path.is_file() and not path.is_relative_to(worktree)}
    assert left == set(mine)
    assert (worktree / "f-a.txt").read_text() == "by hand\n"
    assert "refs/cohorte/gone/f/branch" in site.git("for-each-ref")
    assert call(site, "uninstall", purge=True, yes=True).outcome == "nothing"


@pytest.mark.slow
def test_purge_waits_for_every_process_and_repository_and_then_leaves_nothing(hands):
    site = hands.site
    hands("memory remember 'Totals stay in cents.'")
    site.git("init", "-q", other := str(site.folder / "other"))
    with contextlib.closing(Project.find(other, str(site.data)).create_database()) as database:
        projects.ensure_registered(database, other)
        sql = "INSERT INTO runs (id, project, workflow, state, started_at) VALUES ('r', ?, 'fleet', 'stopped', 1)"
        database.write(lambda tx: tx.run(sql, tx.project))
    with pytest.raises(Refusal, match="other is not over"):
        call(site, "uninstall", purge=True, yes=True)
    shutil.rmtree(other)
    follower = site.start("events", "--follow")
    until(lambda: list(site.data.glob("listeners/*.pipe")))
    with pytest.raises(Refusal, match=f"by process {follower.pid}"):
        call(site, "uninstall", purge=True, yes=True)
    kill(follower.pid)
    follower.communicate()
    hands("uninstall --purge --yes")
    assert "stay in" not in hands.shown
    assert not site.data.exists()


@pytest.mark.slow
def test_work_that_git_could_not_hold_outlasts_a_purge(inside):
    inside.feature("f")
    inside.script("worker", "git init -q inner && echo kept >inner/.git/description && echo x | tee inner/x >f-a.txt")
    inside.cohorte("fleet", "up", "--foreground")
    (only_copy,) = inside.data.glob("projects/*/jobs/*/*/*/attic/inner/git-*/description")
    kept = call(inside, "uninstall", purge=True, yes=True).keep
    assert only_copy.read_text() == "kept\n" and str(only_copy.parents[2]) in [each.what for each in kept]


@pytest.mark.parametrize(
    "has_own_file", [pytest.param(False, marks=pytest.mark.outside), pytest.param(True, marks=pytest.mark.slow)]
)
def test_a_purge_that_is_killed_after_each_deletion_is_finished_by_the_next(hands, has_own_file):
    site = hands.site
    hands("memory remember 'Totals stay in cents.'")
    if has_own_file:
        (site.data / "notes.txt").write_text("mine")
    else:
        site.feature("f")
        hands("code index")
        site.run()
    command, kills = [sys.executable, "-c", PURGE_ONE, str(site.data)], 0
    while code := subprocess.run(command, cwd=site.repo, env=site.env, timeout=PATIENCE).returncode:
        kills += 1
        assert code == -signal.SIGKILL and kills < 200
    assert kills >= 3
    assert [path.name for path in site.data.rglob("*")] == ["notes.txt"] * has_own_file
    assert site.data.exists() is has_own_file
    assert call(site, "uninstall", purge=True, yes=True).outcome == "nothing"
