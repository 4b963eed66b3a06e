"""V3's side of the command line's grammar, `init`, `doctor` and `auth`."""

import json
from pathlib import Path

import pytest

from cohorte.frontends.cli.arguments import parse, spelled_out
from cohorte.frontends.cli.main import main
from cohorte.ports.formats.v3.profile import read_profile
from cohorte.workflows.context import Context
from cohorte.workflows.v3 import accounts, catalog
from cohorte.workflows.v3.records import open_store

from .support import v3
from .support.commands import Commands
from .support.model import Model


@pytest.fixture
def cli(inside, monkeypatch, capsys):
    commands = Commands(inside, monkeypatch, capsys)
    monkeypatch.chdir(inside.folder)  # no repository
    return commands


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (
            "--js --data d --conf=c export r --out o --max=5",
            "--json --data-dir d --config-dir=c export r --output o --max-bytes=5",
        ),
        ("export --j -- --o", "export --json -- --o"),
        ("--vers", "--version"),
        ("--config-dir status fleet a.JSON", "--config-dir status v3-fleet a.JSON"),
        ("fleet --fleet-id status a", "v3-fleet --fleet-id status a"),
        ("fleet --profile p.json a.json", "v3-fleet --profile p.json a.json"),
        ("fleet up a.json --profile p.json", None),
        ("fleet --json up a.json --dry", None),
        ("fleet status --run a.json", None),
    ],
)
def test_words_are_spelled_out(typed, meant):
    assert spelled_out(typed.split()) == (meant or typed).split()


@pytest.mark.parametrize(
    "words", ["--config-dir c fleet status", "fleet --config-dir=c status", "init x --config-dir c"]
)
def test_the_config_dir_stands_anywhere(words):
    assert parse(words.split()).config_dir == "c"


@pytest.mark.parametrize("words", ["init --pr", "doctor --nope", "auth x", "auth status x", "service x"])
def test_wrong_usage_of_a_shared_command_is_told_in_both_ways(cli, words, capsys):
    assert main(["--json", *words.split()]) == 2
    said = capsys.readouterr()
    assert (json.loads(said.out)["error"]["code"], said.err[:7]) == ("USAGE_ERROR", "error: ")


@pytest.mark.parametrize("words", ["export", "status a b", "export r --max x", "status --config-dir"])
def test_wrong_usage_of_a_v3_command_is_plain_text(words, capsys):
    assert main(["--json", *words.split()]) == 2
    said = capsys.readouterr()
    assert not said.out
    assert said.err.startswith("error: ")


def test_looking_from_nowhere_works_and_makes_nothing(cli):
    assert cli("status") == {"runs": []}
    assert "no run yet" in cli.text("status")
    assert "Ready" in cli.text("doctor")
    assert cli("status", "r", code=3)["code"] == cli("export", "r", code=3)["code"] == "NOT_FOUND"
    assert cli("doctor", "--project-id", "none", code=3)["code"] == "NOT_FOUND"
    preview = cli("init", cli.site.repo, "--preview")
    assert (preview["profile_ref"], preview["existing"], preview["outcome"]) == (None, False, "previewed")
    assert not cli.site.data.exists()


def test_init_registers_a_profile_once_and_takes_edits_of_its_copy(cli):
    site, words = cli.site, ("--config-dir", "conf", "init", cli.site.repo)
    (site.repo / "cohorte.toml").unlink()
    before = cli.files()
    first = cli(*words)
    copy = site.folder / "conf/profiles/repo.json"
    assert read_profile(copy).model_dump(mode="json") == first["profile"]
    assert (first["profile"]["surfaces"][0]["paths"], first["profile"]["language"]) == (["."], "fr")
    assert first["questions"]
    again = cli(*words)
    assert (first["existing"], again["existing"], again["profile_ref"]) == (False, True, first["profile_ref"])
    assert cli.files() == before

    copy.write_text(json.dumps(first["profile"] | {"conventions": ["Be brief."]}))
    assert "was edited" in cli.text("--config-dir", "conf", "doctor", "--project-id", "repo")
    members = {f"packages/{name}/package.json": '{"scripts": {"test": "true"}}' for name in ("A_pi", "a-pi", "a-pi/in")}
    site.commit({"package.json": '{"workspaces": ["packages/**"]}', **members})
    edited = cli(*words, "--lang", "en")["profile"]
    assert edited == first["profile"] | {"conventions": ["Be brief."], "language": "en", "revision": 2}
    fresh = cli(*words, "--refresh")["profile"]
    assert [each["id"] for each in fresh["surfaces"]] == ["packages-a-pi", "packages-a-pi-2"]
    assert (fresh["conventions"], fresh["revision"]) == (["Be brief."], 3)

    copy.write_text("{")
    assert "repo.json" in cli(*words, code=3)["message"]
    assert copy.read_text() == "{"


def test_two_repositories_of_one_name_get_two_ids_and_a_given_profile_keeps_its_own(cli):
    site, twin = cli.site, cli.site.folder / "other/repo"
    site.git("clone", "-q", str(site.repo), str(twin))
    one, other = (cli("init", each)["profile"]["project_id"] for each in (site.repo, twin))
    assert (one, other[:5]) == ("repo", "repo-")
    Path("p.json").write_text(json.dumps(v3.profile(name="Café ☕")))
    ref = cli("init", site.repo, "--profile-file", "p.json")["profile_ref"]
    assert cli("init", twin, "--profile-file", "p.json")["profile_ref"] == ref
    assert cli("init", site.repo, "--preview")["profile"]["project_id"] == "shop"
    tx = open_store(Context()).tx()
    assert [each.id for each in catalog.project_records(tx)] == [one, other, "shop"]
    assert catalog.project_record(tx, "shop").root_path == str(twin)
    text, offset = "", 0
    while offset is not None:
        page = catalog.artifact_record(tx, ref["id"], ref["revision"], offset, limit=2)
        text, offset = text + page.content, page.next_offset
    assert json.loads(text)["name"] == "Café ☕"


def test_a_folder_is_registered_before_it_is_a_repository(cli):
    (folder := cli.site.folder / "new").mkdir()
    (folder / "package.json").write_text('{"scripts": {"test": "true"}}')
    first = cli("init", "new")
    assert (first["analysis"]["manifests"], first["next_command"][-8:]) == (["package.json"], "git init")
    assert [each.name for each in folder.iterdir()] == ["package.json"]
    cli.site.git("init", "-q", cwd=folder)
    later = cli("init", "new")
    assert (later["existing"], later["profile_ref"]) == (True, first["profile_ref"])


def test_a_config_that_only_names_agents_is_enough(cli, monkeypatch):
    cli.site.write("cohorte.toml", '[agents.mine]\ncommand = ["true"]\n')
    monkeypatch.chdir(cli.site.repo)
    assert cli("doctor")["next_command"] == "cohorte init"
    assert cli("auth", "status", "mine")["accounts"][0]["account_id"] == "native:command:mine"
    cli.site.write("cohorte.toml", "[agents.mine]\ncomand = 1\n")
    assert "comand" in cli.text("doctor", code=3)


@pytest.mark.slow
def test_a_disconnected_account_starts_no_run_until_it_is_verified(cli, monkeypatch):
    site = cli.site
    site.feature("f")
    monkeypatch.chdir(site.repo)
    (account,) = cli("auth", "disconnect", "scripted")["accounts"]
    assert (account["connection_state"], account["certified"]) == ("disconnected", False)
    assert (
        site.json("fleet", "up", code=3)["code"] == cli("auth", "verify", "scripted", code=3)["code"] == "AUTH_REQUIRED"
    )
    assert "--live" in cli("auth", "verify", "scripted", "--full", code=3)["remediation"]
    site.configure(tables={"agents": {"scripted": {"command": ["true"]}}})
    assert site.json("auth", "verify", "scripted", "--live", "--full", code=3)["code"] == "CAPABILITY_MISSING"
    assert cli("auth", "status", "scripted")["accounts"][0]["connection_state"] == "unknown"


@pytest.mark.outside
def test_claude_is_certified_and_logged_out(cli):
    site = cli.site

    def script(turn):
        asked = "probe.txt" in turn.text and not turn.step
        return ("Write", {"file_path": f"{turn.cwd}/probe.txt", "content": "ready"}) if asked else "ready"

    with Model(script) as model:
        site.env |= model.env
        (account,) = site.json("auth", "verify", "claude", "--live", "--full")["accounts"]
        assert (account["account_id"], account["certified"]) == ("native:claude:default", True)
        assert (account["connection_state"], account["runtime_version"][0].isdigit()) == ("connected", True)
        del site.env["ANTHROPIC_API_KEY"]
        assert "not logged in" in site.cohorte("auth", "logout", "claude")
    assert set(vars(accounts.account_record(Context(), "native:codex:default"))) < set(account)
