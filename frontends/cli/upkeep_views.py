"""The results of `service`, `backup` and `restore`, as lines of text."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from ...domain.text import counted
from .views import Lines

if TYPE_CHECKING:
    from ...workflows.backing_up import BackedUp
    from ...workflows.booting import Installed, Resumed, Uninstalled
    from ...workflows.dashboard import Dashboard
    from ...workflows.restoring import Restored
    from ...workflows.serving import LiveService, Service


def service(result: Service) -> Lines:
    if not result.running:
        yield "The service is not running. `cohorte service start` starts it."
        return
    live = cast("LiveService", result)
    yield f"The service (process {live.pid}) listens on {live.socket}, since {live.started_at[:19]}Z."
    if not live.health["database"]["ok"]:
        yield f"warning: {live.health['database']['integrity']}"


def installed(result: Installed) -> Lines:
    yield f"Wrote {result.path}."
    more = f", and the variables in {result.env_file}" if result.env_file else ""
    yield f"Agents that it starts get {result.manager}'s environment, not your shell's, with today's PATH{more}."
    if not result.env_file:
        yield "No key was recorded. If they need one, install again with --env-file FILE."
    yield ""
    if result.manager == "systemd":
        yield "Next, enable it. The second command makes it run at boot, and not only while you are logged in:"
    else:
        yield "It runs at your next login. To load it now:"
    yield from (f"  {command}" for command in result.enable)


def uninstalled(result: Uninstalled) -> Lines:
    yield f"Removed {result.path}. Live runs go on." if result.removed else f"There is no {result.path}."


def resumed(result: Resumed) -> Lines:
    yield from (f"{root} has a supervisor." for root in result.resumed)
    yield from (f"{root} was not resumed. {why}" for root, why in result.failed.items())
    if not result.resumed and not result.failed:
        yield "No run is under way."


def backed_up(result: BackedUp) -> Lines:
    held = f"{counted(result.runs, 'run')} of all repositories, and {counted(result.refs, 'ref')} of this one"
    yield f"Wrote and verified {result.path} ({max(result.size / 1e6, 0.1):.1f} MB): {held}."


def restored(result: Restored) -> Lines:
    yield from (f"warning: {warning}" for warning in result.warnings)
    when = f" of {result.taken_at[:19].replace('T', ' ')} UTC" if result.taken_at else ""
    refs = counted(len(result.refs), "ref")
    yield f"Restored {refs}{when}." if result.refs_only else f"Restored the database{when}, and {refs}."
    if result.replaced:
        yield f"The one that it replaced is {result.replaced}; `cohorte restore` takes that too."
    for run, root in result.closed_runs.items():
        yield f"Run {run} was unfinished then, and has been ended. `cohorte fleet retry` in {root} goes on with it."
    yield "Next: cohorte fleet status"


def dashboard(result: Dashboard) -> Lines:
    yield result.url
