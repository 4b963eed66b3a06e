"""A run's page, in real Chromium."""

import json
import re

import pytest

from .support.accessible import assert_accessible

pytestmark = pytest.mark.outside

USAGE = """report '{"usage": {"input_tokens": 1000, "output_tokens": 200, "estimated_cost": 0.25}}'"""


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    return expect


def open_run(site, dashboard, **options):
    return dashboard.open(f"#/p/{site.project.id}/{site.status()['run']['id']}", **options)


def node(page, key):
    return page.locator(f'[data-key="{key}"]')


def places(page):
    return page.locator(".plan-task").evaluate_all("nodes => nodes.map(node => node.style.cssText)")


def start_shop(site):
    """`cart/core` and `cart/aside` work until the gate opens. All else waits for `cart/core`."""
    site.configure(checks={"test": ["true"]}, tables={"budget": {"run": {"cost": 10.0}}})
    held = f"wait_at go; work; {USAGE}"
    tasks = {
        "core": {"script": held, "title": "<b>Core</b>"},
        "api": {"requires": ["core"]},
        "page": {"requires": ["api"]},
        "aside": held,
    }
    site.feature("cart", tasks)
    site.feature("pay", requires=["cart"])
    site.up()
    site.agent("worker.cart.core"), site.agent("worker.cart.aside")


def test_the_graph_says_why_work_waits_and_follows_a_run_across_a_kill_without_moving(site, dashboard, expect):
    start_shop(site)
    page = open_run(site, dashboard)
    summary, graph = page.get_by_role("region", name="Summary"), page.get_by_role("listbox", name="Plan graph")
    expect(node(page, "cart/core")).to_contain_text(re.compile(r"<b>Core</b>.*Working \d"))
    expect(node(page, "cart/api")).to_contain_text("Waits for core")
    expect(node(page, "pay/a")).to_contain_text("Waits for cart to land")
    expect(graph.get_by_role("option", name=re.compile("task, .*critical path"))).to_have_count(4)
    expect(summary).to_contain_text("Unknown share of $10.00")
    expect(page.get_by_role("region", name="Actors")).to_contain_text("cart/aside")
    before = places(page)

    node(page, "cart/api").click()
    details = page.get_by_role("region", name="Selected work")
    expect(details).to_contain_text(re.compile("Needs.*core.*Needed by.*page"))
    expect(node(page, "cart/aside")).to_have_class(re.compile("is-dim"))
    expect(node(page, "cart/page")).not_to_have_class(re.compile("is-dim"))
    assert_accessible(page)

    site.kill_supervisor()
    expect(page.get_by_role("region", name="Needs you")).to_be_visible()
    site.up("--resume")
    site.await_event("attempt.adopted", 2)
    site.open()
    expect(summary).to_contain_text("2 of 2 features")
    expect(summary).to_contain_text("5% of $10.00")
    expect(node(page, "pay/a")).to_have_attribute("data-state", "merged")
    assert places(page) == before
    expect(page.get_by_role("option", name="Adoption")).to_have_count(1)
    page.get_by_role("option", name="Supervisor died").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("The supervisor died")


def test_the_plan_is_searched_zoomed_and_walked_and_a_phone_gets_a_list(site, dashboard, expect):
    start_shop(site)
    page = open_run(site, dashboard, theme="dark", height=1100)
    graph, scale = page.get_by_role("listbox", name="Plan graph"), page.locator(".plan-scale")
    page.get_by_role("button", name="Zoom in").click()
    expect(scale).not_to_have_text("100%")
    page.get_by_role("button", name="Fit the plan").click()
    start = node(page, "cart/core").bounding_box()
    page.mouse.move(start["x"] + 9, start["y"] + 9)
    page.mouse.down()
    page.mouse.move(start["x"] + 59, start["y"] + 9, steps=2)
    page.mouse.up()
    expect(graph).not_to_have_attribute("aria-activedescendant", re.compile("."))
    assert node(page, "cart/core").bounding_box()["x"] == start["x"] + 50
    page.mouse.wheel(0, -100)
    expect(scale).to_have_text("128%")

    page.get_by_role("searchbox", name="Find a task").fill("CORE")
    expect(page.get_by_text("1 match")).to_be_visible()
    page.keyboard.press("Enter")
    expect(node(page, "cart/core")).to_have_attribute("aria-selected", "true")
    graph.press("ArrowRight")
    expect(node(page, "cart/api")).to_have_attribute("aria-selected", "true")
    assert_accessible(page)
    graph.press("Enter")
    expect(page).to_have_url(re.compile("/cart/api$"))

    phone = open_run(site, dashboard, width=390)
    expect(node(phone, "cart/api")).to_contain_text("Waits for core")
    assert_accessible(phone)
    phone.get_by_role("combobox", name="Show").select_option("Running")
    expect(phone.get_by_role("list", name="Features").get_by_role("link")).to_have_text(
        ["Feature cart", "<b>Core</b>", "Do aside"]
    )


def test_a_finished_run_replays_with_no_call_until_gc_takes_its_events(site, dashboard, expect):
    start_shop(site)
    site.open()
    site.wait()
    page = open_run(site, dashboard)
    summary, slider = page.get_by_role("region", name="Summary"), page.get_by_role("slider", name="Replay the run")
    expect(summary).to_contain_text("$0.50")
    expect(slider).to_be_visible()
    dashboard.kill()
    sent = len(dashboard.sent)

    slider.press("Home")
    expect(summary).to_contain_text(re.compile("0 of 2 features.*0 of 5 merged.*Unknown"))
    expect(node(page, "cart/api")).to_contain_text("Waits for core")
    expect(page.locator(".time-cursor")).to_be_visible()
    assert_accessible(page)
    slider.fill("480")
    expect(node(page, "cart/page")).to_have_attribute("data-state", "merged")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator(".time-cursor")).to_have_count(0)
    expect(summary).to_contain_text("5 of 5 merged")
    assert not [json.loads(each) for each in dashboard.sent[sent:] if each.startswith("{")]

    site.json("fleet", "gc", "--older-than", "0")
    dashboard.restart()
    expect(page.get_by_text("This run cannot be replayed")).to_be_visible()
    expect(slider).to_have_count(0)


def test_nodes_say_what_they_need_of_you_and_dismissed_work_leaves_at_once(site, dashboard, expect):
    site.configure(approve=["land"], retries=0)
    site.feature("asks", {"a": """report '{"question": "Which colour?"}'"""})
    site.feature("fails", {"a": "exit 1"})
    site.feature("ready")
    site.run(code=4)  # nothing is at work now, so no other event wakes the page
    page = open_run(site, dashboard)
    expect(node(page, "asks/a")).to_contain_text("Needs your answer")
    expect(node(page, "ready")).to_contain_text("Needs your approval")

    needs = page.get_by_role("region", name="Needs you")
    needs.get_by_role("button", name="Dismiss").click()
    expect(needs).not_to_contain_text("is blocked")
    assert [event["feature"] for event in site.events("work.dismissed")] == ["fails"]
    page.goto(f"{page.url}/fails")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button", name="Dismiss")).to_have_count(0)
