"""A Codify project's habits: a bare `fleet up`, drivers' arguments, other branches, renamed features, `config init`."""

import itertools
import json
import os
import re
import tomllib
from types import SimpleNamespace

import pytest

from cohorte.domain.errors import Refusal, UsageError
from cohorte.frontends.cli import index_progress
from cohorte.ports.formats.config import read_ungated
from cohorte.ports.formats.config_model import Config
from cohorte.ports.formats.plans.kvx_arguments import read_arguments
from cohorte.workflows import preflight
from cohorte.workflows.context import Context
from cohorte.workflows.kvx_settings import Underlay
from cohorte.workflows.operations import OPERATIONS

from .support.console import call
from .support.hands import KVX
from .support.site import kill, until

WORKFLOW = """[meta]
active_feature = "demo"
[hierarchy]
test_gate = "true"
[agents]
driver = "custom"
cmd = "true"
"""


@pytest.fixture
def codify(hands):
    (hands.site.repo / "cohorte.toml").unlink()
    hands.site.commit({"spec/workflow.kvx": WORKFLOW, "spec/demo/spec.kvx": KVX})
    return hands


@pytest.mark.slow
def test_a_bare_fleet_up_runs_the_active_kvx_feature(codify):
    def planned(flags=""):
        codify(f"fleet up --dry-run {flags}")
        return set(re.findall(r"\b(demo|later|own)/\w", codify.shown.replace("spec/", "spec_")))

    site = codify.site
    site.commit({"spec/later/spec.kvx": KVX.replace("demo", "later")})
    assert (planned(), planned("--all")) == ({"demo"}, {"demo", "later"})
    site.write("specs/example.toml", 'title = "E"\ndraft = true\n[tasks.a]\ntitle = "A"\n')
    site.write("spec/workflow.kvx", WORKFLOW.replace('"demo"', '""'))
    assert planned() == {"demo", "later"}
    site.feature("own", {"a": {}})
    assert planned() == planned("--all") == {"own"}


@pytest.mark.parametrize(
    ("driver", "line", "settings", "unused"),
    [
        ("claude", "--model opus --effort=high --verbose", {"model": "opus", "effort": "high"}, ["--verbose"]),
        ("claude", "--model --dangerously-skip-permissions", {}, ["--model", "--dangerously-skip-permissions"]),
        ("codex", """-mo3 -c 'model_reasoning_effort="low"'""", {"model": "o3", "effort": "low"}, []),
        ("codex", "--config=model=o3 -c key=hush --token hush", {"model": "o3"}, ["-c key", "--token"]),
        ("custom", "--model opus", {}, ["--model"]),
        ("claude", "--model 'opus", {}, ["a quote is left open"]),
        ("claude", "", {}, []),
    ],
)
def test_a_drivers_arguments_are_read_for_their_meaning(driver, line, settings, unused):
    assert read_arguments(driver, line) == (settings, unused)


def test_a_drivers_arguments_lie_under_the_config(codify):
    site = codify.site
    lines = 'claude_args = "--model opus --effort high --add-dir /"\ncodex_args = "-m o3"\n'
    site.write("spec/workflow.kvx", f'{WORKFLOW}{lines}[role.feature]\ndriver = "claude"\nargs = "--model haiku"\n')
    site.write("cohorte.toml", '[agents.codex]\nmodel = "mine"\n')
    under = Underlay(preflight.checked_git(site.project), site.repo, site.repo / "spec/workflow.kvx")
    claude, codex = (under.config.roster()[name] for name in ("claude", "codex"))
    assert (claude.model, claude.effort, claude.read, codex.model) == ("opus", "high", (), "mine")
    assert under.config.roles.manager.model == "haiku"
    overridden, unused = under.warnings(1)
    assert "agents.codex_args" in overridden and "agents.claude_args (--add-dir)" in unused


@pytest.mark.slow
def test_spec_check_judges_other_branches_and_leaves_no_copy(codify):
    def faults(flags):
        return [(each["code"], each["branch"]) for each in codify(f"spec check {flags}")["findings"] if each["line"]]

    site, usual = codify.site, faults("")
    codify("code index")
    site.git("switch", "-qc", "false-claim")
    site.commit({"spec/demo/spec.kvx": KVX.replace('"pending"   #', '"done" #')})
    site.git("switch", "-q", "main")
    site.git("worktree", "add", "-qb", "busy", str(site.folder / "busy"))
    (site.folder / "busy/spec/demo/spec.kvx").write_text(KVX.replace('requires = ["1"]', 'requires = ["9"]'))
    assert faults("--branch main") == usual and codify("spec check --branch main")["passed"]
    assert ("no-evidence", None) in faults("--branch false-claim")
    found = codify("spec check --all-branches")
    assert {each["branch"] for each in found["findings"] if each["severity"] == "error"} == {"false-claim", "busy"}
    assert (found["passed"], found["errors"], found["notes"]) == (False, 2, [])
    assert "[no-evidence] @false-claim" in codify.shown
    assert len(site.git("worktree", "list").splitlines()) == 2
    with pytest.raises(Refusal, match="no branch `bussy`"):
        codify("spec check --branch bussy")
    with pytest.raises(UsageError):
        codify("spec check --branch busy --all-branches")


@pytest.mark.slow
def test_the_copy_of_a_killed_spec_check_goes_at_the_next_and_a_live_one_stays(codify):
    site = codify.site
    site.git("branch", "other")
    site.wrap_git(f'[[ "$*" == *"worktree remove"* ]] && touch "$SITE/held" && {site.gate("never")} && exit')
    first = site.start("spec", "check", "--branch", "other")
    until((site.folder / "held").exists)
    (copy,) = site.folder.glob("tmp/cohorte-check-*")
    codify("spec check --branch other")
    assert str(copy) in site.git("worktree", "list")
    kill(first.pid)
    first.communicate()
    codify("spec check --branch other")
    assert len(site.git("worktree", "list").splitlines()) == 1
    assert not copy.exists()


@pytest.mark.slow
def test_guard_judges_a_branch_by_the_tasks_that_it_is_for(codify):
    def strays(flags):
        return [each["path"] for each in codify(f"task guard {flags}")["findings"]]

    site = codify.site
    site.git("switch", "-qc", "tagged")
    site.commit({"three.txt": "3", "stray.txt": "!"})
    site.git("commit", "--amend", "-qm", "Third [spec:demo/2]")
    site.git("switch", "-q", "main")
    site.commit({"later.txt": "on the base"})
    begun = site.git("branch", "--show-current", cwd=codify.begin("demo/1", {"one.txt": "1", "loose.txt": "!"}))
    assert (strays("--branch tagged"), strays(f"--branch {begun}")) == (["stray.txt"], ["loose.txt"])
    assert strays("--branch tagged --task demo/1") == ["stray.txt", "three.txt"]
    found = codify("task guard --all-branches --strict")
    assert sorted(each["text"].rpartition("@")[2] for each in found["findings"]) == sorted(["tagged", begun])
    assert found["own_exit_code"] == 1
    with pytest.raises(UsageError):
        codify("task guard one.txt --branch tagged")


@pytest.mark.slow
def test_former_tags_count_in_drift_docs_and_briefings(codify):
    def seen(former):
        done = KVX.replace('"pending"   #', f'"done"\nevidence_task = "{former}" #')
        site.commit({"spec/demo/spec.kvx": f'{done}[documentation]\nmode = "manual"\n'})
        found = codify("docs plan")["required"], codify("task open demo/3")["code"]["produced"]
        return ["greet" in json.dumps(each) for each in found]

    site = codify.site
    site.git("rm", "-rq", "spec/demo")
    site.git("commit", "-qm", "No plan")
    site.commit({"one.txt": "1", "hello.py": "def greet():\n    pass\n"})
    site.git("commit", "--amend", "-qm", "One [spec:old/7]")
    assert seen("old/8") == [False, False]
    assert "hello.py" not in json.dumps(codify("drift check demo/1"))
    assert seen("old/7") == [True, True]
    assert "hello.py" in json.dumps(codify("drift check demo/1"))


def test_config_init_spells_out_defaults_and_sets_none(codify):
    site = codify.site
    codify("config init")
    text = (site.repo / "cohorte.toml").read_text()
    assert "reviewers and fixers included.\n# agents = 4\n" in text
    assert {each["origin"] for each in codify("config show")["settings"] if each["key"] != "version"} == {"default"}
    live = tomllib.loads(re.sub(r"(?m)^# (?=\S+ = )", "", text))
    assert len(live["fleet"]) > 10
    assert Config.model_validate(live) == Config.model_validate({})
    assert codify("config check")["problems"] == []
    assert "cohorte.toml" in [each.what for each in call(site, "uninstall", dry_run=True).remove]
    codify("config set fleet.agents 7")
    with pytest.raises(Refusal, match="already"):
        codify("config init")
    codify("config init --local")
    assert read_ungated(site.repo).fleet.agents == 7


def test_the_last_events_are_those_of_the_whole_log(codify):
    def seqs(**given):
        request, function = OPERATIONS["events"].load()
        function(Context(str(codify.site.repo), emit=(pages := []).append), request(**given))
        return [event.seq for page in pages for event in page]

    for _ in range(3):
        codify("task claim demo/1")
        codify("task release demo/1")
    kind = codify.events("")[0]["kind"]
    for given in ({}, {"kind": kind}, {"since": 4}, {"since": 2**70}, {"follow": True, "for_": 0}):
        every = seqs(**given)
        assert [seqs(limit=count, **given) for count in (0, 2, 2**70)] == [[], every[-2:], every]
    assert len(seqs()) > len(seqs(kind=kind)) > 2


def test_indexing_draws_one_line_and_clears_it(inside, monkeypatch, capsys):
    inside.commit({f"m{number}.py": f"def f{number}(): ...\n" for number in range(3)})
    monkeypatch.setattr(index_progress, "time", SimpleNamespace(monotonic=itertools.count(1).__next__))
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((80, 24)))
    context, (request, function) = Context(str(inside.repo)), OPERATIONS["code index"].load()
    context.on_indexing = index_progress.Line().show
    function(context, request())
    assert re.fullmatch(r"(\rIndexing: \d/\d files, \d+ workers?, [\d.]+s\x1b\[K)+\r\x1b\[K", capsys.readouterr().err)
