"""The dashboard's frame, its home page and its controls, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from .support.accessible import assert_accessible

pytestmark = pytest.mark.outside


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def need(page, title):
    return page.get_by_role("region", name="Needs you").get_by_role("listitem").filter(has_text=title)


def tab_to(page, target):
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("(element) => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


def test_what_needs_you_is_settled_on_the_home_page_by_keyboard(site, dashboard):
    site.configure(approve=["land"], retries=0)
    site.feature("asks", {"a": """work; [ $attempt = 2 ] || report '{"question": "<b>Which</b> colour?"}'"""})
    site.feature(
        "fails", {"a": """grep -q "Use a ladder" "$COHORTE_PROMPT_FILE" && work || { echo too high; exit 1; }"""}
    )
    page = dashboard.open()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    site.run(code=4)
    expect(page).to_have_title("(2) Home · cohorte")
    expect(need(page, "has a question")).to_contain_text("<b>Which</b> colour?")
    expect(need(page, "is blocked")).to_contain_text("too high")
    assert_accessible(page)

    tab_to(page, page.get_by_role("textbox", name="Your answer"))
    page.keyboard.type("green, then no other")  # with the letters of shortcuts
    page.keyboard.press("Control+Enter")
    expect(need(page, "Approve landing asks")).to_contain_text("asks-a.txt")
    assert "green, then no other" in site.prompt("worker.asks.a", 2)

    tab_to(page, retry := button(need(page, "is blocked"), "Retry"))
    page.keyboard.press("Enter")
    assert_accessible(page)
    page.keyboard.press("Escape")
    expect(retry).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("textbox")).to_be_focused()
    page.keyboard.type("Use a ladder")
    page.keyboard.press("Control+Enter")
    expect(need(page, "Approve landing fails")).to_be_visible()

    for name in ("asks", "fails"):
        tab_to(page, button(need(page, f"Approve landing {name}"), "Approve"))
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name="Landed")).to_contain_text(f"Feature {name}")
    expect(page).to_have_title("Home · cohorte")
    assert site.merged() == ["asks/a", "fails/a"]


def test_a_run_is_controlled_across_the_deaths_of_the_server_and_the_supervisor(site, dashboard):
    site.feature("f", {"a": "wait_at never"})
    site.up()
    page = dashboard.open()
    running, banner = page.get_by_role("region", name="Running"), page.get_by_role("status", name="Connection")
    expect(running.get_by_role("list", name="At work")).to_contain_text("f/a")

    dashboard.kill()
    expect(banner).to_contain_text("Reconnecting")
    expect(button(running, "Pause")).to_be_disabled()
    button(running, "Pause").click(force=True)
    site.kill_supervisor()
    dashboard.restart()
    button(need(page, "The run is interrupted"), "Resume").click()
    expect(banner).to_be_empty()
    button(running, "Pause").click()
    expect(running).to_contain_text("Paused")
    assert sum("fleet.pause" in each for each in dashboard.sent) == 1
    assert site.starts() == {"worker.f.a": 1}

    button(running, "Stop").press("Enter")
    expect(page.get_by_role("menuitem").first).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("cancelled for good")
    assert site.status()["run"]["state"] == "paused"
    button(page.get_by_role("dialog"), "Abandon").click()
    expect(page.get_by_role("region", name="Finished runs")).to_contain_text("Cancelled")

    page.get_by_role("navigation", name="Projects and runs").get_by_role("link", name="repo").click()
    expect(page.get_by_role("region", name="Runs", exact=True)).to_contain_text("Cancelled")
    assert_accessible(page)


def test_the_frame_has_a_skip_link_shortcuts_and_a_theme_that_is_kept(dashboard):
    page = dashboard.open("#/nowhere")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_be_focused()
    page.keyboard.type("n")
    expect(page.get_by_role("heading", name="Start a run")).to_be_visible()
    page.keyboard.type("gh")
    expect(page.get_by_role("main", name="Home")).to_be_focused()
    page.keyboard.type("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    assert_accessible(page)
    page.keyboard.press("Escape")

    button(page, "Theme").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

    page.set_viewport_size({"width": 390, "height": 844})
    button(page, "Projects and runs").click()
    page.get_by_role("navigation", name="Projects and runs").get_by_role("link", name="Start a run").click()
    expect(page.get_by_role("main", name="Start a run")).to_be_focused()


def test_a_run_starts_from_its_preview(site, dashboard):
    site.feature("f", {"a": {}, "b": {"requires": ["a"]}, "c": {"touches": ["f-a.txt", "f-c.txt"]}})
    site.feature("other")
    page = dashboard.open("#/start")
    page.get_by_label("Specs that I choose").check()
    page.get_by_label("Feature f").check()
    page.get_by_label("Agents at once").fill("3")
    button(page, "Preview").click()
    expect(page.get_by_role("region", name="Critical path")).to_contain_text("f/af/b")
    expect(page.get_by_role("region", name="Overlaps")).to_contain_text("f-a.txt")
    expect(page.get_by_text("3 tasks, with up to 3 agents at once")).to_be_visible()
    assert_accessible(page)
    assert not site.starts()

    button(page, "Start run").click()
    expect(page).to_have_url(re.compile(f"#/p/{site.project.id}/."))
    site.wait()
    assert site.merged() == ["f/a", "f/b", "f/c"]


def test_only_the_commands_that_were_shown_and_allowed_start(site, dashboard):
    plan = '[task.1]\ntitle = "Core"\nstatus = "pending"\nwave = 0\nverify_cmd = "{}"\n'
    page = dashboard.open("#/start")
    page.get_by_label("A plan file").check()
    page.get_by_label("Path of the plan").fill("spec/greet/spec.kvx")
    button(page, "Preview").click()
    refusal = site.json("fleet", "up", "--dry-run", "spec/greet/spec.kvx", code=3)
    for part in ("message", "remediation"):
        expect(page.get_by_role("alert")).to_contain_text(refusal[part].replace("`", ""))

    site.write("spec/greet/spec.kvx", plan.format("echo first"))
    button(page, "Preview").click()
    commands = page.get_by_role("region", name="Commands from the plan file")
    expect(commands).to_contain_text("echo first")
    expect(button(page, "Start run")).to_be_disabled()

    site.write("spec/greet/spec.kvx", plan.format("echo second"))
    page.get_by_label("Allow this command").check()
    button(page, "Start run").click()
    expect(commands).to_contain_text("echo second")
    expect(page.get_by_role("alert")).to_contain_text("nothing was started")
    expect(button(page, "Start run")).to_be_disabled()
    assert not site.starts()
