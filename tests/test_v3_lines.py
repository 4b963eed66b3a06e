"""The command lines that V3's users have in their scripts, typed in a folder that is no repository."""

import json
import shlex

import pytest

from .support.loops import LoopSite


@pytest.mark.outside
def test_v3s_lines_run_as_they_are_written_and_a_fleet_outlives_a_kill(tmp_path):
    with LoopSite(tmp_path) as site:

        def typed(line):
            return json.loads(site.cohorte(*shlex.split(line), cwd=site.folder))["data"]

        own = f"--json --data-dir {shlex.quote(str(site.data))}"
        places = "--profile repo/specs/profile.json --repo repo --worktrees trees"
        site.profile(["core", "web"])
        site.spec("banner", ["web"])
        site.add_remote()
        site.cohorte("doctor", cwd=site.folder)
        assert typed("--json init repo")["profile"]["project_id"]
        assert typed("--json status") == {"runs": []}

        result = typed(f"--json loop repo/specs/cart.json {places} --run-id demo-1 --live --agent scripted")
        assert typed(f"{own} resume demo-1 --live")["status"] == "waiting_user"
        assert typed(f"{own} approve {result['ship_request_id']}")["approved"]
        shipped = typed(f"{own} ship demo-1 --live")
        assert shipped["head_sha"] == site.remote_branches()[result["branch"]]
        assert typed(f"{own} delivery-status demo-1 --live --watch") == shipped

        site.script(held := "worker.banner.build-banner", "wait_at go; mkdir web; touch web/banner.txt")
        line = f"--json fleet repo/specs/cart.json repo/specs/banner.json {places} --fleet-id train-1 --live"
        fleet = site.start(*shlex.split(line), "--agent", "scripted", cwd=site.folder)
        site.agent(held)
        site.kill_supervisor()
        fleet.communicate()
        site.open()
        assert typed(f"{own} resume train-1 --live")["changed_files"] == ["core/cart.txt", "web/banner.txt"]
        assert (fleet.returncode, site.starts()[held], site.starts()["worker.cart.build-cart"]) == (4, 1, 2)
        assert {run["id"] for run in typed("--json status")["runs"]} == {"demo-1", "train-1"}

        try:
            assert typed(f"{own} service start")["running"]
            assert typed(f"{own} service status")["health"]["database"]["ok"]
        finally:
            typed(f"{own} service stop")
        assert not typed(f"{own} service status")["running"]
