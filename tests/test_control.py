"""Pausing, stopping and resuming."""

import shutil
import signal

import pytest

from .support.site import is_alive, until

CHAIN = {"a": "work; signal worked; wait_at go", "b": {"requires": ["a"]}}


def states(status):
    return [status["run"]["state"], *(task["state"] for task in status["features"][0]["tasks"])]


def test_a_pause_starts_nothing_new_and_outlives_the_supervisor(site):
    site.feature("f", CHAIN)
    site.up()
    site.signalled("worked")
    assert site.json("fleet", "pause")["run"]["state"] == "paused"
    site.open()
    site.await_event("task.merged")
    site.kill_supervisor()
    site.up("--resume")
    assert states(site.json("fleet", "wait", "--timeout", "0", code=4)) == ["paused", "merged", "pending"]
    site.cohorte("fleet", "resume")
    assert states(site.wait()) == ["done", "merged", "merged"]
    assert "it has finished" in site.json("fleet", "pause", code=3)["message"]


@pytest.mark.slow
def test_a_command_with_no_supervisor_waits_in_the_inbox(site):
    site.feature("f", CHAIN)
    site.up()
    site.signalled("worked")
    site.kill_supervisor()
    assert site.wait(code=4)["run"]["state"] == site.json("fleet", "pause")["run"]["state"] == "interrupted"
    site.open()
    site.up("--resume")
    site.await_event("task.merged")
    assert states(site.status()) == ["paused", "merged", "pending"]


@pytest.mark.slow
@pytest.mark.parametrize("supervised", [True, False])
def test_down_ends_every_process_keeps_the_work_and_uses_no_retry(site, supervised):
    site.configure(retries=0)
    site.feature("f", CHAIN)
    site.up()
    site.signalled("worked")
    if not supervised:
        site.kill_supervisor()
    assert states(site.json("fleet", "down")) == ["stopped", "pending", "pending"]
    assert not site.processes()
    assert "f-a.txt" in site.kept()
    assert "RUN_UNFINISHED" in site.cohorte("--json", "fleet", "up", code=3)
    site.open()
    site.run("--resume")
    assert site.show("f-a.txt") == "worker.f.a\nworker.f.a"


@pytest.mark.slow
def test_down_during_verify_does_not_run_the_agent_again(site):
    site.feature("f", {"a": {"verify": ["sh", "-c", f'touch "$SITE/signals/verifying"; {site.gate("go")}']}})
    site.up()
    site.signalled("verifying")
    site.cohorte("fleet", "down")
    assert "f-a.txt" in site.kept()
    site.open()
    assert site.run("--resume")["features"][0]["tasks"][0]["attempts"] == 1
    assert site.starts().total() == 1


@pytest.mark.slow
@pytest.mark.parametrize("role", ["reviewer", "fixer", "check"])
def test_down_during_a_review_a_fix_or_the_gate_costs_nothing(site, role):
    hold = f'if [ ! -e "$SITE/signals/held" ]; then touch "$SITE/signals/held"; {site.gate("never")}; fi;'
    held = dict.fromkeys(["reviewer", "fixer", "check"], "") | {role: hold}
    site.configure(
        reviewer="scripted",
        retries=0,
        fix_cycles=1,
        checks={"c": ["sh", "-c", f"{held['check']} ! grep -sL fix f-a.txt | grep ."]},
    )
    site.feature("f")
    site.script("reviewer.f", f"{held['reviewer']} approve")
    site.script("fixer.f", f"{held['fixer']} echo fix >>f-a.txt")
    site.up()
    site.signalled("held")
    site.cohorte("fleet", "down")
    assert not site.processes()
    site.run("--resume")
    assert site.merged() == ["f/a"]


@pytest.mark.slow
def test_a_drain_lets_running_work_finish(site):
    site.feature("f", CHAIN)
    site.up()
    site.signalled("worked")
    down = site.start("fleet", "down", "--drain")
    site.await_event("run.stopping")
    assert "it is stopping" in site.json("fleet", "pause", code=3)["message"]
    site.open()
    down.communicate()
    assert (down.returncode, states(site.status())) == (0, ["stopped", "merged", "pending"])
    site.cohorte("fleet", "resume")
    site.wait()


@pytest.mark.slow
@pytest.mark.parametrize("stopped_first", [False, True])
def test_an_abandoned_run_is_cancelled_and_another_may_start(site, stopped_first):
    site.feature("f", CHAIN)
    site.up()
    site.signalled("worked")
    if stopped_first:
        site.cohorte("fleet", "down")
    assert states(site.json("fleet", "down", "--abandon")) == ["cancelled"] * 3
    assert site.wait()["run"]["state"] == site.up("--resume")["run"]["state"] == "cancelled"
    assert "f-a.txt" in site.kept()
    site.open()
    site.run("f")
    first, second = site.json("fleet", "runs")["runs"]
    assert (first["features"], second["features"]) == ({"landed": 1}, {"cancelled": 1})
    assert site.json("fleet", "status", "--run", second["id"])["run"]["state"] == "cancelled"


@pytest.mark.slow
def test_ctrl_c_in_the_foreground_stops_as_down_does(site):
    site.feature("f", CHAIN)
    command = site.start("fleet", "up", "--foreground", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    site.signalled("worked")
    command.send_signal(signal.SIGINT)
    out, _ = command.communicate()
    assert command.returncode == 130
    assert "Next: cohorte fleet up --resume" in out
    assert not is_alive(site.agent("worker.f.a"))
    assert site.status()["run"]["state"] == "stopped"


@pytest.mark.slow
def test_wait_returns_when_the_supervisor_dies(site):
    site.feature("f", CHAIN)
    command = site.start("fleet", "up", "--foreground")
    site.signalled("worked")
    site.kill_supervisor()
    assert "interrupted" in command.communicate()[0]
    assert command.returncode == 4


@pytest.mark.slow
def test_racing_commands_make_one_run_and_one_supervisor(site):
    site.feature("f", CHAIN)
    racers = [site.start("fleet", "up") for _ in range(3)]
    assert sorted((racer.communicate(), racer.returncode)[1] for racer in racers) == [0, 3, 3]
    site.signalled("worked")
    site.kill_supervisor()
    racers = [site.start("fleet", "up", "--resume") for _ in range(3)]
    assert [(racer.communicate(), racer.returncode)[1] for racer in racers] == [0, 0, 0]
    site.open()
    site.wait()
    assert len(site.events("attempt.adopted")) == 1
    until(lambda: not site.processes())


@pytest.mark.slow
@pytest.mark.parametrize("supervised", [True, False])
def test_another_data_directory_does_not_allow_a_second_run(site, supervised):
    site.feature("f", CHAIN)
    site.up()
    site.signalled("worked")
    if not supervised:
        site.kill_supervisor()
    error = site.json("fleet", "up", "--data-dir", str(site.folder / "other"), code=3)
    assert str(site.data) in error["remediation"]
    assert not (site.folder / "other").exists()


@pytest.mark.slow
def test_a_drain_that_a_crash_cut_short_is_called_off_by_resuming(site):
    site.feature("f", CHAIN)
    site.up()
    site.signalled("worked")
    down = site.start("fleet", "down", "--drain")
    site.await_event("run.stopping")
    site.kill_supervisor()
    assert "supervisor died" in down.communicate()[1]
    site.up("--resume")
    site.open()
    assert site.wait()["run"]["state"] == "done"


@pytest.mark.slow
def test_abandoning_never_lands_what_passed_the_gate_unobserved(site):
    site.configure(checks={"slow": ["sh", "-c", f'echo $$ >"$SITE/signals/check"; {site.gate("go")}']})
    site.feature("f")
    site.up()
    site.signalled("check")
    site.kill_supervisor()
    site.open()
    until(lambda: not site.processes())
    assert site.json("fleet", "down", "--abandon")["run"]["state"] == "cancelled"
    assert site.merged() == []


@pytest.mark.slow
def test_a_data_directory_that_was_deleted_under_a_run_is_named(site):
    site.feature("f", CHAIN)
    pid = site.up()["supervisor"]["pid"]
    site.signalled("worked")
    shutil.rmtree(site.data)
    assert f"kill {pid}" in site.json("fleet", "up", code=3)["remediation"]


@pytest.mark.slow
def test_status_says_what_a_pending_feature_waits_for(site):
    site.feature("early")
    site.feature("f", {"a": "wait_at go; work"}, requires=["early"])
    site.feature("g", requires=["early", "f"])
    site.up()
    site.agent("worker.f.a")
    site.feature("h", {"a": {"touches": ["f-a.txt", "h-a.txt"]}})
    site.json("fleet", "add", "h")
    waiting = {each["id"]: (each["waits_for"], each["reason"]) for each in site.status()["features"]}
    assert waiting == {"early": ([], None), "f": ([], None), "g": (["f"], None), "h": ([], None)}
    shown = site.cohorte("fleet", "status")
    assert "Feature g (0/1 tasks merged)\n      It waits for f to land.\n" in shown
    assert "Feature h (0/1 tasks merged)\n      It waits for a free agent, or for paths" in shown
    site.open()
    assert not any(each["waits_for"] for each in site.wait()["features"])
