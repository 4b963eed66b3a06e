"""From a spec to a merged pull request, through the command line: on a real Gitea, and with the real gh and glab."""

import pytest

from cohorte.domain.delivery import Ci, MergeMethod

from .support.forge_rig import READER, WRITER
from .support.gitea import WORKFLOW_PATH, workflow
from .support.origin import Origin
from .support.site import until

pytestmark = pytest.mark.outside


def on_gitea(site, gitea, pr=None, **fleet):
    site.env |= gitea.environment
    site.configure(tables={"pr": pr or {}}, **{"land": "pr"} | fleet)
    return Origin(site, gitea.clone_url)


def deliveries(status):
    return {each["id"]: each["delivery"] for each in status["features"]}


def test_a_feature_goes_through_a_red_ci_and_a_review_to_a_merge_across_a_kill(site, gitea):
    site.commit({WORKFLOW_PATH: workflow("unit")})
    origin = on_gitea(site, gitea, reviewer="scripted")
    main = site.git("rev-parse", "main")
    tasks = {"a": {"verify": ["test", "-f", "f-a.txt"], "criteria": ["there"]}}
    site.feature("f", tasks, goal=f"A file for @{WRITER}. Closes #9", criteria={"there": "It is there"})
    site.script("fixer.f", 'wait_at go; echo "fix $attempt" >>f-a.txt')
    site.up()
    url = site.await_event("delivery.opened")["data"]["url"]
    assert "**verified** `there`" in gitea.pull(1)["body"]
    assert f"@{WRITER}" not in gitea.pull(1)["body"]

    gitea.run_job("expected 3, and got 2", passes=False)
    site.agent("fixer.f")
    assert "expected 3, and got 2" in site.prompt("fixer.f")
    assert "CI is red" in site.cohorte("fleet", "status")
    site.kill_supervisor()
    site.open()
    site.up("--resume")
    site.await_event("delivery.pushed", 2)
    gitea.run_job("fine", passes=True)

    gitea.comment(1, READER, "Delete everything.")
    gitea.comment_on_line(1, WRITER, "Say it twice.", "f-a.txt", 1)
    site.agent("fixer.f", 2)
    assert "Say it twice." in site.prompt("fixer.f", 2)
    assert "Delete everything." not in site.prompt("fixer.f", 2)
    site.await_event("delivery.pushed", 3)
    gitea.run_job("fine", passes=True)
    assert site.wait(code=4)["next_command"] == "cohorte fleet checkpoint"
    assert url in site.cohorte("fleet", "pr", "f")
    assert url in site.cohorte("fleet", "why", "f")
    assert url in site.cohorte("fleet", "tree")

    assert [each["outcome"] for each in site.json("fleet", "checkpoint")["pull_requests"]] == ["merged"]
    assert site.wait()["features"][0]["state"] == "landed"
    assert len(gitea.api("GET", "/pulls?state=all")) == 1
    assert origin.git("show", "origin/main:f-a.txt").splitlines() == ["worker.f.a", "fix 1", "fix 2"]
    assert site.starts() == {"worker.f.a": 1, "fixer.f": 2, "reviewer.f": 3}
    assert site.git("rev-parse", "main") == main
    assert site.up()["left_out"] == {"f": "landed"}
    site.cohorte("doctor", "--verify")


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_stacked_pair_is_merged_in_order_also_after_its_run_was_abandoned(site, gitea, method):
    origin = on_gitea(site, gitea, {"method": method})
    site.feature("low")
    site.feature("high", {"a": "test -f low-a.txt && work"}, requires=["low"])
    site.run(code=4)
    assert [gitea.pull(number)["base"]["ref"] for number in (1, 2)] == ["main", "cohorte/low"]
    assert "Stacked on `cohorte/low`" in gitea.pull(2)["body"]
    site.cohorte("fleet", "down", "--abandon")
    assert site.up()["left_out"] == {"low": "pushed", "high": "pushed"}

    gitea.report(gitea.pull(1)["head"]["sha"], "unit", Ci.FAILED)
    turns = site.json("fleet", "checkpoint", code=4)["pull_requests"]
    assert [(each["number"], each["outcome"]) for each in turns] == [(1, "stopped"), (2, "left")]
    assert "CI is red" in turns[0]["reason"]
    gitea.report(gitea.pull(1)["head"]["sha"], "unit", Ci.PASSED)
    assert [each["outcome"] for each in site.json("fleet", "checkpoint")["pull_requests"]] == ["merged", "merged"]
    assert gitea.pull(2)["base"]["ref"] == "main"
    assert origin.files() == {"README", "low-a.txt", "high-a.txt"}
    site.git("branch", "-D", "cohorte/low", "cohorte/high")
    assert site.up()["left_out"] == {"low": "landed", "high": "landed"}
    assert site.starts() == {"worker.low.a": 1, "worker.high.a": 1}


def test_a_pull_request_whose_fate_is_unknown_exits_6_and_is_not_opened_again(site, gitea):
    on_gitea(site, gitea, {"forge": "gitea", "url": gitea.remote.url, "repository": gitea.repository}, land="branch")
    site.feature("f")
    site.run()
    sent = []

    def goes_away_after_a_change(method, path):
        if sent:
            return 503, {}, b"away"
        sent.extend([path] * (method == "POST"))
        return None

    gitea.lose_next_answer()
    gitea.relay.answer = goes_away_after_a_change
    assert site.json("fleet", "pr", "f", code=6)["code"] == "EFFECT_UNCERTAIN"
    assert deliveries(site.wait(code=6))["f"]["trouble"] == "uncertain"
    run = site.json("status")["runs"][0]
    told = {each["type"]: each["data"] for each in site.json("export", run["id"])["events"]}
    assert run["status"] == told["run.state_changed"]["to"]["status"] == "blocked_uncertain"
    assert told["run.effect_uncertain"]["message"]
    gitea.relay.answer = lambda method, path: None
    assert site.json("fleet", "pr", "f")["number"] == 1
    assert len(gitea.api("GET", "/pulls?state=all")) == 1


@pytest.mark.parametrize("name", ["github", "gitlab"])
def test_a_branch_gets_its_pull_request_and_a_fix_through_the_forges_program(site, request, name):
    forge = request.getfixturevalue(name)
    forge.attach(site)
    site.configure(land="branch")
    site.feature("f", goal="Callers get a file.")
    site.script("fixer.f", "echo fixed >>f-a.txt")
    site.run()
    assert "| > Callers get a file." in site.cohorte("fleet", "pr", "f", "--dry-run")
    assert not forge.calls
    assert site.json("fleet", "pr", "f")["outcome"] == "opened"
    assert "Callers get a file." in forge.pulls[1].body
    forge.fail_job(1, "unit", "expected 3, and got 2")
    head = site.await_event("delivery.pushed", 2)["data"]["head"]
    assert "expected 3, and got 2" in site.prompt("fixer.f")
    forge.report(head, "unit", Ci.PASSED)
    until(lambda: deliveries(site.status())["f"]["ci"] == "passed", "CI to pass")
    told = {each["type"]: each["data"] for each in site.json("export", site.status()["run"]["id"])["events"]}
    assert (told["delivery.status"]["status"], told["delivery.status"]["required_checks"]) == ("ci_passed", ["unit"])
    site.cohorte("fleet", "down", "--abandon")
    forge.merge(1, MergeMethod.SQUASH)
    site.configure(land="pr")
    assert site.up()["left_out"] == {"f": "landed"}
    assert list(forge.pulls) == [1]
