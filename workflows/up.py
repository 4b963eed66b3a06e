"""`fleet up`: check a plan, and start it or resume it.

Most imports are late, so that the supervisor's interpreter is started first and loads meanwhile.
"""

import os
from contextlib import nullcontext
from dataclasses import dataclass, replace

from ..domain import limits
from ..domain.errors import Refusal, UsageError, require_within
from ..domain.plan import Plan
from ..supervisor.head_start import standing_by
from .context import Context, RunRequest, option
from .launched import Launched
from .preview import preview
from .status import open_run


@dataclass(frozen=True)
class UpRequest(RunRequest):
    run: str | None = option(None, "with --resume: the run to continue", metavar="RUN")
    specs: tuple[str, ...] = option(
        (), "a feature's or a ticket's name, or the path of a spec or of any plan file", metavar="SPEC", positional=True
    )
    all: bool = option(False, "every feature in the folder of specs that has not landed; the default with no SPEC")
    agents: int | None = option(None, "agents at once, in place of the config's", metavar="N", short="-n")
    foreground: bool = option(False, "show progress and return as `fleet wait` does; Ctrl-C stops the run")
    dry_run: bool = option(False, "show the order, overlaps, critical path and commands; start nothing")
    prompt_report: bool = option(False, "with --dry-run: show the size of each layer of each task's prompt")
    check_base: bool = option(False, "first run the checks on the base alone, and warn if it is red")
    resume: str | None = option(None, "continue an unfinished run and adopt its agents", metavar="RUN", bare="")
    max_fail: int | None = option(None, "stop the run after this many failed attempts", metavar="K")
    restart: bool = option(False, "start the supervisor again if it dies")
    profile: str | None = option(None, "for V3's JSON specs: the project's profile", metavar="FILE")
    agent: str | None = option(
        None, "for V3's JSON specs: the agent of every role; for tickets: their agent", metavar="NAME"
    )


def up(context: Context, request: UpRequest) -> Launched:
    _check_usage(request)
    with nullcontext() if request.dry_run else standing_by(context.project):
        return _start(context, request) if request.resume is None else _resume(context, request)


def _resume(context: Context, request: UpRequest) -> Launched:
    from ..storage import events
    from . import preflight
    from .enrolling import enrol
    from .hosting import host

    preflight.checked_git(project := context.project)
    database, run = open_run(project, request.resume or request.run)
    try:
        told = enrol(project)
    except Refusal as refusal:  # a run goes on with what it pinned, whatever the config has become
        told = [f"Notifications stay as they were. {refusal.message}"]
    since = database.read(events.latest)
    return host(context, database, run.id, request.foreground, since, None, request.restart, told)


def _start(context: Context, request: UpRequest) -> Launched:
    from ..supervisor.link import refuse_other_data_dir
    from . import preflight
    from .hosting import launch, not_started
    from .planning import Choice, Planner
    from .submitting import refuse_second_fleet

    project = context.project
    git, database = preflight.checked_git(project), project.open_database()
    preflight.check_places(project)
    warnings: list[str] = []
    try:
        database.read(refuse_second_fleet)
        refuse_other_data_dir(project)
    except Refusal as refusal:
        if not request.dry_run or refusal.code != "RUN_UNFINISHED":
            raise
        warnings.append(f"{refusal.message} Until it ends, this plan would be refused.")
    planner = Planner(context, git, database, None, request.agents, request.max_fail, request.dry_run)
    planner.warnings += warnings
    planner.choice = Choice(request.profile and os.path.join(context.cwd, request.profile), request.agent, True)
    named = request.specs or planner.specs.codifys(every=request.all)
    features = planner.select(named, request.all or not request.specs)
    if request.check_base and features:
        from .trial import try_the_base

        planner.disclose()
        try_the_base(project, git, planner.settings)
        planner.database = project.open_database()
    placed = planner.place(features)
    if request.dry_run and placed:
        shown = preview(plan := Plan(planner.settings, placed))
        if cluster := plan.settings.executor:
            from .spreading import destination

            shown = replace(shown, executor=destination(git, cluster))
        if request.prompt_report:
            from .prompt_reports import foreseen

            shown = replace(shown, prompt_reports=foreseen(project, plan))
        return not_started(planner, shown)
    return launch(context, planner, placed, request.foreground, restart=request.restart)


def _check_usage(request: UpRequest) -> None:
    is_tuned = any(each is not None for each in (request.agents, request.max_fail, request.profile, request.agent))
    if request.resume is not None and (
        request.specs or request.all or is_tuned or request.dry_run or request.check_base
    ):
        advice = "Leave out SPEC, --all, -n, --max-fail, --profile, --agent, --dry-run and --check-base."
        raise UsageError("--resume continues a run with the plan and settings that it started with.", advice)
    if request.run and (request.resume is None or request.resume not in ("", request.run)):
        raise UsageError("--run names the run that --resume continues.", "Use `cohorte fleet up --resume RUN`.")
    if request.prompt_report and not request.dry_run:
        advice = "Add --dry-run; or, once it runs, use `cohorte fleet brief FEATURE --prompt-report`."
        raise UsageError("--prompt-report measures the prompts of a plan that is not started.", advice)
    if request.dry_run and request.foreground:
        raise UsageError("--dry-run starts nothing, so there is nothing to follow.", "Leave out --foreground.")
    if request.dry_run and request.restart:
        raise UsageError("--dry-run starts nothing, so there is nothing to restart.", "Leave out --restart.")
    require_within("--agents", request.agents, 1, limits.AGENTS)
    require_within("--max-fail", request.max_fail, 1, 10**6)
