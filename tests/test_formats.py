import itertools
import random

import pytest

from cohorte.domain import codec, limits
from cohorte.domain.errors import Refusal, Unsupported
from cohorte.domain.plan import Feature
from cohorte.domain.reports import InvalidReport
from cohorte.ports.formats.config import read_config
from cohorte.ports.formats.config_model import Config
from cohorte.ports.formats.reports import read_verdict, read_work_report
from cohorte.ports.formats.spec import read_spec
from cohorte.ports.formats.templates import read_templates
from cohorte.ports.local.secrets import Redactor

SPEC = '''\
title = "Grüße 你好"
goal = """
Callers can
greet someone."""

[criteria]
hello = "greet('Ada') returns 'Hello, Ada'"

[tasks.core]
title = "Add greet()"
touches = ["greet.py", "tests/**"]
verify = ["python", "-m", "unittest"]
criteria = ["hello"]

[tasks.docs]
title = "Document it"
requires = ["core"]
'''
CONFIG = '[fleet]\nagents = 2\nstall = "1h30m"\n\n[checks]\ntest = "make \'the test\'"\n'
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.fixture
def spec(tmp_path):
    def read(content):
        (tmp_path / "f.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_spec(tmp_path / "f.toml", "specs/f.toml").feature

    return read


@pytest.fixture
def config(tmp_path):
    def read(content, local=None):
        (tmp_path / "cohorte.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        if local:
            (tmp_path / "cohorte.local.toml").write_text(local)
        return read_config(tmp_path)

    return read


def said(caught):
    return f"{caught.value.message} {caught.value.remediation}"


@pytest.mark.parametrize("way", SAVED)
def test_files_read_the_same_however_they_were_saved(spec, config, way):
    assert spec(SAVED[way](SPEC)) == spec(SPEC)
    assert config(SAVED[way](CONFIG)) == config(CONFIG)


def test_a_feature_survives_storage(spec):
    assert codec.loads(Feature, codec.dumps(spec(SPEC))) == spec(SPEC)


def test_the_hash_covers_what_is_asked_for_and_not_the_layout(spec):
    head, core, docs = SPEC.split("[tasks.")
    core = core.replace('["greet.py", "tests/**"]', "[\n 'tests/**', './greet.py',\n]")
    core = core.replace('["python", "-m", "unittest"]', '"python -m unittest"')
    assert spec(f"# note\ndraft = false\n{head}[tasks.{docs}\n[tasks.{core}").digest == spec(SPEC).digest
    assert spec(SPEC.replace("greet.py", "wave.py")).digest != spec(SPEC).digest


def test_the_hash_is_the_same_in_every_version(spec):
    assert spec(SPEC).digest == "5868ec223ce3f540"


TASK = 'title = "f"\n[tasks.a]\ntitle = "a"\n'


@pytest.mark.parametrize(
    ("content", "culprit"),
    [
        ("", "`title` is missing"),
        ('title = "f"\n', "no task"),
        ('title = "f\n', "line 1"),
        ("title = \u201cf\u201d\n", "curly quotes"),
        ('Title = "f"\n', "Did you mean `title`"),
        ('title = " "\n', "must not be empty"),
        ('title = "caf\xe9"\n'.encode("latin-1"), "line 1 is not valid UTF-8"),
        ('title = "f"\n[tasks.a]\n', "`title` is missing in [tasks.a]"),
        ('title = "f"\n[[tasks]]\ntitle = "a"\n', "`tasks` must be a table"),
        ('title = "f"\n[tasks."a b"]\ntitle = "a"\n', "`a b` cannot be the name"),
        ('title = "f"\n[tasks."a.lock"]\ntitle = "a"\n', "`a.lock` cannot be the name"),
        (TASK + 'tuoches = ["x"]', "Did you mean `touches`"),
        (TASK + 'touches = "x"', "must be a list"),
        (TASK + "touches = []", "is empty"),
        (TASK + 'touches = ["../outside"]', "`../outside`, which is outside the repository"),
        (TASK + 'requires = ["ghost"]', "unknown task `ghost`"),
        (TASK + 'requires = ["a"]', "cycle: a -> a"),
        (TASK + 'criteria = ["hello"]', "unknown criterion `hello`"),
        (TASK + 'verify = "make && make test"', "no shell runs"),
        (TASK + 'verify = "echo \'open"', "cannot be split"),
        (TASK + 'verify = "make\xa0test"', "no-break"),
        (TASK + "verify = []", "must name a program"),
        pytest.param("x = " + "[" * 100_000, "nests deeper", id="deep list"),
        pytest.param("a." * 100_000 + "a = 1", "nests deeper", id="deep key"),
        pytest.param("x = " + "9" * 10_000, "invalid TOML", id="long number"),
        pytest.param(b"#" * (limits.FILE_BYTES + 1), "over the limit of 8 MiB", id="large"),
    ],
)
def test_a_bad_spec_is_refused_by_file_and_culprit(spec, content, culprit):
    with pytest.raises(Refusal) as caught:
        spec(content)
    assert said(caught).startswith("specs/f.toml: ")
    assert culprit in said(caught)


@pytest.mark.parametrize(
    ("content", "culprit"),
    [
        ("[fleet]\n", "no [checks] table"),
        ("[check]\n", "Did you mean `checks`"),
        ("[checks]\n[fleet]\nagents = 0", "`agents` in [fleet] must be greater"),
        ('[checks]\n[fleet]\nagents = "4"', "whole number"),
        ("[checks]\n[fleet]\nstall = 10", "duration"),
        ('[checks]\n[fleet]\nwall = "soon"', "duration"),
        ('[checks]\n[fleet]\nland = "Base"', "'base', 'branch' or 'pr'"),
        ("[checks]\n[agents.mine]\n", "`command` is missing in [agents.mine]"),
        ('[checks]\n[agents.mine]\ncomand = ["x"]', "Did you mean `command`"),
    ],
)
def test_a_bad_config_is_refused_by_file_and_culprit(config, content, culprit):
    with pytest.raises(Refusal) as caught:
        config(content)
    assert said(caught).startswith("cohorte.toml: ")
    assert culprit in said(caught)


def test_a_newer_format_is_refused_and_never_ignored(config):
    with pytest.raises(Unsupported):
        config("version = 2\n[novelty]")


def test_the_local_config_lies_over_the_shared_one(config):
    read = config(CONFIG, local='[fleet]\nagents = 9\n[checks]\nlint = ["ruff"]')
    assert (read.fleet.agents, read.fleet.stall) == (9, 5400)
    assert {name: check.argv for name, check in read.checks.items()} == {"test": ["make", "the test"], "lint": ["ruff"]}
    with pytest.raises(Refusal, match=r"^cohorte\.local\.toml: unknown key `agent`"):
        config(CONFIG, local="[fleet]\nagent = 9")


def test_the_local_config_can_add_to_a_bare_command(config):
    check = config(CONFIG, local='[checks.test]\ntimeout = "1m"').checks["test"]
    assert (check.argv, check.timeout) == (["make", "the test"], 60)
    with pytest.raises(Refusal, match=r"^cohorte\.local\.toml: `argv` is missing in \[checks\.tset\]"):
        config(CONFIG, local='[checks.tset]\ntimeout = "1m"')


@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_file_is_read_or_refused(spec, config, seed):
    dice, outcomes = random.Random(seed), set()
    pieces = [b"", b"[", b"]", b'"', b"=", b".", b"\n", b"\0", b"\xff", b"1", b"{}", b"[]", b"true", b"x.y"]
    for read, clean in ((spec, SPEC), (config, CONFIG)):
        for _ in range(100):
            data = bytearray(clean.encode())
            start = dice.randrange(len(data))
            data[start : start + dice.randrange(12)] = dice.choice(pieces)
            try:
                outcomes.add(bool(read(bytes(data))))
            except Refusal as refusal:
                outcomes.add(not refusal.remediation)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("text", "approves"),
    [
        ('{"verdict": "approve"}', True),
        ('```json\n{"verdict": "approve"}\n```\n', True),
        ('{"verdict": " Approve", "findings": null, "summary": "fine"}', True),
        ('{"verdict": "approve", "findings": [{"severity": "low", "message": "m"}]}', True),
        ('{"verdict": "approve", "findings": [{"severity": "critical", "message": "m"}]}', False),
        ('{"verdict": "changes", "findings": []}', False),
    ],
)
def test_verdicts(text, approves):
    assert read_verdict(text).approves is approves


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "approve",
        '"approve"',
        "{}",
        '{"verdict": "lgtm"}',
        '{"verdict": "approve", "findings": [{}]}',
        "[" * 9999,
    ],
    ids=lambda text: str(text)[:30],
)
def test_what_is_not_a_verdict(text):
    with pytest.raises(InvalidReport):
        read_verdict(text)


def test_a_worker_cannot_ask_for_a_path_outside():
    assert read_work_report('{"also_touches": {"./a/": "why"}}').also_touches == {"a": "why"}
    with pytest.raises(InvalidReport, match="outside the repository"):
        read_work_report('{"also_touches": {"../a": "why"}}')


@pytest.mark.parametrize(
    ("name", "text", "culprit"),
    [
        ("worker.md", "$gaol", "Did you mean `goal`"),
        ("workers.md", "x", "Did you mean `worker`"),
        ("fixer.md", "\n", "empty"),
    ],
)
def test_a_bad_prompt_override_is_refused(tmp_path, name, text, culprit):
    (tmp_path / ".cohorte/prompts").mkdir(parents=True)
    (tmp_path / ".cohorte/prompts" / name).write_text(text)
    with pytest.raises(Refusal) as caught:
        read_templates(tmp_path)
    assert culprit in said(caught)


@pytest.mark.parametrize("seed", range(50))
def test_a_secret_is_masked_wherever_the_stream_is_cut(seed):
    dice = random.Random(seed)
    redactor = Redactor({"MY_API_KEY": "sk-sk-123456", "GH_TOKEN": "ghp_abcdefgh", "KEYBOARD": "left-alone"})
    stream = b"".join(dice.choices([b"sk-sk-123456", b"ghp_abcdefgh", b"sk-", b"ghp", b"left-alone", b"\n"], k=30))
    cuts = [0, *sorted(dice.sample(range(len(stream)), 12)), len(stream)]
    written = b"".join(redactor.feed(stream[start:end]) for start, end in itertools.pairwise(cuts))
    assert written + redactor.flush() == stream.replace(b"sk-sk-123456", b"[redacted]").replace(
        b"ghp_abcdefgh", b"[redacted]"
    )


def test_a_blank_table_is_what_an_empty_one_reads_as():
    tables = {name: {} for name, value in Config.blank() if hasattr(value, "blank")}
    assert len(tables) > 10 and Config.model_validate(tables).model_dump() == Config.blank().model_dump()
