"""`config …` and `schemas`."""

import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from cohorte.domain.errors import Refusal
from cohorte.domain.reports import InvalidReport
from cohorte.frontends.cli.main import main
from cohorte.ports.formats.config import config_from
from cohorte.ports.formats.reports import read_verdict, read_work_report
from cohorte.ports.formats.spec import read_spec
from cohorte.workflows.schemas import all_schemas

from .test_formats import SAVED, SPEC, TASK

CONFIG = """\
# Our config: café

[fleet]
agents = 2  # the laptop is small
stall = "90m"

# The gate
[checks]
test = "make test"  # quick

# Slow
[checks.e2e]
argv = ["make", "e2e"]
env = { API_TOKEN = "hunter2", DB = "pg://me:hunter2@db/x", MODE = "ci" }

# Shared
[files]
rebuild = { "./uv.lock" = "uv lock" }
"""


@pytest.fixture
def cli(inside, monkeypatch, capsys):
    monkeypatch.chdir(inside.repo)
    inside.write("cohorte.toml", CONFIG)

    def run(*words, code=0):
        returned, said = main(words), "".join(capsys.readouterr())
        assert returned == code, said
        return json.loads(said).get("data") if "--json" in words else said

    return run


@pytest.fixture
def file(site):
    return site.repo / "cohorte.toml"


def test_show_gives_each_value_and_origin_and_no_secret(cli, site):
    site.write("cohorte.local.toml", '[fleet]\nagents = 9\n[checks.test]\ntimeout = "1d"')
    shown = {each["key"]: (each["value"], each["origin"]) for each in cli("config", "show", "--json")["settings"]}
    assert shown.items() >= {"fleet.agents": (9, "cohorte.local.toml"), "fleet.base": (None, "default")}.items()
    assert shown["fleet.stall"] == ("90m", "cohorte.toml")
    assert shown["fleet.wall"] == ("2h", "default")
    assert shown["checks.test.argv"] == (["make", "test"], "cohorte.toml")
    assert shown["checks.test.timeout"] == ("1d", "cohorte.local.toml")
    assert shown['files.rebuild."uv.lock"'] == (["uv", "lock"], "cohorte.toml")
    assert shown["checks.e2e.env.MODE"] == ("ci", "cohorte.toml")
    for words in (["show"], ["get", "checks"], ["set", "checks.e2e.env.PGPASSWORD", "hunter2"]):
        assert "hunter2" not in cli("config", *words) + str(cli("config", *words, "--json"))


def test_get_prints_a_bare_value(cli):
    for key, said in {
        "fleet.agents": "2",
        "fleet.stall": "90m",
        "fleet.base": "",
        "checks.test.required": "true",
        "checks.e2e.env.API_TOKEN": "hunter2",
        "files.rebuild.uv.lock": '["uv", "lock"]',
    }.items():
        assert cli("config", "get", key) == f"{said}\n"
    assert cli("config", "get", "checks.e2e", "--json")["value"]["argv"] == ["make", "e2e"]
    assert "Did you mean `checks.test`" in cli("config", "get", "checks.tset", code=3)


@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        ("fleet.agents", "8", "agents = 2", "agents = 8"),
        ("fleet.agents", "2", "", ""),
        ("fleet.stall", "5m", '"90m"', '"5m"'),
        ("fleet.base", "1.10", '"90m"\n', '"90m"\nbase = "1.10"\n'),
        ("fleet.base", '"main"', '"90m"\n', '"90m"\nbase = "main"\n'),
        ("fleet.base", "'a' #\x1b", '"90m"\n', '"90m"\nbase = "\'a\' #\\u001b"\n'),
        ("fleet.approve", '["land"]', '"90m"\n', '"90m"\napprove = ["land"]\n'),
        ("fleet", "{agents = 3}", "agents = 2", "agents = 3"),
        ("checks.test", "true", '"make test"', '"true"'),
        ("checks.lint", "ruff check", "# quick\n", '# quick\nlint = "ruff check"\n'),
        ("checks.test.flaky", "1", '"make test"', '{ argv = "make test", flaky = 1 }'),
        ("checks.e2e", '["x"]', '["make", "e2e"]', '["x"]'),
        ("checks.e2e.env.MODE", "8080", '"ci"', '"8080"'),
        ("agents.mine.command", "my -y", 'lock" }\n', 'lock" }\n\n[agents.mine]\ncommand = "my -y"\n'),
        ("version", "1", "[fleet]", "version = 1\n\n[fleet]"),
    ],
)
def test_set_changes_only_its_key(cli, file, key, value, old, new):
    cli("config", "set", key, value)
    assert file.read_text() == CONFIG.replace(old, new)


@pytest.mark.parametrize(
    "text",
    [
        "[checks]",
        'fleet.agents = 1\nchecks.test = "x"\nfiles.union = []\n',
        'fleet = { agents = 1 }\nchecks = { test = "x" }\n',
        '[checks.test]\nargv = "x"\n[fleet]\n[checks.b]\nargv = "y"\nenv.A = "1"\n',
        '[checks]\ntest.argv = "x"\n[agents.a]\ncommand = "a"\n[files.rebuild]\n',
    ],
)
def test_set_works_in_every_layout(cli, file, text):
    file.write_text(text)
    for key, value in {
        "fleet.retries": "5",
        "checks.new.argv": '["n"]',
        "checks.test.argv": '["t"]',
        "checks.test.env.FLAGS": "--version",
        "checks.test.env.MORE": "-x",
        "setup.deps.argv": '["d"]',
        "agents.b.command": '["b"]',
        "files.rebuild.a.lock": '["l"]',
    }.items():
        cli("config", "set", key, "--", value)
        assert cli("config", "get", key) == f"{value}\n"


@pytest.mark.parametrize("way", SAVED)
def test_set_and_migrate_keep_the_way_a_file_was_saved(cli, file, way):
    file.write_bytes(SAVED[way](CONFIG))
    cli("config", "set", "fleet.retries", "0")
    cli("config", "migrate")
    wanted = CONFIG.replace('"90m"\n', '"90m"\nretries = 0\n').replace("[fleet]", "version = 1\n\n[fleet]")
    assert file.read_bytes() == SAVED[way](wanted)


@pytest.mark.parametrize(
    ("key", "value", "culprit"),
    [
        ("fleet.agnets", "1", "Did you mean `fleet.agents`"),
        ("retries", "1", "Did you mean `fleet.retries`"),
        ("flet.agents", "1", "Did you mean `fleet.agents`"),
        ("checks.test.timout", "1m", "Did you mean `checks.test.timeout`"),
        ("fleet.agents.x", "1", "has no keys"),
        ("fleet..agents", "1", "not a key"),
        ("fleet.agents", "many", "whole number"),
        ("fleet.agents", "2.0", "whole number"),
        ("fleet.agents", "nan", "whole number"),
        ("fleet.agents", "{a = 1}", "whole number"),
        ("fleet.stall", "10", "duration"),
        ("fleet.base", "\udcff", "UTF-8"),
        ("fleet.worker", "clade", "Did you mean `claude`"),
        ("fleet.approve", "[land]", "not valid TOML"),
        ("fleet", "3", "must be a table"),
        ("checks.new.timeout", "1m", "`argv` is missing"),
        ("checks.test", "a && b", "no shell runs"),
        ("version", "2", "version 2"),
    ],
)
def test_a_bad_setting_changes_nothing(cli, file, key, value, culprit):
    assert culprit in cli("config", "set", key, value, code=3)
    assert file.read_text() == CONFIG


def test_set_local_and_what_it_overrides(cli, site, file):
    assert "warning" not in cli("config", "set", "checks.test.timeout", "1m", "--local")
    assert file.read_text() == CONFIG
    assert "cohorte.local.toml overrides it" in cli("config", "set", "checks.test.timeout", "2m")
    site.write(".git/info/exclude", "")
    assert ".gitignore" in cli("config", "set", "fleet.worker", "claude", "--local")
    assert "unknown agent" in cli("config", "set", "fleet.worker", "ghost", code=3)


def test_set_mends_a_bad_value_and_keeps_links_and_permissions(cli, site, file):
    real = site.folder / "real.toml"
    real.write_text("[checks]\n[fleet]\nagents = true\n")
    real.chmod(0o640)
    file.unlink()
    file.symlink_to(real)
    cli("config", "set", "fleet.agents", "1")
    assert file.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("[checks]\n[fleet]\nagents = 1\n", 0o640)


@pytest.mark.slow
def test_sets_at_once_lose_nothing(site, file):
    for process in [site.start("config", "set", f"checks.{name}", "true") for name in "abc"]:
        process.communicate()
    assert set(tomllib.loads(file.read_text())["checks"]) == set("abc")


def test_check_reports_every_broken_file(cli, site):
    site.feature("good", requires=["gone"])
    site.git("commit", "--allow-empty", "-m", "Gone\n\nCohorte-Feature: gone 0123456789abcdef")
    assert "no problems" in cli("config", "check")
    broken = {
        "cohorte.toml": "[flet]",
        "cohorte.local.toml": "[checks.test]\nflaky = true",
        ".cohorte/prompts/fixer.md": "",
        ".cohorte/prompts/worker.md": "$gaol",
        "specs/a.toml": "title =",
        "specs/b.toml": f'requires = ["a", "god"]\n{TASK}',
        "specs/c.toml": f'requires = ["c"]\n{TASK}',
    }
    for name, text in broken.items():
        site.write(name, text)
    assert [each["file"] for each in cli("config", "check", "--json", code=3)["problems"]] == list(broken)
    said = cli("config", "check", code=3)
    assert all(each in said for each in ("`flaky`", "Did you mean `good`", "c -> c", "8 files: 7 broken"))


@pytest.mark.parametrize("words", ["show", "check", "migrate", "set version 1"])
def test_a_newer_format_is_refused_before_its_keys(cli, file, words):
    file.write_text("version = 2\n[novelty]\n")
    assert "Upgrade cohorte" in cli("config", *words.split(), code=3)
    assert file.read_text() == "version = 2\n[novelty]\n"


def test_migrate_backs_up_first_and_only_once(cli, site, file):
    site.write("cohorte.local.toml", "#:schema x\n# Mine\n[fleet]\n")
    site.data.touch()
    assert "No backup" in cli("config", "migrate", code=3)
    assert file.read_text() == CONFIG
    site.data.unlink()
    shared, _ = cli("config", "migrate", "--json")["files"]
    assert Path(shared["backup"]).read_text() == CONFIG
    assert (site.repo / "cohorte.local.toml").read_text() == "#:schema x\nversion = 1\n\n# Mine\n[fleet]\n"
    assert cli("config", "migrate").count("already") == 2


@pytest.mark.slow
def test_schemas_are_valid_and_describe_every_key(cli, site):
    written = cli("schemas", "new/folder", "--json")["files"]
    assert len(written) == 5
    for schema in (json.loads(Path(path).read_text()) for path in written):
        Draft202012Validator.check_schema(schema)
        for table in (schema, *schema.get("$defs", {}).values()):
            assert all(key["description"] for key in table["properties"].values())
    assert "cannot be made a folder" in cli("schemas", "README", code=3)


def test_schemas_takes_no_empty_name_for_the_current_folder(cli, site):
    assert "is empty" in cli("schemas", "", code=2)
    assert not list(site.repo.glob("*.schema.json"))


def agree(name, document, read, good):
    try:
        accepted = read() is not None
    except (Refusal, InvalidReport):
        accepted = False
    assert (accepted, Draft202012Validator(all_schemas()[name]).is_valid(document)) == (good, good), document


def cases(good, bad):
    return pytest.mark.parametrize(("text", "good"), [(each, True) for each in good] + [(each, False) for each in bad])


@pytest.mark.slow
@cases(
    good=[
        "setup.a = \"a 'b\xa0c'\"",
        *("", "version = 1", 'fleet.stall = " 1H 30.5m"', 'fleet.expire = "0h1ms"', 'fleet.approve = ["land"]'),
        *("setup.a = \"sh -c 'a && b'\"", 'setup.a = ["a", ""]', 'setup.a = { argv = "a", cwd = "b/..", env.A = "" }'),
        *('fleet.land = "pr"', 'pr.token = "env:A"', 'pr.url = "http://a.b:1/c"', 'pr.repository = "a/b/c"'),
        *('files.rebuild."a.lock" = "a"', 'files.protect = [".github/**"]', 'agents.a.command = "a"'),
    ],
    bad=[
        *("version = 2", "version = 0", "x = 1", "fleet.stall = 10", 'fleet.stall = "0s"', 'fleet.wall = "1"'),
        *('pr.token = "abc"', 'pr.url = "https://me:pw@a.b"', 'pr.remote = "-x"', 'pr.repository = "a"'),
        *('fleet.land = "pull"', 'fleet.approve = ["x"]', "fleet.agents = 0", "agents.a = {}", "setup.a = 1"),
        *('setup.a = "a && b"', 'setup.a = "a \'b"', 'setup.a = " "', "setup.a = []", 'setup.a = [""]', "setup.a = {}"),
        *('setup.a = { argv = "a", flaky = 1 }', 'setup.a = { argv = "a", cwd = "/b" }', 'files.union = ["../a"]'),
        *('setup.a = { argv = "a", env."A=" = "" }', 'files.rebuild.".git/x" = "a"', 'files.union = "a"'),
        *('agents.a = { command = "a", sandbox = 1 }', "budget.run.cost = 0", 'roles.worker.model = "-x"'),
        'setup.a = "a\xa0b"',
    ],
)
def test_the_config_schema_agrees_with_the_reader(text, good):
    document = tomllib.loads(f'{text}\n[checks]\na = "a"\nb = {{ argv = ["b"], flaky = 1, paths = ["src"] }}')
    agree("cohorte", document, lambda: config_from({"cohorte.toml": document}), good)


def test_only_the_local_schema_takes_a_part():
    shared = tomllib.loads(CONFIG)
    for part in ({}, {"checks": {"test": {"flaky": 1}}}):
        agree("cohorte", part, lambda part=part: config_from({"cohorte.toml": part}), False)
        both = {"cohorte.toml": shared, "cohorte.local.toml": part}
        agree("cohorte.local", part, lambda both=both: config_from(both), True)


@cases(
    good=[
        *(SPEC, TASK + 'verify = "make"', 'title = "f"\ndraft = true', TASK.replace(".a]", '."é_1.b-c"]')),
        TASK + 'status = "In Progress"',
    ],
    bad=[
        TASK + 'status = "undone"',
        *('title = "f"', TASK.replace('"f"', '" "'), TASK + "touches = []", TASK + 'touches = ["/a"]', TASK + "x = 1"),
        *(TASK.replace(".a]", f'."{name}"]') for name in ("a b", "a.lock", "-a", "a..b", "a/b")),
    ],
)
def test_the_spec_schema_agrees_with_the_reader(tmp_path, text, good):
    (tmp_path / "f.toml").write_text(text)
    agree("spec", tomllib.loads(text), lambda: read_spec(tmp_path / "f.toml", "f"), good)


@cases(
    good=[{}, {"status": " Already_done", "note": None, "more": 1}, {"also_touches": {"a": "why"}}],
    bad=[[], {"status": "ok"}, {"note": 1}, {"also_touches": {"../a": "why"}}, {"also_touches": ["a"]}],
)
def test_the_report_schema_agrees_with_the_reader(text, good):
    agree("report", text, lambda: read_work_report(json.dumps(text)), good)


def finding(**keys):
    return {"verdict": "changes", "findings": [{"severity": "low", "message": "m"} | keys]}


@cases(
    good=[{"verdict": "APPROVE", "findings": None}, finding(line="12"), finding(line=True), finding(severity="High")],
    bad=[{}, {"verdict": "lgtm"}, finding(line=-1), finding(line="x"), finding(message=""), finding(severity=None)],
)
def test_the_verdict_schema_agrees_with_the_reader(text, good):
    agree("verdict", text, lambda: read_verdict(json.dumps(text)), good)
