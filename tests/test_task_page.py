"""A task's and a feature's page in real Chromium."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from .support.accessible import assert_accessible
from .support.model import Model
from .support.origin import Origin
from .support.site import PATIENCE

pytestmark = pytest.mark.outside

MARKUP = "<img src=x onerror=alert(1)> [here](javascript:alert(1)) <a href=#x>link</a>"


def route(site, started, work):
    return f"#/p/{site.project.id}/{started['run']['id']}/{work}"


def steer(page, text):
    page.get_by_role("textbox", name="Message").fill(text)
    page.get_by_role("button", name="Send").click()


def test_a_long_transcript_follows_its_end_and_keeps_the_readers_place_through_a_reconnect(site, dashboard):
    site.gate("more"), site.gate("last")
    script = rf"""seq -f 'line %g' 3000; printf '\033[31mred\033[0m \342\200\256turned %s\n' '{MARKUP}'
        wait_at more; seq -f 'line %g' 3001 3500; wait_at last; seq -f 'line %g' 3501 3600
        head -c 1000000 /dev/zero | tr '\0' x; echo needle; wait_at never"""
    site.feature("f", {"a": script})
    page = dashboard.open(route(site, site.up(), "f/a"))
    log = page.get_by_role("log")
    expect(log.get_by_text(MARKUP)).to_be_in_viewport()
    assert not re.search("[\x1b\u202e]", log.inner_text())
    expect(log.locator("img, a")).to_have_count(0)
    assert log.locator(".entry").count() < 300

    chosen = log.get_by_text("line 2995", exact=True)
    chosen.select_text()
    place = chosen.bounding_box()
    site.open("more")
    expect(page.get_by_text("3,501 entries")).to_be_visible()
    dashboard.kill()
    site.open("last")
    dashboard.restart()
    expect(page.get_by_text("3,602 entries")).to_be_visible()
    assert chosen.bounding_box() == place
    log.evaluate("log => log.scrollTo(0, 0)")
    expect(log.get_by_text("line 1", exact=True)).to_be_in_viewport()
    assert page.evaluate("getSelection().toString().trim()") == "line 2995"

    page.get_by_role("button", name="Jump to latest").click()
    expect(log.get_by_text("xxxx")).to_be_in_viewport()
    page.get_by_role("searchbox").fill("LINE 350")
    expect(log.locator(".entry")).to_have_text(["line 350", *(f"line {n}" for n in range(3500, 3510))])
    page.get_by_role("searchbox").fill("needle")
    expect(log.locator("mark")).to_have_text("needle")
    log.get_by_role("button", name="Show all 1,000,006 characters").click()
    expect(log.get_by_role("button", name="Show less")).to_be_in_viewport()
    assert len(log.inner_text()) < 100_000


def test_a_message_has_a_receipt_and_a_refused_one_keeps_its_draft(site, dashboard):
    site.feature("f", {"a": f"work; {site.gate('go')}"})
    page = dashboard.open(route(site, site.up(), "f/a"))
    box, receipts = page.get_by_role("textbox", name="Message"), page.get_by_role("list", name="Your messages")
    site.agent("worker.f.a")
    steer(page, "x" * 20_001)
    expect(page.get_by_role("alert")).to_contain_text("over the limit")
    page.get_by_role("tab", name="Checks").click()
    page.get_by_role("tab", name="Transcript").click()
    expect(box).to_have_value("x" * 20_001)

    steer(page, "Use blue")
    expect(receipts).to_contain_text("Queued for the next attempt")
    expect(box).to_have_value("")
    site.kill_supervisor()
    page.get_by_role("button", name="Resume").click()
    site.open()
    expect(receipts.get_by_role("listitem")).to_have_text([re.compile("Use blue.*Heard by attempt 2, with its prompt")])
    site.wait()
    expect(page.get_by_text(site.json("view", "work", "f/a")["cannot_steer"].split("`")[0])).to_be_visible()
    expect(box).to_have_count(0)


def test_claudes_tool_calls_open_and_it_hears_a_message_in_mid_turn(site, dashboard):
    steered = threading.Event()

    def script(turn):
        if "use the blue one" in turn.text:
            return "Blue it is." if turn.step > 2 else ("Bash", {"command": "echo blue > f-a.txt"})
        if not turn.step:
            return ["First a look.", ("Bash", {"command": "cat README; exit 3"})]
        assert steered.wait(PATIENCE)
        return "Bash", {"command": "echo red > f-a.txt"}

    site.configure(worker="claude", retries=0)
    site.feature("f")
    with Model(script) as model:
        site.env |= model.env
        page = dashboard.open(route(site, site.up(), "f/a"), theme="dark")
        log = page.get_by_role("log")
        log.get_by_role("button", name=re.compile("Bash cat README; exit 3 Failed")).click()
        expect(log.get_by_role("definition").last).to_contain_text("start")
        steer(page, "use the blue one")
        expect(page.get_by_text("With the agent")).to_be_visible()
        site.await_file("steering.jsonl", "use the blue one")
        steered.set()
        expect(page.get_by_text("Heard by attempt 1, in mid-turn")).to_be_visible()
        expect(log.locator(".entry-text")).to_have_text(["First a look.", "Blue it is."])
        site.wait()
    expect(log.locator(".entry-steer")).to_contain_text("use the blue one")
    assert site.show("f-a.txt") == "blue"
    assert_accessible(page)


def test_findings_stand_on_their_lines_and_a_comment_by_keyboard_reaches_a_fixer(site, dashboard):
    findings = [
        {"severity": "low", "path": "a.py", "line": 2, "message": f"On its line {MARKUP}"},
        {"severity": "low", "path": "a.py", "line": 60, "message": "Outside the hunks"},
        {"severity": "low", "message": "About no file"},
    ]
    site.commit({"a.py": "def greet():\n    return 1\n" + "pass\n" * 80})
    site.configure(reviewer="scripted", approve=["land"])
    site.feature("f", {"a": {"touches": ["a.py"], "script": "sed -i 's/return 1/return 2/' a.py"}})
    site.script("reviewer.f", f"report '{json.dumps({'verdict': 'approve', 'findings': findings})}'")
    site.script("fixer.f", "echo '# mended' >>a.py")
    page = dashboard.open(route(site, site.run(code=4), "f?tab=diff"))
    panel = page.get_by_role("tabpanel")
    expect(panel.locator(".line-added .syntax-keyword")).to_have_text("return")
    expect(panel.locator(".line-added + .notes")).to_contain_text(f"On its line {MARKUP}")
    expect(panel.get_by_text("Outside the hunks")).to_be_visible()
    expect(panel.get_by_text("About no file")).to_be_visible()

    panel.get_by_role("button", name="Comment on line 1").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(panel.get_by_role("textbox", name="Comment on line 2")).to_be_focused()
    page.keyboard.type("Name this number")
    assert_accessible(page)
    page.keyboard.press("Control+Enter")
    comment = panel.locator(".note", has_text="Name this number")
    expect(comment).to_contain_text("Addressed")
    assert re.search(r"a\.py:2\b.*Name this number", site.prompt("fixer.f"), re.DOTALL)
    comment.get_by_role("link", name="See the fix").click()
    expect(panel.locator(".line-added")).to_have_text(["# mended"])


def test_a_phone_shows_red_checks_earlier_attempts_and_a_huge_diff_that_takes_a_comment(site, dashboard):
    verify = ["sh", "-c", "grep -q 'try 2' f-a.txt || { echo 'not yet'; exit 1; }"]
    script = 'echo "this is try $attempt"; seq -f "try $attempt %g" 3000 >f-a.txt'
    site.configure(checks={"a": ["true"], "z": ["sh", "-c", "echo 'it broke'; ! test -e f-a.txt"]}, fix_cycles=0)
    site.feature("f", {"a": {"script": script, "verify": verify, "criteria": ["c"]}}, criteria={"c": "It greets"})
    page = dashboard.open(route(site, site.run(code=1), "f"), width=390, has_touch=True)
    panel = page.get_by_role("tabpanel")
    expect(panel.get_by_role("listitem").filter(has_text="It greets")).to_contain_text("verify passed")
    assert_accessible(page)
    page.get_by_role("tab", name="Checks").click()
    expect(panel.locator(".check").first).to_contain_text(re.compile("Exit 1.*it broke"))
    assert_accessible(page)

    page.get_by_role("tab", name="Attempts").click()
    expect(panel.get_by_role("listitem").last).to_contain_text(re.compile("Failed.*not yet"))
    assert_accessible(page)
    panel.get_by_role("link", name="Transcript of a, attempt 1").click()
    expect(page.get_by_role("log")).to_contain_text("this is try 1")
    page.go_back()
    panel.get_by_role("link", name="Changes of a, attempt 1").click()
    panel.locator(".file-head").scroll_into_view_if_needed()
    expect(panel.locator(".line").first).to_have_text("try 1 1")

    panel.get_by_role("combobox", name="Attempt").select_option("")
    expect(panel.locator(".line").first).to_have_text("try 2 1")
    assert panel.locator(".line").count() < 500
    panel.get_by_role("button", name="Comment on added line 3", exact=True).tap()
    panel.get_by_role("textbox").fill("Far too many")
    panel.get_by_role("button", name="Send to a fixer").tap()
    site.agent("fixer.f")
    assert "Far too many" in site.prompt("fixer.f")


def test_a_file_of_a_huge_diff_opens_from_the_list_and_a_comment_on_landed_work_starts_a_run(site, dashboard):
    site.commit({"z.py": "kept = 1\ngone = 2\n"})
    script = "for n in $(seq 250); do seq -f 'x = %g' 100 >m$n.py; done; echo 'kept = 1' >z.py"
    site.feature("f", {"a": {"touches": ["*.py"], "script": script}})
    site.script("fixer.f", "echo 'gone = 2' >>z.py")
    first = site.run()
    page = dashboard.open(route(site, first, "f/a?tab=diff"))
    page.get_by_role("navigation", name="Changed files").get_by_title("z.py").click()
    file = page.locator("[data-path='z.py']")
    expect(file.get_by_role("heading")).to_be_in_viewport()
    file.get_by_role("button", name="Show the file").click()
    file.get_by_role("button", name="Comment on removed line 2").click()
    assert page.locator(".line").count() < 1000
    file.get_by_role("textbox").fill("Put it back")
    file.get_by_role("button", name="Send to a fixer").click()
    expect(page.locator(".note", has_text="Put it back")).to_contain_text("Addressed")
    assert first["run"]["id"] not in page.url
    assert "Put it back" in site.prompt("fixer.f")


def test_a_feature_shows_where_it_is_delivered(site, dashboard):
    site.configure(land="pr")
    Origin(site)
    site.feature("f")
    page = dashboard.open(route(site, site.up(), "f"))
    card = page.get_by_role("region", name="Pull request")
    expect(card.get_by_role("definition").first).to_have_text("cohorte/f")
    assert_accessible(page)
