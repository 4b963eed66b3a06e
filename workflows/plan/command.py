"""The operation: start or find a planning run, follow it, write its specs, and start the fleet."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from ...domain.commands import Revise
from ...domain.errors import CohorteError, Exit, Refusal, UsageError
from ...domain.outline import Outline
from ...domain.proposal import FEATURE, REFUSED, TASK
from ...domain.states import Role, RunState, Stopping, TaskState
from ...domain.text import counted
from ...ports.formats.plans.catalog import read_plan
from ...ports.formats.proposal import read_proposal
from ...ports.formats.v3.brainstorm import Brief
from ...ports.git.process import Git
from ...storage import approvals, artifacts, attempts, projects, rows, runs
from ...storage.database import Database
from ...supervisor import builds
from ...supervisor.compatibility import RUN_FORMAT, refuse_unreadable
from ...supervisor.link import refuse_other_data_dir
from .. import amending, approving, control, hiring, preflight, spreading
from ..context import Context, option
from ..enrolling import enrol
from ..launched import Launched
from ..preview import Preview
from ..settings import compile_settings
from ..spec_tools.rendering import keep_rendered
from ..status import RunView, read_status
from ..submitting import submit
from . import conferring, drafting, wishing
from .conferring import Asker


class NoProposal(CohorteError):
    exit_code = Exit.BLOCKED
    default_code = "PLAN_FAILED"
    default_impact = "No spec was written."


@dataclass(frozen=True)
class PlanRequest:
    wish: tuple[str, ...] = option(
        (), "what you want: words, the path of a file, or - for standard input", metavar="WHAT", positional=True
    )
    brief: str | None = option(None, "plan from the latest brief of this feature", metavar="FEATURE")
    agent: str | None = option(
        None, "who plans; by default the `planner` role's agent, or the worker's", metavar="NAME"
    )
    assume: bool = option(False, "the agent asks nothing, and lists what it has assumed")
    dry_run: bool = option(False, "show the proposal, and write no spec")
    run: bool = option(False, "after a yes, start the fleet on the specs, or add them to the live run")
    yes: bool = option(False, "with --run: do not ask")
    resume: str | None = option(None, "come back to a plan; by default the latest", metavar="RUN", bare="")
    stop: str | None = option(
        None, "end an unfinished plan and its agent; by default the latest", metavar="RUN", bare=""
    )


@dataclass(frozen=True)
class Planned:
    view: ClassVar[str] = "plan"

    # `proposed`, `written` or `started`; or how the run stands: `asking`, `waiting`, `running`, `cancelled`, …
    outcome: str
    run: RunView
    next_command: str | None
    exit_code: Exit = Exit.OK
    requests: list[approving.RequestView] = field(default_factory=list[approving.RequestView])
    questions: list[str] = field(default_factory=list[str])
    waits: list[str] = field(default_factory=list[str])
    summary: str = ""
    assumptions: list[str] = field(default_factory=list[str])
    features: list[Outline] = field(default_factory=list[Outline])
    files: list[str] = field(default_factory=list[str])
    preview: Preview | None = None
    warnings: list[str] = field(default_factory=list[str])
    shown: bool = False  # the proposal has been emitted
    fleet: Launched | None = None


def plan(context: Context, request: PlanRequest) -> Planned:
    _check_usage(request)
    project, ask = context.project, context.asker(request.wish == ("-",))
    if request.run and not request.yes and not ask:
        advice = "Add --yes; or leave out --run, read the specs, and then run `cohorte fleet up`."
        raise Refusal("--run starts the fleet after a yes, and there is no terminal to ask on.", advice)
    git, database = preflight.checked_git(project), project.open_database()
    if request.run and not drafting.live_run(database):
        hiring.check_agents(compile_settings(git, Path(project.root))[0], (), Path(project.root))
    if request.wish or request.brief is not None:
        run_id = _begin(context, git, database, request)
        database = project.open_database()
    else:
        run_id = conferring.find_plan(database, request.resume or request.stop, open_first=request.stop is not None)
    try:
        if request.stop is None:
            conferring.confer(context, database, run_id, ask, request.assume)
        else:
            control.stop(project, database, run_id, Stopping.ABANDON)
    except KeyboardInterrupt:
        return replace(_standing(context, git, database, run_id, request), exit_code=Exit.INTERRUPTED)
    standing = _standing(context, git, database, run_id, request)
    if request.stop is not None:
        return replace(standing, exit_code=Exit.OK)
    if standing.run.state not in (RunState.DONE, RunState.BLOCKED):
        return standing
    return _conclude(context, git, database, standing, request, ask)


def _check_usage(request: PlanRequest) -> None:
    if bool(request.wish) + sum(each is not None for each in (request.brief, request.resume, request.stop)) != 1:
        example = 'As in `cohorte plan "add a --verbose flag"`, or `gh issue view 12 | cohorte plan -`.'
        raise UsageError("Give one of: what you want, --brief, --resume, or --stop.", example)
    if request.stop is not None and request != PlanRequest(stop=request.stop):
        raise UsageError("--stop takes no other option.", "Leave them out.")
    if request.resume is not None and request.agent is not None:
        raise UsageError("--resume goes on with the agent that began.", "Leave out --agent.")
    if request.run and request.dry_run:
        raise UsageError("--dry-run writes no spec, so there is nothing to run.", "Give one of --run and --dry-run.")
    if request.yes and not request.run:
        raise UsageError("--yes answers the question of --run.", "Add --run; or, to be asked nothing, give --assume.")


def _begin(context: Context, git: Git, database: Database, request: PlanRequest) -> str:
    """All that can be refused is, before an agent is paid."""
    project, root = context.project, Path(context.project.root)
    preflight.check_places(project)
    if not request.dry_run:
        drafting.check_room(root)
    control.refuse_to_revive(project, database, "planning")
    given = wishing.read_wish(context, request.wish) if request.wish else _stored_brief(database, request.brief or "")
    compiled = wishing.compile_wish(git, root, database, given, request.agent, request.assume)
    settings, features = compiled.settings, compiled.features
    hiring.check_agents(settings, features, root)
    billed = hiring.who_is_billed(settings, features)
    refuse_other_data_dir(project)
    refuse_unreadable(project, database, Revise(features))  # a live supervisor of another build could not read it
    spreading.disclose(context, settings)
    database = project.create_database()
    projects.ensure_registered(database, project.root)
    settings = replace(settings, build=builds.own_id(), run_format=RUN_FORMAT)
    told = enrol(project)
    run_id = submit(database, rows.PLAN_WORKFLOW, replace(compiled, settings=settings))
    for warning in (*wishing.warnings_of(git, compiled), *told):
        context.emit(f"warning: {warning}")
    for agent, payer in billed.items():
        context.emit(f"{agent} is billed to {payer}.")
    context.emit(f"{settings.worker.name} is studying the repository. To watch: `cohorte fleet logs -f --run {run_id}`")
    return run_id


def _stored_brief(database: Database, feature_id: str) -> Brief:
    from ..brainstorm.briefs import require_brief

    return database.read(lambda tx: require_brief(tx, feature_id))[0]


def _standing(context: Context, git: Git, database: Database, run_id: str, request: PlanRequest) -> Planned:
    status = read_status(context.project, database, run_id)
    assert status.run
    pending = database.read(lambda tx: approvals.pending(tx, run_id))
    question = database.read(lambda tx: conferring.open_question(tx, run_id))
    flags = "".join(f" --{name.replace('_', '-')}" for name in ("dry_run", "run", "yes") if getattr(request, name))
    return Planned(
        "asking" if question else status.run.state,
        status.run,
        status.next_command and status.next_command + flags,
        Exit.UNFINISHED,
        database.read(lambda tx: [approving.view(tx, each) for each in pending]),
        question.summary.split("\n") if question else [],
        [*status.waits, *(task.reason for task in status.features[0].tasks if task.reason and not pending)],
        warnings=wishing.warnings_of(git, database.read(lambda tx: runs.plan(tx, run_id, 1))),
    )


def _conclude(
    context: Context, git: Git, database: Database, standing: Planned, request: PlanRequest, ask: Asker | None
) -> Planned:
    run_id = standing.run.id
    task = database.read(lambda tx: rows.task(tx, run_id, FEATURE, TASK))
    report = task.artifact and database.read(lambda tx: artifacts.get(tx, task.artifact or ""))
    if not report:
        raise _failure(database, task, run_id, None)
    proposal = read_proposal(report)
    drafts = drafting.Drafts(context.project, run_id, report, proposal)
    if task.state is not TaskState.MERGED:
        raise _failure(database, task, run_id, drafts.folder)
    if not request.dry_run:
        drafts.publish()
        keep_rendered(context.cwd)
    paths = {
        drafting.label_of(Path(context.project.root), each.id): drafts.path_of(each.id) for each in proposal.features
    }
    try:
        names, preview, warnings = drafting.forecast(context, git, database, list(paths.values()))
    except Refusal as refusal:
        if request.run:
            refusal.impact = "The specs are written, and the fleet was not started."
            raise
        names, preview = [each.id for each in proposal.features], None
        warnings = [f"A fleet would refuse this. {refusal.message} {refusal.remediation}"]
    result = Planned(
        "proposed" if request.dry_run else "written",
        standing.run,
        f"cohorte plan --resume {run_id}"
        if request.dry_run
        else drafting.way_to_run(Path(context.project.root), database, names),
        summary=proposal.summary,
        assumptions=[*proposal.assumptions, *(f"Left open: {each}" for each in proposal.questions)],
        features=[read_plan(path, label).features[0] for label, path in paths.items()],
        files=list(paths),
        preview=preview,
        warnings=list(dict.fromkeys([*standing.warnings, *warnings])),
    )
    return _start(context, database, result, names, None if request.yes else ask) if request.run and names else result


def _start(context: Context, database: Database, result: Planned, names: list[str], ask: Asker | None) -> Planned:
    context.emit(result)
    result, live = replace(result, shown=True), drafting.live_run(database)
    what = counted(len(names), "feature")
    question = f"Add {what} to run {live[0]}?" if live else f"Start the fleet on {what}?"
    if ask and (ask(f"\n{question} [y/N] ") or "").lower() not in ("y", "yes"):
        return result
    fleet = amending.enlist(context, lambda planner: planner.select(names, everything=False), foreground=False)
    return replace(result, outcome="started", fleet=fleet, next_command=fleet.next_command)


def _failure(database: Database, task: rows.TaskRow, run_id: str, kept: Path | None) -> NoProposal:
    tried = database.read(lambda tx: attempts.history(tx, run_id, FEATURE, Role.WORKER, TASK))
    failure = tried[-1].notes.failure if tried else None
    details = {"run": run_id, "proposal": kept and str(kept)}
    impact = "No spec was written." + (f" The planner's last answer is kept in {kept}." if kept else "")
    if failure and failure.summary.startswith(REFUSED):
        errors = [line.removeprefix("- ") for line in failure.output.split("\n")]
        said = f"The proposal still has errors, after {counted(len(tried), 'attempt')}:\n{failure.output}"
        advice = "Mend it there and copy its specs in with yours, or run `cohorte plan` again with more to go on."
        return NoProposal(said, advice, impact=impact, details=details | {"errors": errors})
    cause = f"{failure.summary}. {failure.quote}" if failure and not failure.halt else task.reason or ""
    advice = f"See `cohorte fleet logs --run {run_id}`. Mend the cause, then run `cohorte plan` again."
    said = f"There is no proposal. {cause.partition(' Mend the cause')[0]}".strip()
    return NoProposal(said, advice, impact=impact, details=details)
