"""The one mechanism behind every gate."""

import pytest

TEST = "def test_one():\n    assert add(1, 1) == 2\n\n\ndef test_other():\n    assert parse('x').name\n"


def pending(site):
    site.wait(code=4)
    return site.json("fleet", "approvals")["requests"]


@pytest.mark.slow
def test_a_landing_waits_and_a_denial_reaches_a_fixer(site):
    site.configure(approve=["land"])
    site.feature("f")
    site.script("fixer.f", "echo polite >>f-a.txt")
    site.up()
    (first,) = pending(site)
    site.cohorte("fleet", "resume")
    assert site.wait(code=4)["next_command"] == "cohorte fleet approvals"
    site.json("fleet", "deny", str(first["id"]), "--note", "Be polite")
    (second,) = pending(site)
    assert "Be polite" in site.prompt("fixer.f")
    assert second["subject"] != first["subject"]
    assert site.json("fleet", "approve", str(first["id"]), code=3)["code"] == "REQUEST_ALREADY_RESOLVED"
    for _ in range(2):
        (answered,) = site.json("fleet", "approve", str(second["id"]))["requests"]
    site.wait()
    assert answered["state"] == "approved"
    assert answered["answered_by"]
    assert site.merged() == ["f/a"]


@pytest.mark.slow
def test_a_request_is_superseded_when_its_subject_changes(site):
    site.configure(approve=["land"])
    site.feature("f")
    site.up()
    (first,) = pending(site)
    site.feature("f", {"a": {}, "b": {}})
    site.json("fleet", "update", "f")
    (second,) = pending(site)
    assert "superseded" in site.json("fleet", "approve", str(first["id"]), code=3)["message"]
    site.json("fleet", "deny", str(second["id"]))
    site.wait(code=1)
    assert site.merged() == []


@pytest.mark.slow
def test_an_answer_for_the_run_and_one_given_with_no_supervisor(site):
    site.configure(approve=["land", "coverage"])
    for name in "fg":
        site.feature(name, criteria={"unmet": "No task names this."})
    site.feature("h", requires=["f"])
    assert "f: unmet" in " ".join(site.up()["warnings"])
    requests = pending(site)
    assert sorted(each["gate"] for each in requests) == ["coverage", "coverage", "land", "land"]
    site.kill_supervisor()
    for each in requests[:2]:
        assert "is stored" in site.cohorte("fleet", "approve", str(each["id"]), "--for-run")
    assert "already approved" in site.cohorte("fleet", "deny", str(requests[-1]["id"]), code=3)
    site.up("--resume")
    site.await_event("run.finished")
    assert site.merged() == ["f/a", "g/a", "h/a"]


@pytest.mark.slow
def test_a_stored_answer_is_shown_and_a_contrary_one_is_refused(site):
    site.configure(approve=["land"])
    site.feature("f")
    site.up()
    number = str(pending(site)[0]["id"])
    site.cohorte("fleet", "down")
    for _ in range(2):
        said = site.cohorte("fleet", "approve", number)
        assert "it will be approved" in said and "Next:" not in said
    assert site.json("fleet", "approvals")["requests"][0]["stored_answer"] == "approved"
    assert "`cohorte fleet cancel f`" in site.cohorte("fleet", "deny", number, code=3)
    site.cohorte("fleet", "cancel", "f")
    assert (site.status()["features"][0]["state"], site.merged()) == ("cancelled", [])


def test_a_request_expires(site):
    site.configure(approve=["land"], expire="50ms")
    site.feature("f")
    site.up()
    site.await_event("run.finished")
    assert "expired" in site.reasons()
    assert site.json("fleet", "approvals", "--all")["requests"][0]["state"] == "expired"


@pytest.mark.slow
def test_a_task_that_waits_for_a_retry_frees_its_slot(site):
    site.configure(approve=["retry"], agents=1)
    site.feature("f", {"a": "work; [ $attempt = 2 ]"})
    site.feature("g")
    site.up()
    (request,) = pending(site)
    assert site.merged() == ["g/a"]
    site.json("fleet", "approve", str(request["id"]), "--note", "Try the other door")
    site.wait()
    assert "Try the other door" in site.prompt("worker.f.a", 2)


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["approve", "deny"])
def test_paths_beyond_touches_wait_for_a_person(site, answer):
    asks = """echo more >>README; report '{"also_touches": {"README": "it needs a line", "unused": "x"}}'"""
    site.configure(approve=["scope"])
    site.feature("f", {"a": f"work; if [ $attempt = 1 ]; then {asks}; fi"})
    site.up()
    (request,) = pending(site)
    assert request["summary"] == "It asks for README (it needs a line)"
    site.json("fleet", answer, str(request["id"]), "--note", "Leave it alone")
    site.wait()
    assert ("more" in site.show("README"), site.starts().total()) == ((True, 1) if answer == "approve" else (False, 2))
    assert answer == "approve" or "Leave it alone" in site.prompt("worker.f.a", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("touches", "script", "fleet", "shown", "waits"),
    [
        ("tests", "head -2 tests/test_a.py >t; mv t tests/test_a.py", {}, True, True),
        (".", "echo 'exit 0' >check.sh", {}, True, True),
        ("tests/test_a.py", "rm tests/test_a.py", {}, True, False),
        ("tests", "rm tests/test_a.py", {"tampering": "review"}, True, False),
        ("tests", "sed -i 's/1, 1) == 2/2, 2) == 4/' tests/test_a.py", {}, False, False),
    ],
    ids=["deleted test", "edited check", "spelled out", "review only", "ordinary edit"],
)
def test_weakened_tests_are_shown_to_the_reviewer_and_wait_for_a_person(site, touches, script, fleet, shown, waits):
    site.commit({"tests/test_a.py": TEST, "check.sh": "true\n"})
    site.configure(reviewer="scripted", checks={"test": ["sh", "check.sh"]}, **fleet)
    site.feature("f", {"a": {"touches": [touches], "script": script}})
    site.run(code=4 if waits else 0)
    assert ("Signs of weakened" in site.prompt("reviewer.f")) == shown
    assert [each["gate"] for each in site.json("fleet", "approvals")["requests"]] == ["tampering"] * waits


@pytest.mark.slow
def test_a_retry_asks_again_for_a_path_that_was_denied(site):
    site.configure(
        approve=["scope"], fix_cycles=1, checks={"c": ["sh", "-c", "test ! -f f-a.txt || grep -q more README"]}
    )
    site.feature("f")
    site.script("fixer.f", """echo more >>README; report '{"also_touches": {"README": "the check wants it"}}'""")
    site.up()
    (request,) = pending(site)
    assert "README (the check wants it)" in request["summary"]
    site.json("fleet", "deny", str(request["id"]))
    site.wait(code=1)
    site.json("fleet", "retry")
    assert [each["gate"] for each in pending(site)] == ["scope"]


@pytest.mark.slow
def test_a_revert_may_take_its_own_tests_and_its_fixer_no_others(site):
    site.commit({"tests/test_old.py": TEST})
    site.feature(
        "f", {"a": {"touches": None, "script": "work; printf 'def test_f():\\n    assert f()\\n' >tests/test_f.py"}}
    )
    site.run()
    site.configure(checks={"c": ["sh", "-c", "test -f f-a.txt -o ! -f tests/test_old.py"]})
    site.script("fixer.f", "rm tests/test_old.py")
    site.json("fleet", "revert", "f")
    (request,) = pending(site)
    assert "test_old.py" in request["summary"]
    assert "test_f.py" not in request["summary"]
