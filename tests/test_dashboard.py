"""Whole runs, driven from the dashboard in real Chromium."""

import json
import shlex
import subprocess

import pytest
from playwright.sync_api import expect

from .support.dashboard import Ui
from .support.site import until

pytestmark = pytest.mark.outside

HOSTILE = '<img src="http://site.example/x" onerror="alert(1)"><script>alert(2)</script>'


def test_a_run_with_a_steer_an_approval_and_kills_of_its_supervisor_and_of_the_dashboard(site, dashboard):
    site.configure(approve=["land"])
    script = f"""echo {shlex.quote(HOSTILE)}
        grep -q 'in French' "$COHORTE_PROMPT_FILE" || {{ wait_at go; work; exit; }}
        echo Bonjour; wait_at unsupervised; echo 'with no supervisor'; wait_at unseen; echo 'with no dashboard'; work"""
    site.feature("greet", {"a": {"title": HOSTILE, "script": script}})
    site.gate("unsupervised")
    site.gate("unseen")

    home = dashboard.open()  # before there is a database
    expect(home.get_by_role("link", name="Start a run").first).to_be_visible()
    run = site.up()["run"]["id"]
    expect(home.get_by_role("main")).to_contain_text("Running")

    page = dashboard.open(f"#/p/{site.project.id}/{run}/greet/a")
    transcript = page.get_by_role("log", name="Transcript")
    expect(page.get_by_role("heading", level=1)).to_contain_text(HOSTILE)
    expect(transcript).to_contain_text(HOSTILE)
    page.get_by_role("textbox", name="Message").fill("Say it in French")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("list", name="Your messages")).to_contain_text("Say it in French")
    site.open()  # a command agent hears it when it is started again
    expect(transcript).to_contain_text("Bonjour")
    started = site.starts()

    site.kill_supervisor()
    needs = home.get_by_role("region", name="Needs you")
    expect(needs).to_contain_text("Interrupted")
    site.open("unsupervised")
    expect(transcript).to_contain_text("with no supervisor")
    needs.get_by_role("button", name="Resume").click()
    expect(needs).to_be_hidden()
    site.await_event("attempt.adopted")

    dashboard.kill()
    connection = page.get_by_role("status", name="Connection")
    expect(connection).to_contain_text("Reconnecting")
    site.open("unseen")
    site.wait(code=4)
    dashboard.restart()
    expect(connection).to_be_empty()
    for line in ("Bonjour", "with no supervisor", "with no dashboard"):
        expect(transcript.get_by_text(line)).to_have_count(1)

    assert site.merged() == []
    needs.get_by_role("button", name="Approve", exact=True).click()
    if (dialog := home.get_by_role("dialog")).count():
        dialog.get_by_role("button", name="Approve").click()
    expect(needs).to_be_hidden()
    site.wait()
    assert (site.merged(), site.starts()) == (["greet/a"], started)

    home.goto(f"{dashboard.ui.url}#/p/{site.project.id}/{run}")
    home.reload()
    for mark in ("Steering", "Supervisor died", "Adoption"):
        expect(home.get_by_role("option", name=mark)).to_have_count(1)
    for each in (home, page):
        expect(each.locator("[onerror], body script")).to_have_count(0)


def test_an_idle_page_sends_nothing(site, dashboard):
    site.feature("f", {"a": "echo thinking; wait_at never"})
    run = site.up()["run"]["id"]
    site.await_event("agent.turn.started")
    page = dashboard.open()
    page.clock.install()
    page.reload()

    def sent_within(milliseconds):
        before = len(dashboard.sent)
        page.clock.run_for(milliseconds)
        page.evaluate("0")  # lets Playwright hear of what was sent
        return dashboard.sent[before:]

    for route, words in (
        ("", "Running"),
        (f"p/{site.project.id}/{run}", "Do a"),
        (f"p/{site.project.id}/{run}/f/a", "thinking"),
    ):
        page.goto(f"{dashboard.ui.url}#/{route}")
        expect(page.get_by_role("main")).to_contain_text(words)
        until(lambda: dashboard.is_answered() and not sent_within(500), "the page to settle")
        assert sent_within(120_000) == []


def test_the_demo_is_watched_across_its_crash_and_stays_up(site, dashboard):
    dashboard.ui.stop()
    ui = dashboard.ui = Ui(site, "--json", command=("demo", "--ui"), stderr=subprocess.STDOUT, cwd=site.folder / "home")
    main = dashboard.open().get_by_role("main")
    result = json.loads(ui.process.stdout.readline())["data"]
    assert (result["url"], result["status"]["run"]["state"]) == (ui.url, "done")
    expect(main).to_contain_text("Done")
    main.page.locator(f'a[href$="/{result["status"]["run"]["id"]}"]').first.click()
    expect(main.get_by_role("option", name="Supervisor died")).to_have_count(1)
    main.page.close()
    assert ui.request("/?token=TOKEN").status == 200
    assert ui.stop()[:2] == (0, "")
    assert not list((site.folder / "tmp").iterdir())
