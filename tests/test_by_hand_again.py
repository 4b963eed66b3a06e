"""Work by hand off the straight path: done twice, on a moved base, on delivery branches, and with hooks."""

import shutil

import pytest

from cohorte.workflows.planning import Planner

from .support.hands import KVX


def test_commit_runs_hooks_as_git_would_and_takes_odd_paths(site, hands):
    site.feature("f", {"a": {"touches": ["**/*.py"]}})
    site.git("add", "-f", "specs/f.toml")  # tracked, in an ignored folder
    site.git("commit", "-qm", "Plan")
    site.write(".git/hooks/pre-commit", "#!/bin/sh\n! git diff --cached -- '*.py' | grep BAD\n")
    (site.repo / ".git/hooks/pre-commit").chmod(0o755)
    hands("task start a")
    site.write("[x].py", "BAD\n")
    assert "BAD" in hands.refused("task commit", "VALIDATION_ERROR").message
    site.write("[x].py", "good\n")
    site.write(".git/index.lock", "")
    assert "index.lock" in hands.refused("task commit", "VALIDATION_ERROR").message
    (site.repo / ".git/index.lock").unlink()
    assert hands("task commit")["paths"] == ["[x].py", "specs/f.toml"]
    assert not site.git("status", "--short")


def test_a_stale_fence_does_not_start_a_namesakes_task(site, hands, monkeypatch):
    site.feature("f")
    old = hands("task claim-next")["fence"]
    hands.expire()
    new = hands("task claim-next")["fence"]
    monkeypatch.setenv("COHORTE_CLAIM", f"f/a@{old}")
    for command in ("task start", "task claim a", "fleet begin a"):
        hands.refused(command, "CLAIM_HELD")
    assert hands("task start --force")["fence"] > new


@pytest.mark.slow
def test_a_shared_branch_keeps_the_work_of_a_task_that_is_begun_again(site, hands):
    site.commit({"spec/demo/spec.kvx": KVX, "spec/workflow.kvx": '[role.worker]\nbranch = "wave/{wave}"\n'})
    hands.walk("demo/1", {"one.txt": "1", "two.txt": "greet"})
    hands("task commit", place := hands.begin("demo/2", {"three.txt": "3"}))
    shutil.rmtree(place)
    hands("fleet begin 2")
    hands("task release 2")
    hands("fleet begin 2 --agent bob")
    assert (place / "three.txt").exists()


def test_the_fleet_warns_of_work_that_was_done_in_another_worktree(site, hands):
    site.commit({"list.md": "- [ ] One\n- [ ] Two\n"})
    site.git("worktree", "add", "-q", str(other := site.folder / "other"))
    hands("task done one -f list.md", other)
    assert "list/one was done by hand in" in str(hands("fleet up list.md --dry-run")["warnings"])
    site.commit({"list.md": "- [x] One\n- [ ] Two\n"})
    assert "by hand" not in str(hands("fleet up list.md --dry-run")["warnings"])


@pytest.mark.outside
@pytest.mark.parametrize("is_live", [False, True])
def test_the_base_may_be_merged_into_a_tasks_branch(site, hands, is_live):
    site.feature("f", {"a": {}, "b": {"verify": ["test", "-e", "new.txt"]}})
    hands.walk("f/a")
    place = hands.begin("f/b")
    if is_live:
        site.up()
        site.await_event("work.held", task="b")
    site.commit({"README": "later\n", "new.txt": "x"})
    site.git("merge", "--no-edit", "main", cwd=place)
    hands("task done", place)
    assert not hands("fleet merge-up", place)["warnings"]
    hands("fleet land f")
    assert (site.merged(), site.starts(), site.show("README")) == (["f/a", "f/b"], {}, "later")


@pytest.mark.outside
def test_a_task_that_is_done_again_brings_its_new_work(site, hands):
    site.configure(checks={"good": ["sh", "-c", "! grep -s hand f-a.txt"]}, fix_cycles=0, history="squash")
    site.feature("f")
    hands.walk("f/a")
    assert hands("fleet land f")["state"] == "blocked"
    site.feature("f", {"a": {"title": "Do it well"}})
    hands.walk("f/a", {"f-a.txt": "good\n"})
    assert hands("fleet land f")["state"] == "landed"
    assert (site.merged(), site.show("f-a.txt")) == (["f/a"], "good")
    site.configure(history="squash")
    site.cohorte("fleet", "revert", "f", "--foreground")
    assert not (hands.begin("f/a", {"other": ""}) / "f-a.txt").exists()
    hands.walk("f/a", {"f-a.txt": "anew\n"})
    hands("fleet land f")
    assert (site.show("f-a.txt"), site.starts()) == ("anew", {})


@pytest.mark.outside
def test_features_land_on_their_own_branches_and_stand_on_each_other(site, hands):
    site.configure(land="branch")
    site.commit({"spec/demo/spec.kvx": KVX.split("[task.2]")[0]})
    site.commit({"spec/workflow.kvx": '[role.feature]\nbranch = "out/{feature}"\n'})
    site.feature("f")
    site.feature("g", {"a": {"verify": ["test", "-e", "f-a.txt"]}}, requires=["f"])
    for task, files in (("demo/1", {"one.txt": "1", "two.txt": "greet"}), ("f/a", None), ("g/a", None)):
        hands.walk(task, files)
        assert hands(f"fleet land {task.partition('/')[0]}")["state"] == "landed"
    assert set(hands.statuses().values()) == {"done"}
    assert (site.merged(), site.merged("out/demo"), site.merged("cohorte/g")) == ([], ["demo/1"], ["f/a", "g/a"])


@pytest.mark.outside
def test_a_shared_file_is_rebuilt_although_the_first_run_was_abandoned(site, hands):
    site.configure(files={"rebuild": {"LOCK": ["sh", "-c", "ls f-* >LOCK"]}})
    site.commit({"LOCK": ""})
    site.feature("f", {"a": {}, "b": {}, "c": {}})
    places = [hands.begin(f"f/{name}", {f"f-{name}": "", "LOCK": name, f"f-{name}.txt": ""}) for name in "ab"]
    for place in places:
        hands("task done", place)
        hands("fleet merge-up", place)
    hands("task claim c")
    site.up()
    hands("fleet down --abandon")
    hands("task release c")
    site.run("f")
    assert site.show("LOCK").split() == ["f-a.txt", "f-b.txt", "f-c.txt"]


@pytest.mark.outside
def test_a_task_that_agents_failed_at_is_finished_by_hand(site, hands):
    site.configure(retries=0)
    site.feature("f", {"a": "exit 1", "b": {}, "c": {"requires": ["a"]}})
    site.run(code=1)
    assert (hands.begin("f/a") / "f-b.txt").exists()
    hands.walk("f/a")
    site.cohorte("fleet", "retry", "f", "--foreground")
    assert (site.merged(), set(site.starts().values())) == (["f/a", "f/b", "f/c"], {1})


@pytest.mark.outside
def test_work_that_a_person_merged_does_not_pass_for_a_new_task_with_its_id(site, hands):
    site.commit({"plan/tasks.md": "# Tasks\n\n- [ ] 1. The old one\n"})
    key = hands("task claim-next -f plan/tasks.md")["task"]
    hands.walk(key, {"old.txt": "1"})
    site.git("merge", f"feature/{key.partition('/')[0]}")
    site.commit({"plan/tasks.md": "# Tasks\n\n- [ ] 1. Something else\n"})
    assert hands("task next")["task"] == key
    site.script(who := f"worker.{key.replace('/', '.')}", "echo 2 >new.txt")
    site.run("plan/tasks.md")
    assert (site.starts(), site.show("new.txt")) == ({who: 1}, "2")


@pytest.mark.outside
def test_a_run_gets_the_work_although_another_claim_reserves_everything(site, hands):
    site.feature("f", {"a": {"touches": None}, "b": {"touches": None}})
    hands("task claim a --agent ann")
    hands("task claim b --agent bob --force")
    site.up()
    site.write("mine.txt", "1\n")
    hands("task done a --agent ann")
    assert "mine.txt" in site.files(hands.events("hand.merged")[0]["data"]["commit"])


@pytest.mark.outside
def test_a_merge_up_that_was_cut_short_frees_its_paths_although_a_run_has_begun(site, hands, monkeypatch):
    site.feature("f", {"a": {}, "b": {"touches": ["f-a.txt", "f-b.txt"]}})
    hands("task done", hands.begin("f/a"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("cohorte.workflows.by_hand.merging.let_go", lambda *_: 1 / 0)
        hands("fleet merge-up a")
    site.run(code=4)
    hands("fleet merge-up a")
    site.wait()
    assert (site.merged(), site.starts()) == (["f/a", "f/b"], {"worker.f.b": 1})


def test_a_task_that_is_finished_while_the_plan_is_read_is_not_given_to_an_agent(site, hands, monkeypatch):
    site.feature("f", {"a": {}, "b": {}})
    hands("task start a")
    site.write("f-a.txt", "by hand\n")
    place = Planner.place
    monkeypatch.setattr(Planner, "place", lambda *arguments: (hands("task done a"), place(*arguments))[1])
    assert "f/a was finished by hand" in hands.refused("fleet up", "VALIDATION_ERROR").message
    assert not hands.sql("SELECT id FROM runs")


def test_with_no_plan_a_command_on_the_current_task_says_so(site, hands):
    assert hands.refused("task done", "NOT_FOUND").message == "There is no plan here."
    site.feature("f")
    assert "has no current task" in hands.refused("task done", "NOT_FOUND").message
