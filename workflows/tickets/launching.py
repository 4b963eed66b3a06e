"""Launching tickets headless: a plan on the one engine, beside any `fleet up` run."""

from collections.abc import Collection, Sequence
from functools import partial

from ...domain.plan import Feature
from ...domain.states import RunState
from ...domain.stretches import feature_of
from ...domain.tickets import TicketStatus
from ...ports.tickets.log import Log
from ...ports.tickets.stepping import LIVE
from ...storage import events, registry, rows
from ...storage.database import Tx
from ...storage.runs import current_plan
from .. import control, hosting, preflight
from ..context import Context
from ..planning import Planner
from ..waiting import is_at_rest, reach, wait_until
from .branches import may_have_work
from .holding import already_launched, run_holding
from .stops import TicketsLaunched, stop_of

_AWAITED, _SHOWN = "awaited", "shown"


def launch_tickets(
    context: Context, slugs: Sequence[str], agent: str | None = None, wait: bool = True, agents: int | None = None
) -> TicketsLaunched:
    """Runs each ticket, named by its whole slug, from its cursor to a person's step, a handoff or its end.

    One that is not active is activated. A launch that was stopped, or lost its supervisor, is resumed. One that is
    under way is refused with the code RUN_UNFINISHED, so of two callers only one launches it. Any refusal comes before
    a change. With `wait` it returns when the run is at rest; `Stop.why` says how each ticket stands.
    """
    planner = _planner(context, agents)
    office, runs = planner.tickets.office, _orphans(context, planner, slugs)
    # The run of one that was put aside meanwhile only ends; then it is launched anew.
    stale = [slug for slug, run in runs.items() if wait and _was_put_aside(planner, run, slug)]
    for slug, run in runs.items():
        pinned = planner.database.read(lambda tx, run=run: current_plan(tx, run)).settings
        planner.tickets.check_secrets(office.folder.read(slug), pinned)
    runs = _finished_unseen(planner, set(runs.values()), slugs) | runs
    for run in dict.fromkeys(runs[slug] for slug in stale):
        if _resume(context, planner, run, wait):
            return _result(planner, slugs, runs, wait, interrupted=True)
    runs = {slug: run for slug, run in runs.items() if slug not in stale} | _orphans(context, planner, stale)
    if runs and (agent or agents):
        planner.warnings.append("A launch that is resumed keeps the agents that it began with.")
    resumed, interrupted = list(dict.fromkeys(runs.values())), False
    if fresh := [slug for slug in slugs if slug not in runs]:
        planner.tickets.settle()
        placed = planner.place(planner.tickets.features(fresh, agent, insists=True))
        run, interrupted = _start(context, planner, placed, wait)
        runs |= {each.ticket.slug: run for each in placed if each.ticket}
        for slug in (slug for slug in fresh if slug not in runs and office.folder.read(slug).status not in LIVE):
            office.activate(slug)
    interrupted = interrupted or any(_resume(context, planner, run, wait) for run in resumed)
    return _result(planner, slugs, runs, wait, interrupted)


def await_tickets(context: Context, runs: dict[str, str]) -> TicketsLaunched:
    """For those that were launched without `wait`. `runs` has each one's run, by its slug."""
    planner = _planner(context, None)
    interrupted = any(_resume(context, planner, run, wait=True) for run in dict.fromkeys(runs.values()))
    return _result(planner, list(runs), runs, True, interrupted)


def land_left_work(context: Context, slug: str, wait: bool = True) -> TicketsLaunched | None:
    """Takes the ticket's branch through the gate. None if it holds nothing that the checkout's branch lacks."""
    if not may_have_work(context.project, slug):
        return None
    planner = _planner(context, None)
    holding = partial(planner.database.read, lambda tx: run_holding(tx, slug))
    earlier = holding()
    if earlier and wait and planner.tickets.office.folder.read(slug).status is TicketStatus.DONE:
        # That run is about to land the work, or to leave the rest of it on the branch.
        if _is_at_work(context, earlier):
            wait_until(lambda: not holding() or is_at_rest(planner.database, earlier.id), reach(context.project))
        elif earlier.workflow == rows.TICKET_WORKFLOW and _resume(context, planner, earlier.id, wait):
            return _result(planner, [slug], {slug: earlier.id}, wait, interrupted=True)
    if still := holding():
        raise already_launched(slug, still)
    planner.tickets.settle()
    if not (feature := planner.tickets.landing(slug)):
        return earlier and _result(planner, [slug], {slug: earlier.id}, wait, interrupted=False)
    run, interrupted = _start(context, planner, planner.place([feature]), wait)
    return _result(planner, [slug], {slug: run}, wait, interrupted)


def _planner(context: Context, agents: int | None) -> Planner:
    git = preflight.checked_git(context.project)
    preflight.check_places(context.project)
    return Planner(context, git, context.project.open_database(), None, agents)


def _orphans(context: Context, planner: Planner, slugs: Sequence[str]) -> dict[str, str]:
    """By ticket, the runs to go on with."""
    found: dict[str, str] = {}
    for slug in slugs:
        if run := planner.database.read(lambda tx, slug=slug: run_holding(tx, slug)):
            if _is_at_work(context, run) or run.workflow != rows.TICKET_WORKFLOW:
                raise already_launched(slug, run)
            found[slug] = run.id
    return found


def _was_put_aside(planner: Planner, run: str, slug: str) -> bool:
    """Not one that is as it was launched, since its run was cut short before it could activate it."""
    folder = planner.tickets.office.folder
    if (status := folder.read(slug).status) in (*LIVE, TicketStatus.DONE):
        return False
    stretch = planner.database.read(lambda tx: current_plan(tx, run)).features[feature_of(slug)].ticket
    assert stretch
    return not stretch.steps or status is not stretch.found or bool(Log(folder).slug_with(stretch.activation))


def _finished_unseen(planner: Planner, resumed: Collection[str], slugs: Sequence[str]) -> dict[str, str]:
    """By ticket, the run that made it done, if the launch was cut short. The same command must not restart those."""

    def was_cut_short(tx: Tx, run: rows.RunRow) -> bool:
        has_crashed = run.state is RunState.RUNNING and not planner.project.supervisor_pid()
        receipt = registry.latest_artifact(tx, _receipt(run.id))
        return run.id in resumed or has_crashed or bool(receipt and receipt[1] == _AWAITED)

    def run_of(tx: Tx, slug: str) -> str | None:
        run = (outing := rows.last_outing(tx, feature_of(slug))) and rows.run(tx, outing[0])
        return run.id if run and run.workflow == rows.TICKET_WORKFLOW and was_cut_short(tx, run) else None

    folder = planner.tickets.office.folder
    done = [slug for slug in slugs if folder.read(slug).status is TicketStatus.DONE]
    return planner.database.read(lambda tx: {slug: run for slug in done if (run := run_of(tx, slug))})


def _receipt(run: str) -> str:
    return f"launch:{run}"


def _note(planner: Planner, run: str, standing: str) -> None:
    planner.database.write(lambda tx: registry.put_artifact(tx, _receipt(run), standing, "text/plain"))


def _is_at_work(context: Context, run: rows.RunRow) -> bool:
    return bool(context.project.supervisor_pid()) and run.state in (RunState.RUNNING, RunState.PAUSED)


def _resume(context: Context, planner: Planner, run: str, wait: bool) -> bool:
    """Whether the user interrupted it."""
    control.refuse_to_revive(context.project, planner.database, "a launch")
    return hosting.report(context, planner, run, wait, planner.database.read(events.latest)).interrupted


def _start(context: Context, planner: Planner, features: tuple[Feature, ...], wait: bool) -> tuple[str, bool]:
    if not features:
        return "", False
    control.refuse_to_revive(context.project, planner.database, "a launch")

    def stored() -> None:
        if wait and (outing := planner.outing(features[0].id)):
            _note(planner, outing.run, _AWAITED)

    began = hosting.launch(context, planner, features, wait, stored, workflow=rows.TICKET_WORKFLOW)
    assert began.run
    return began.run.id, began.interrupted


def _result(
    planner: Planner, slugs: Sequence[str], runs: dict[str, str], waited: bool, interrupted: bool
) -> TicketsLaunched:
    stops = [stop_of(planner, slug, runs.get(slug), waited) for slug in slugs]
    for run in set(runs.values()) if not interrupted else ():
        if is_at_rest(planner.database, run):
            _note(planner, run, _SHOWN)
    return TicketsLaunched(stops, planner.warnings, interrupted=interrupted, waited=waited and bool(runs))
