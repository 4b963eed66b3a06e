"""What a person is told, and what their answers reach, when they change things during and after a run."""

import pytest

from cohorte.ports.git import history
from cohorte.ports.git.process import Git

from .support.site import until
from .test_needs import do, only_need


def needs(site):
    return {each["feature"]: each for each in site.json("view", "board")["needs"]}


@pytest.mark.slow
def test_a_card_ends_the_wait_of_its_own_feature_only(site):
    site.feature("dirty", {"a": {"touches": ["README"], "script": "echo theirs >README"}})
    site.write("README", "precious\n")
    for name in "fg":
        site.feature(name, {"a": "wait_at go; work"})
    site.up()
    for name in "fg":
        site.feature(name, {"a": {}, "b": {}})
    site.open()
    site.wait(code=4)
    (resume,) = (each for each in site.json("view", "board")["actions"] if each["id"] == "resume")
    assert "lands f, g as planned" in resume["confirm"]

    do(site, needs(site)["dirty"], "Try again")
    site.wait(code=4)
    assert site.merged() == []
    do(site, needs(site)["f"], "Land as it was planned")
    site.wait(code=4)
    assert site.merged() == ["f/a"]
    assert "`cohorte fleet resume g`" in needs(site)["g"]["summary"]
    assert site.json("fleet", "resume", "nothing", code=3)["code"] == "NOT_FOUND"


def test_one_rebase_is_one_need_however_many_features_it_holds(site):
    for name in "fg":
        site.feature(name, {"a": "wait_at go; work"})
    site.commit({"mine": "text"})
    site.up()
    site.git("-c", "sequence.editor=sed -i 1s/pick/edit/", "rebase", "-qi", "HEAD~1")
    site.open()
    site.wait(code=4)
    need = only_need(site)
    assert need["title"] == "2 features wait for your checkout"
    assert "A rebase of main" in need["summary"] and "f, g" in need["summary"]
    site.git("rebase", "--continue")
    until(lambda: len(site.merged()) == 2, "both landings")


@pytest.mark.slow
def test_a_change_to_a_live_run_says_what_it_did_and_what_it_cannot_do(site):
    site.feature("f", {"a": "wait_at never"})
    site.up()
    site.feature("g", {"a": "wait_at never"})
    assert "cohorte fleet add" in site.json("fleet", "up", code=3)["remediation"]
    said = site.cohorte("fleet", "add", "g")
    assert "Added g to the run." in said and "cohorte.toml" not in said

    site.configure(agents=7)
    said = site.cohorte("fleet", "update", "g")
    assert "g now follows specs/g.toml." in said
    assert "cohorte.toml was saved after the run began" in said

    (site.repo / "specs/g.toml").unlink()
    error = site.json("fleet", "update", "g", code=3)
    assert "specs/g.toml is gone" in error["message"] and "fleet cancel g" in error["remediation"]


@pytest.mark.slow
@pytest.mark.parametrize("is_redone", [False, True])
def test_a_feature_whose_merge_a_rebase_dropped_is_redone_and_reverted_whole(site, is_redone):
    site.git("branch", "upstream")
    site.configure(checks={"fixed": ["sh", "-c", "! test -e f-a.txt || grep -q fixed f-a.txt"]})
    site.feature("f", {"a": "wait_at go; work", "b": {}})
    site.feature("g")
    site.script("fixer.f", "echo fixed >>f-a.txt")
    site.up()
    site.await_event("feature.landed")
    site.open()
    site.wait()
    site.git("rebase", "--force-rebase", "upstream")
    assert site.show("f-a.txt").count("fixed") == 1, "the rebase keeps what the fixer did"
    if is_redone:
        site.json("fleet", "redo", "f", "--note", "Once more", "--foreground")
        assert site.show("f-a.txt").count("fixed") == 2

    site.json("fleet", "revert", "f", "--foreground")
    assert sorted(site.files()) == ["README", "g-a.txt"]
    assert site.run()["left_out"] == {"f": "reverted", "g": "landed"}
    assert "was reverted" in site.json("fleet", "revert", "f", code=3)["message"]


@pytest.mark.slow
def test_a_revert_is_approved_as_one_and_collected_logs_are_said_to_be_gone(site):
    site.feature("f")
    site.run()
    site.cohorte("fleet", "gc", "--older-than", "0")
    assert "has removed this run's logs" in site.cohorte("fleet", "logs")

    site.configure(approve=["land"])
    site.json("fleet", "revert", "f", "--foreground", code=4)
    need = only_need(site)
    assert need["title"] == "Approve landing the revert of f"
    assert need["summary"].startswith("Its revert has passed")


@pytest.mark.slow
def test_a_feature_whose_fixer_fails_is_blocked_with_what_was_to_be_fixed(site):
    site.configure(checks={"pulse": ["sh", "-c", "! test -e f-a.txt"]}, fix_cycles=1)
    site.feature("f")
    site.script("fixer.f", "true")
    (feature,) = site.run(code=1)["features"]
    assert feature["reason"].startswith("The check `pulse` exited with code 1, and its fixer failed. Nothing was")


def test_a_revert_speaks_only_of_the_work_before_it(site):
    def commit(trailers):
        site.git("commit", "-q", "--allow-empty", "-m", f"Work\n\n{trailers}")
        return site.git("rev-parse", "HEAD")

    def revert(*commits):
        commit("".join(f"This reverts commit {each}.\n" for each in commits) + "\nCohorte-Revert: f")

    def reverted():
        return history.landed(Git(["-C", str(site.repo)]), "HEAD").reverted

    part = commit("Cohorte-Task: f/a\nCohorte-Part: f old")
    revert(commit("Cohorte-Task: f/b\nCohorte-Feature: f old"), part)
    assert reverted() == {"f": "old"}
    rebased = commit("Cohorte-Task: f/a")  # all that a rebase leaves of the next landing
    landed_again = reverted()
    revert(rebased)
    assert (landed_again, reverted()) == ({}, {"f": ""})
