"""The subscribers of examples/, against a live run."""

import subprocess
import sys
from pathlib import Path

import pytest

from .support.site import COHORTE, PATIENCE

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize(
    "argv",
    [
        [sys.executable, "follow.py"],
        pytest.param(["node", "--experimental-websocket", "follow.mjs"], marks=pytest.mark.outside),
        pytest.param(["sh", "follow.sh"], marks=pytest.mark.outside),
    ],
    ids=lambda argv: argv[-1],
)
def test_it_prints_what_has_landed_and_what_lands_after_a_crash(site, argv):
    site.feature("early")
    site.feature("second", {"a": f"{site.gate('also')}; echo 1 >second-a.txt"})
    site.feature("late", {"a": f"{site.gate('go')}; echo 1 >late-a.txt"})
    status = site.up()
    site.await_event("feature.landed")
    env = site.env | {"PATH": f"{Path(COHORTE).parent}:{site.env['PATH']}", "FEED_URL": status["feed_url"]}
    words = [*argv[:-1], EXAMPLES / argv[-1]]
    process = subprocess.Popen(words, cwd=site.repo, env=env, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "feature.landed early\n"
    site.kill_supervisor()
    site.up("--resume")
    site.open("also")
    assert process.stdout.readline() == "feature.landed second\n"
    site.open()
    assert process.stdout.readline() == "feature.landed late\n"
    assert process.stdout.readline() == f"run.finished {status['run']['id']}\n"
    if argv[0] != "sh":  # that one goes on for later runs
        assert process.wait(PATIENCE) == 0
