"""Plans that change: add, update, cancel, retry, redo, revert, and mending by hand."""

from pathlib import Path

import pytest

from .support.site import is_alive

HELD = "wait_at go; work"


@pytest.mark.slow
def test_an_added_feature_can_go_first(site):
    site.configure(agents=1)
    site.feature("f", {"a": HELD, "b": {"requires": ["a"]}, "c": {"requires": ["b"]}})
    site.up()
    site.agent("worker.f.a")
    site.feature("urgent")
    site.feature("after", requires=["f"])
    site.json("fleet", "add", "urgent", "--first")
    site.json("fleet", "add", "after")
    assert "in it already" in site.json("fleet", "add", "f", code=3)["message"]
    site.open()
    site.wait()
    assert [event["feature"] for event in site.events("task.started")] == ["f", "urgent", "f", "f", "after"]
    assert "has finished" in site.json("fleet", "add", "f", code=3)["message"]


@pytest.mark.slow
def test_an_update_restarts_what_changed_and_leaves_the_rest(site):
    tasks = {
        "same": HELD,
        "merged": {},
        "changed": "[ $attempt = 1 ] && wait_at never; work",
        "dropped": "wait_at never",
    }
    site.feature("f", tasks)
    site.up()
    pids = {name: site.agent(f"worker.f.{name}") for name in tasks}
    site.await_event("task.merged")
    site.feature("f", {"same": {}, "merged": {"do": "Once more"}, "changed": {"do": "Otherwise"}, "new": {}})
    site.json("fleet", "update", "f")
    assert [is_alive(pids[name]) for name in ("same", "changed", "dropped")] == [True, False, False]
    site.open()
    site.wait()
    assert site.merged() == ["f/changed", "f/merged", "f/new", "f/same"]
    assert [site.starts()[f"worker.f.{name}"] for name in tasks] == [1, 2, 2, 1]
    assert "Otherwise" in site.prompt("worker.f.changed", 2)
    assert not site.events("actor.crashed")


@pytest.mark.slow
def test_a_fixer_may_mend_what_a_dropped_task_merged(site):
    site.configure(checks={"sound": ["sh", "-c", "! grep -qs bug f-dropped.txt"]})
    site.feature("f", {"kept": HELD, "dropped": "echo bug >f-dropped.txt"})
    site.script("fixer.f", "echo mended >f-dropped.txt")
    site.up()
    site.await_event("task.merged")
    site.feature("f", {"kept": {}})
    site.json("fleet", "update", "f")
    site.open()
    site.wait()
    assert site.show("f-dropped.txt") == "mended"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["cancel", "update"])
def test_a_feature_is_called_back_from_the_gate(site, command):
    check = f'[ -e f-b.txt ] || {{ echo $$ >"$SITE/signals/check"; {site.gate("never")}; }}'
    site.configure(checks={"slow": ["sh", "-c", check]})
    site.feature("f")
    site.feature("g", requires=["f"])
    site.up()
    site.signalled("check")
    site.feature("f", {"a": {}, "b": {}})
    site.json("fleet", command, "f")
    states = [feature["state"] for feature in site.wait(code=int(command == "cancel"))["features"]]
    assert states == (["cancelled", "blocked"] if command == "cancel" else ["landed", "landed"])
    assert "f-a.txt" in site.kept()


@pytest.mark.slow
def test_an_edited_spec_is_advised_an_update_and_a_resume_says_that_it_passes_the_edit_over(site):
    site.feature("f", {"a": HELD})
    site.up()
    assert "only a whole feature" in site.cohorte("fleet", "cancel", "f/a", code=3)
    site.feature("f", goal="Something else")
    site.open()
    assert site.wait(code=4)["next_command"] == "cohorte fleet update f"
    assert "without the edit" in site.cohorte("fleet", "resume")
    site.wait()
    assert site.merged() == ["f/a"]


@pytest.mark.slow
def test_a_plans_path_or_a_misspelt_name_is_answered_with_the_features_name(site):
    site.feature("login")
    site.run()
    for command in ("why", "revert"):
        assert "not its plan's path: login." in site.cohorte("fleet", command, "./specs/login.toml", code=3)
        assert "Did you mean `login`?" in site.cohorte("fleet", command, "logn", code=3)


@pytest.mark.slow
def test_a_checklist_is_named_when_there_is_nothing_else_to_run(site):
    site.write("TODO.md", "- [ ] Greet\n")
    assert "`cohorte fleet up TODO.md`" in site.cohorte("fleet", "up")


@pytest.mark.slow
def test_an_edit_that_is_undone_holds_nothing_and_layout_is_no_edit(site):
    site.feature("f", {"a": HELD})
    site.up()
    original = (site.repo / "specs/f.toml").read_text()
    site.feature("f", goal="Something else")
    site.open()
    site.wait(code=4)
    site.write("specs/f.toml", f"# a comment\n{original}")
    site.await_event("run.finished")
    assert site.merged() == ["f/a"]


@pytest.mark.slow
@pytest.mark.parametrize("live", [False, True])
def test_a_retry_keeps_unchanged_merged_tasks_and_takes_its_dependants_along(site, live):
    def spec(wording):
        stuck = 'grep -q "blue one" "$COHORTE_PROMPT_FILE" && test -f mine && work'
        tasks = {"kept": {}, "reworded": {"do": wording}, "after": {"requires": ["reworded"]}}
        site.feature("f", tasks | {"stuck": {"requires": list(tasks), "script": stuck}})

    site.configure(retries=0)
    spec("First")
    site.feature("g", requires=["f"])
    site.feature("slow", {"a": HELD if live else {}})
    site.up()
    site.await_event("feature.blocked", feature="g")
    if not live:
        site.wait(code=1)
        assert site.up()["left_out"] == {"f": "blocked", "g": "blocked", "slow": "landed"}
    spec("Second")
    site.commit({"mine": "the base was mended\n"})
    site.json("fleet", "retry", "f", "--note", "Use the blue one")
    site.open()
    site.wait()
    assert [site.starts()[f"worker.f.{name}"] for name in ("kept", "reworded", "after", "stuck")] == [1, 2, 2, 2]
    assert site.merged() == ["f/after", "f/kept", "f/reworded", "f/stuck", "g/a", "slow/a"]
    assert site.show("f-reworded.txt") == "worker.f.reworded"
    assert len(site.json("fleet", "runs")["runs"]) == 2 - live


@pytest.mark.slow
def test_blocked_work_is_explained_opened_mended_and_handed_back(site):
    site.configure(retries=0)
    verify = ["sh", "-c", "grep -q mended f-b.txt || { echo not good enough; exit 1; }"]
    site.feature("f", {"a": {}, "b": {"requires": ["a"], "verify": verify}, "c": {"requires": ["b"]}})
    site.run(code=1)
    story = site.cohorte("fleet", "why", "f")
    assert all(part in story for part in ("worker a, attempt 1: succeeded", "| not good enough", "Kept at: refs/"))
    assert "+worker.f.b" in site.cohorte("fleet", "diff", "f/b")
    assert "Unmerged work is in f/b" in site.cohorte("fleet", "diff", "f")
    assert "f-a.txt | 1 +" in site.cohorte("fleet", "diff", "f", "--stat")
    assert "+worker.f.a" in site.cohorte("fleet", "diff", "f/a")
    assert "Did you mean" in site.cohorte("fleet", "why", "f/bb", code=3)
    site.commit({"later": "x\n"})
    opened = Path(site.json("fleet", "open", "f")["path"])
    assert {"f-a.txt", "f-b.txt", "later"} <= {path.name for path in opened.iterdir()}
    (opened / "f-b.txt").write_text("mended\n")
    assert f"in your checkout, {site.repo}." in site.cohorte("fleet", "retry", cwd=opened, code=3)
    site.json("fleet", "retry", "--foreground")
    assert (site.show("f-b.txt"), site.merged()) == ("mended", ["f/a", "f/b", "f/c"])
    assert site.starts().total() == 3
    assert not opened.exists()


@pytest.mark.slow
def test_a_revert_undoes_redos_and_a_conflict_goes_to_a_fixer(site):
    site.configure(fix_cycles=0)
    site.feature("f")
    site.run()
    site.script("fixer.f", "echo please >>f-a.txt")
    site.json("fleet", "redo", "f", "--note", "Say please", "--foreground")
    assert "Say please" in site.prompt("fixer.f")
    site.commit({"f-a.txt": "worker.f.a\nplease\nmine\n"})
    site.script("fixer.f", "echo mine >f-a.txt")
    site.json("fleet", "revert", "f", "--foreground")
    assert "## Merge conflicts" in site.prompt("fixer.f")
    assert site.show("f-a.txt") == "mine"
    assert "has not landed" in site.json("fleet", "redo", "f", "--note", "x", code=3)["message"]
    site.git("revert", "--no-edit", "HEAD")
    assert site.run()["left_out"] == {"f": "landed"}


@pytest.mark.slow
def test_gc_takes_what_is_old_and_unlanded_work_only_when_asked(site):
    site.configure(retries=0)
    site.feature("good")
    site.feature("bad", {"a": "work; exit 1"})
    site.run(code=1)
    (site.worktrees()[0] / "precious").write_text("x")
    last = site.events()[-1]
    assert site.json("fleet", "gc")["worktrees"] == 0
    assert site.json("fleet", "gc", "--older-than", "0", "--dry-run")["events"] == last["seq"] - 1
    assert site.worktrees()
    collected = site.json("fleet", "gc", "--older-than", "0")
    assert [ref.split("/", 3)[3] for ref in collected["refs"]] == ["bad/branch", "good/branch"]
    assert {"bad-a.txt", "precious"} <= site.kept()
    assert (site.worktrees(), len(site.git("worktree", "list").splitlines()), site.events()) == ([], 1, [last])
    site.json("fleet", "gc", "--older-than", "0", "--unlanded")
    assert not site.kept()
    site.feature("bad", {"a": "work"})
    site.json("fleet", "retry", "--foreground")
    assert site.events()[1]["seq"] == last["seq"] + 1
    assert "altered" not in site.cohorte("doctor", "--quick")


@pytest.mark.slow
def test_a_live_redo_or_revert_strands_no_dependant(site):
    site.configure(fix_cycles=0)
    site.feature("f")
    site.feature("g", {"a": HELD, "b": {"requires": ["a"]}}, requires=["f"])
    site.up()
    site.agent("worker.g.a")
    assert "cancel it first" in site.json("fleet", "revert", "f", code=3)["message"]
    site.json("fleet", "redo", "f", "--note", "The fixer will change nothing")
    site.await_event("feature.blocked")
    site.open()
    site.wait(code=1)
    assert site.merged() == ["f/a", "g/a", "g/b"]


@pytest.mark.slow
@pytest.mark.parametrize("history", ["merge", "linear", "squash"])
def test_reverting_a_stacked_branch_leaves_what_it_requires(site, history):
    site.configure(land="branch", history=history)
    site.feature("f")
    site.feature("g", requires=["f"])
    site.run()
    site.git("merge", "-q", "cohorte/g")
    site.json("fleet", "revert", "g", "--foreground")
    site.git("merge", "-q", "cohorte/g")
    assert (site.files(), site.merged()) == ({"README", "f-a.txt"}, ["f/a", "g/a"])
    assert site.run()["left_out"] == {"f": "landed", "g": "reverted"}


@pytest.mark.slow
def test_cancelling_again_and_again_loses_and_doubles_nothing(site):
    site.configure(agents=1)
    tasks = {"a": {}, "b": {"requires": ["a"]}, "c": {"requires": ["b"], "script": HELD}}
    site.feature("f", tasks)
    site.feature("hog", {"a": HELD})
    site.up()
    site.agent("worker.f.c")
    site.cohorte("fleet", "pause")
    site.feature("f", tasks | {"b": {"requires": ["a"], "do": "Otherwise"}})
    for command in ("update", "cancel", "retry", "cancel", "retry"):
        site.json("fleet", command, "f")
    site.open()
    site.cohorte("fleet", "resume")
    site.wait()
    assert site.merged() == ["f/a", "f/b", "f/c", "hog/a"]
    assert (site.starts()["worker.f.a"], site.show("f-b.txt")) == (1, "worker.f.b")


@pytest.mark.slow
def test_mending_by_hand_lands_no_marker_and_no_task_that_was_left_undone(site):
    site.configure(retries=0, fix_cycles=0)
    site.feature("f", {"a": "exit 1", "b": "exit 1"})
    site.run(code=1)
    Path(site.json("fleet", "open", "f")["path"], "f-a.txt").write_text("by hand\n")
    site.script("worker.f.b", "work")
    site.json("fleet", "retry", "--foreground")
    assert (site.starts()["worker.f.a"], site.starts()["worker.f.b"]) == (1, 2)
    site.commit({"f-a.txt": "changed since\n"})
    site.json("fleet", "revert", "f", "--foreground", code=1)
    opened = site.json("fleet", "open", "f")
    assert opened["conflicts"] == ["f-a.txt"]


def test_git_revert_of_a_linear_landings_last_commit_leaves_the_others_done(site):
    site.configure(history="linear")
    site.feature("f", {"a": {}, "b": {"requires": ["a"]}})
    site.run()
    site.git("revert", "--no-edit", "HEAD")
    site.run("f")
    assert site.starts() == {"worker.f.a": 1, "worker.f.b": 2}
