"""The dashboard's controls beyond the home page's own, and a token that is no longer good."""

import shutil

import pytest
from playwright.sync_api import expect

from cohorte.ports.agents.credentials import DASHBOARD_TOKENS

from .support.loops import LoopSite

pytestmark = pytest.mark.outside


@pytest.fixture
def site(tmp_path):
    with LoopSite(tmp_path) as made:
        yield made


def test_a_redo_keeps_its_note_through_a_refusal_and_is_followed_to_its_run(site, dashboard):
    (site.repo / "specs/cart.json").unlink()
    site.configure()
    site.feature("f")
    site.script("fixer.f", "wait_at never")
    first = site.run()["run"]["id"]
    page = dashboard.open(f"#/p/{site.project.id}/{first}/f")
    page.get_by_role("button", name="Redo").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("button", name="Redo")).to_be_disabled()
    dialog.get_by_role("textbox").fill("Make it blue")
    site.write("cohorte.toml", "[broken")
    dialog.get_by_role("button", name="Redo").click()
    expect(dialog.get_by_role("alert")).to_contain_text("cohorte.toml")

    site.configure()
    dialog.get_by_role("button", name="Redo").click()
    site.agent("fixer.f")
    assert "Make it blue" in site.prompt("fixer.f")
    page.get_by_role("button", name="Cancel").click()
    assert first not in page.url
    dialog.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("region", name="Results")).to_contain_text("Cancelled")
    assert site.status()["features"][0]["state"] == "cancelled"


def test_a_v3_run_is_resumed_and_approved(site, dashboard):
    site.script("worker.cart.build-cart", "wait_at go; mkdir -p core; echo done >core/made")
    loop = site.start(*site.words())
    site.agent("worker.cart.build-cart")
    site.kill_supervisor()
    loop.communicate()
    needs = dashboard.open().get_by_role("region", name="Needs you")
    needs.get_by_role("button", name="Resume").click()
    site.open()
    needs.get_by_role("button", name="Approve", exact=True).click()
    expect(needs).to_contain_text("ready to ship")
    assert site.starts()["worker.cart.build-cart"] == 1


def test_a_refused_token_is_told_from_a_server_that_is_away(site, dashboard):
    page = dashboard.open()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    dashboard.kill()
    banner = page.get_by_role("status", name="Connection")
    expect(banner).to_contain_text("Reconnecting")
    shutil.rmtree(site.data / DASHBOARD_TOKENS)
    dashboard.ui.start("--port", str(dashboard.ui.port))
    expect(banner).to_contain_text("refuses this page's token")
    page.close()
    dashboard.problems[:] = [each for each in dashboard.problems if "403" not in each]
