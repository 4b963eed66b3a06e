"""kvx: its syntax, its plans and workflow.kvx."""

import random
from dataclasses import replace

import pytest

from cohorte.domain import limits
from cohorte.domain.errors import Refusal
from cohorte.domain.outline import Status
from cohorte.ports.formats.plans import kvx
from cohorte.ports.formats.plans.kvx_syntax import add_section, parse, set_value
from cohorte.ports.formats.plans.kvx_workflow import Role, Workflow, read_workflow

from .support.data_plans import as_saved, read, said, tasks_of, unread_lines

NAME = "spec/greet/spec.kvx"
PLAN = """\
[meta]
intro = "Greets with ${TOKEN}."
[req.2]
ac_1 = "It greets."
ac_2 = "By name."
ac_10 = "Politely."
[design]
overview = "One function."
[tasks]
heading = "Implementation Plan: Greeting"
[task.1]
title = "Core"
status = "pending"
[task.1.1]
title = "Parse # and, commas"  # a comment
status = "pending"
status = "done"
wave = 0
do_10 = "last"
do_2 = "first, with ${TOKEN}"
reqs = ["2.2-2.10"]
[task.1.2]
title = "Print"
status = "superseded"
wave = 1
requires = ["1"]
[task.2]
title = "Check"
wave = 2
requires = ["1", "9"]
touches = ["./src/*.ts", "../out"]
symbols = ["check"]
verify_cmd = "test "$HOME" = ${TOKEN} && echo \\d"
reqs = ["2", "7.1"]
"""


def test_a_plan(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    reading = read(tmp_path, NAME, PLAN)
    (feature,), (first, second, third) = reading.features, tasks_of(reading).values()
    assert (reading.format, feature.id, feature.title) == ("kvx", "greet", "Greeting")
    assert "One function." in feature.goal
    assert "s3cret" not in repr(reading)
    assert (first.title, first.group, first.line) == ("Parse # and, commas", "Core", 14)
    assert first.do == "- first, with ${TOKEN}\n- last"
    assert [task.status for task in feature.tasks] == [Status.DONE, Status.SHELVED, Status.PENDING]
    assert (first.criteria, third.criteria) == (("2.2", "2.10"), ("2.1", "2.2", "2.10"))
    assert (second.requires, third.requires) == ((), ("1.1", "1.2", "9"))
    assert first.priority > second.priority > third.priority
    assert (first.touches, third.touches, third.kept) == (None, ("src/*.ts",), {"symbols": ("check",)})
    assert third.verify == ("sh", "-c", 'test "$HOME" = ${TOKEN} && echo \\d')
    assert [remark.line for remark in reading.remarks] == [31, 34]


@pytest.mark.parametrize(
    "line", ["just words", '= "x"', 'do_1 = "open', 'requires = ["1",', "title = \u201cx\u201d", "<<<<<<< HEAD"]
)
def test_a_line_that_parses_as_nothing_is_reported(tmp_path, line):
    reading = read(tmp_path, NAME, f'[task.1]\ntitle = "One"\n{line}\nwave = 0\n')
    assert unread_lines(reading) == [3]
    assert tasks_of(reading)["1"].title == "One"


@pytest.mark.parametrize("header", ["[task.2", "[task 2]", "[task..2]", "[tasks.2]", "[[task]]"])
def test_a_task_with_a_wrong_header_is_reported_and_spoils_no_other(tmp_path, header):
    reading = read(tmp_path, NAME, f'[task.1]\ntitle = "One"\nwave = 0\n{header}\ntitle = "Two"\nwave = 1\n')
    assert unread_lines(reading) == [4]
    assert [(task.title, task.wave) for task in tasks_of(reading).values()] == [("One", 0)]


def test_a_task_that_stands_twice_or_has_no_wave_is_remarked(tmp_path):
    reading = read(tmp_path, NAME, '[task.1]\nwave = 0\n[task.1]\ntitle = "Again"\n[task.2]\ntitle = "Forgotten"\n')
    assert unread_lines(reading) == [3]
    assert "5: [task.2] has no `wave`" in said(reading)


def test_an_author_s_own_prose_reaches_the_agent(tmp_path):
    text = '[decision]\nstore = "Use SQLite."\n[tasks]\nnotes_include = "n.md"\n[task.1]\nnote = "Mind the gap."\n'
    (tmp_path / "n.md").touch()
    (feature,) = read(
        tmp_path, "a.kvx", text + '[task.1.1]\nwave = 0\nown_scope = "Only this."\nowner = "api"'
    ).features
    assert (feature.id, feature.goal, feature.companions) == ("a", "Design:\nDecisions:\nUse SQLite.", ("n.md",))
    assert feature.tasks[0].do == "Own scope: Only this.\nNote: Mind the gap."
    assert feature.tasks[0].kept == {"owner": ("api",)}


def test_a_design_includes_only_files_of_the_repository(tmp_path):
    for name in ("repo/.git/config", "repo/docs/api.md", "repo/spec/greet/body.md", "secret.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "repo/spec/greet/link.md").symlink_to(tmp_path / "secret.md")
    barred = ["../../../secret.md", "link.md", str(tmp_path / "secret.md"), "../../.git/config", "missing.md"]
    text = set_value("", "design", "include", ["body.md", "../../docs/api.md", *barred])
    reading = read(tmp_path / "repo", NAME, text)
    assert reading.features[0].companions == ("body.md", "../../docs/api.md")
    assert len(reading.remarks) == len(barred)


def _written(rng, tasks):
    """With a {} for each status."""
    lines = ["# status = pending", "[documentation]", 'status = "pending"']
    for name, (title, wave, requires) in tasks.items():
        quote = rng.choice(('"', '"', "'", ""))
        pairs = [("title", f'"{title}"'), ("wave", wave), ("status", f"{quote}{{}}{quote}")]
        pairs.append(("requires", "[" + rng.choice((",", " , ")).join(f'"{each}"' for each in requires) + "]"))
        rng.shuffle(pairs)
        lines += [""] * rng.randrange(2) + [rng.choice(("[task.%s]", "  [ Task.%s ] # note")) % name]
        for key, value in pairs:
            equals, comment = rng.choice(("=", " = ", "\t=\t")), rng.choice(("", " ", ' # status = "x"'))
            lines.append(rng.choice(("", "\t")) + f"{rng.choice((key, key.upper()))}{equals}{value}{comment}")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(40))
def test_any_plan_reads_back_and_a_mark_changes_only_its_word(tmp_path, seed):
    rng, tasks = random.Random(seed), {}
    for number in range(rng.randint(1, 9)):
        title = rng.choice(("Plain", "a # b", "x = [1, 2]", "caf\xe9 \U0001f600", "back\\", 'a "quoted" word'))
        requires = tuple(rng.sample(list(tasks), rng.randint(0, len(tasks))))
        tasks[f"{number // 3}.{number}"] = (title, rng.randrange(4), requires)
    template, encoding = as_saved(rng, _written(rng, tasks))
    before, after = ({name: rng.choice(list(Status)[:4]) for name in tasks} for _ in range(2))
    reading = read(tmp_path, NAME, raw := template.format(*before.values()), encoding)
    assert {t.id: (t.title, t.wave, t.requires) for t in tasks_of(reading).values()} == tasks
    assert ({name: task.status for name, task in tasks_of(reading).items()}, reading.remarks) == (before, ())
    marked = kvx.mark(raw, "", after | {"absent": Status.DONE})
    assert marked == template.format(*after.values())
    again = tasks_of(read(tmp_path, NAME, marked, encoding))
    assert again == {name: replace(task, status=after[name]) for name, task in tasks_of(reading).items()}


def test_a_mark_adds_a_missing_status_and_leaves_headings_and_synonyms():
    raw = "[task.1]\r\n[task.1.1]\r\nwave = 0 # first\r\n\r\n[task.1.2]\r\nwave = 0\r\nstatus = Completed"
    marked = kvx.mark(raw, "", dict.fromkeys(("1", "1.1", "1.2"), Status.DONE))
    assert marked == raw.replace("# first", '# first\r\nstatus = "done"')
    assert kvx.mark(raw, "", {"1.2": Status.SHELVED}) == raw


def test_edits_keep_every_other_byte():
    raw = "\ufeff[a]\r\nx = 1\r\nx =  2  # kept\r\n\r\n# about b\r\n[b]"
    assert set_value(raw, "a", "x", ["p", "q"]) == raw.replace("2", '["p", "q"]')
    assert set_value(raw, "b", "on", True) == f"{raw}\r\non = true"
    added = add_section(raw, "task.3", {"title": "T", "wave": 1})
    assert added == f'{raw}\r\n\r\n[task.3]\r\ntitle = "T"\r\nwave  = 1\r\n'
    assert parse(added).section("task.3").line == 8
    with pytest.raises(Refusal, match="already, on line 6"):
        add_section(raw, "b", {})


@pytest.mark.parametrize("value", ["two\nlines", 'one " quote', 'a "#" b', ['in "a" list'], "\x1b[31m"])
def test_a_value_that_kvx_cannot_hold_is_refused(value):
    with pytest.raises(Refusal, match="cannot hold this `title`"):
        set_value("[a]\n", "a", "title", value)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (lambda: "".join(f"[task.{n}]\nwave=0\n" for n in range(limits.TASKS + 1)), "more than 20,000 tasks"),
        (lambda: "[task" + ".1" * 100_000 + "]\nwave = 0", "nests deeper"),
        (lambda: "".join(f"[task.1.{n}]\nwave=0\n[task.2.{n}]\nwave=0\nrequires=1\n" for n in range(1001)), "depend"),
        (lambda: "x\n" * 1_000_000, "are not kvx"),
        (lambda: '[meta]\nactive_feature = "greet"', "settings, and no tasks"),
    ],
)
def test_a_file_past_a_limit_or_of_another_kind_is_refused(tmp_path, text, problem):
    with pytest.raises(Refusal, match=problem):
        read(tmp_path, NAME, text())


def _workflow(tmp_path, text):
    (tmp_path / "workflow.kvx").write_text(text)
    return read_workflow(tmp_path / "workflow.kvx", "workflow.kvx")


def test_a_workflow(tmp_path):
    workflow = _workflow(
        tmp_path,
        '[meta]\nactive_feature = "greet"\n[mode]\nname = Prod\n[hard_rules]\nhonest = "Fake nothing."\n'
        '[hierarchy]\nmain = "trunk"\ntest_gate = "make test"\nlint_gate = ""\npr = "auto"\n'
        '[role.worker]\ndriver = "Codex"\nwall = "3h"\nstall = 90\nretries = 0\nspend = "$2.50"\napprove = ["land"]\n'
        '[role.manager]\nbranch = "f/{feature}"\n[agents]\nmax = 3\ncmd = "run ${TASK}"\n[adapters]\nclaude = "C.md"',
    )
    assert (workflow.active_feature, workflow.mode, workflow.main) == ("greet", "prod", "trunk")
    assert workflow.gates == {"test": ("sh", "-c", "make test")}
    assert workflow.roles == {
        "worker": Role("codex", wall=10_800, stall=90, retries=0, spend=2.5, approve=("land",)),
        "feature": Role(branch="f/{feature}"),
    }
    assert (workflow.agents.max, workflow.agents.cmd, workflow.adapters) == (3, "run ${TASK}", {"claude": "C.md"})
    assert workflow.guidance == {"hard_rules": {"honest": "Fake nothing."}}
    assert (workflow.kept, workflow.opens_pulls, workflow.merges_pulls) == ({}, True, False)
    assert _workflow(tmp_path, '[mode]\nname = "unheard-of"') == Workflow()


@pytest.mark.parametrize("line", ['wall = "soon"', "retries = -1", "spend = lots", 'model = "--help"', "no equals"])
def test_a_wrong_setting_is_refused_with_its_line(tmp_path, line):
    with pytest.raises(Refusal, match=r"workflow\.kvx: line 2: "):
        _workflow(tmp_path, f"[role.worker]\n{line}")
