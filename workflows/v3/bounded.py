"""One bounded change, through build, checks and review to a ship request: `patch`, `refactor` and `align-ds`.

A command's request extends `ChangeRequest`, and it returns `run_change(...)`. Its row in `conclusions.py` names a
function that makes its result from `finished_change(located)`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...domain import limits
from ...domain.compiling import digest_of
from ...domain.delivery import Delivery
from ...domain.plan import Feature, Plan, Settings, Standard, Step, Task
from ...domain.states import Role
from ...domain.text import listing, one_line
from ...domain.v3_records import RunContext
from ...domain.validation import check_plan
from ...ports.formats.v3.briefs import about_project
from ...ports.formats.v3.outlining import entries_of
from ...ports.formats.v3.reading import fault
from ...ports.formats.v3.runnable import check_profile
from ...ports.local.secrets import masked
from ...storage import registry
from ...storage.database import Tx
from ...supervisor.head_start import standing_by
from .. import hiring, spreading
from ..context import option
from ..importing import within
from . import branching, results, starting, worktrees
from .baselines import Baseline, require_baseline
from .bounds import checks_for, is_below, surfaces_for
from .conclusions import order_of
from .evidence import CheckResult
from .features import ABOUT_PROJECT, check_programs
from .following import live_option
from .grounds import Grounds, GroundsRequest, agent_option, path_of
from .locating import Located
from .release_notes import notes_on

_MAY_WIDEN = (Role.MANAGER, Role.MAIN)  # so neither is called


@dataclass(frozen=True)
class ChangeRequest(GroundsRequest):
    worktrees: str | None = option(None, "where to check the result out; by default the data folder", metavar="DIR")
    run_id: str | None = option(None, "a name for the run, of a-z, 0-9 and -; by default a new one", metavar="ID")
    agent: str | None = agent_option()
    live: bool = live_option("agents are called")


@dataclass(frozen=True)
class Change:
    id: str  # a slug: its feature's, and a part of the branch's name
    title: str
    source: str  # what refusals call the file that it comes from
    frozen: str  # that file's canonical JSON, which the run pins as its `spec_ref`
    goal: str  # for every agent, and for the pull request
    do: str  # for the worker
    criteria: Mapping[str, str]
    write_paths: Sequence[str]  # as V3 has them: no globs, and each covers all below it
    surfaces: Sequence[str] = ()  # in which the paths must lie; by default any
    exempt: Sequence[str] = ()  # write paths that need no surface
    checks: Sequence[str] = ()  # ids that must pass in the end, beside those that `checks_for` adds
    own_checks: Mapping[str, Step] = field(default_factory=dict[str, Step])  # the workflow's, by id
    baseline: Baseline | None = None  # of `checks` on the original commit; if GREEN with none, of all that are due
    proofs: Mapping[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])  # criteria's own checks
    documents: Mapping[str, str] = field(default_factory=dict[str, str])  # by heading; prompts fence each
    prefix: str = "feature_branch_prefix"  # the key of `vcs` that may rename the pushed branch
    from_ticket: bool = False  # as a feature's


class Finished(NamedTuple):
    candidate: dict[str, Any]  # the keys of `loop`'s result, without `ship_request_id`
    ship_request_id: str
    baseline: list[CheckResult]
    order: dict[str, Any]


def run_change(
    grounds: Grounds,
    request: ChangeRequest,
    workflow: str,
    change: Change,
    order: Mapping[str, Any] | None = None,
    warnings: Sequence[str] = (),
) -> Any:
    """`workflow` is one of `rows.BOUNDED`. All that can be refused is, the baseline last, before there is a run."""
    project, git, profile = grounds.project, grounds.git, grounds.profile
    run_id = starting.fresh_id(workflow) if request.run_id is None else request.run_id
    starting.check_room(project, run_id)
    branch = f"cohorte/{change.id}-{run_id}"
    settings, remarks = grounds.settings(request.agent)
    settings = replace(settings, roles={name: own for name, own in settings.roles.items() if name not in _MAY_WIDEN})
    feature = _feature(grounds, settings, change, branch)
    notes = notes_on(profile, [(change.title, change.goal, list(change.criteria.values()))])
    name = branching.pushed_as(git, profile.vcs, change.prefix, branch)
    check_plan(plan := branching.for_shipping(Plan(settings, (feature,)), run_id, name, notes))
    usual = Path(project.data_dir, "results")
    worktree = (path_of(grounds.context, request.worktrees) if request.worktrees else usual) / branch.partition("/")[2]
    branching.refuse_taken_refs(git, run_id, branch)
    worktrees.check_place(project, worktree)
    check_programs(git, grounds.root, settings, [feature], grounds.label)
    billed = starting.hire(grounds.root, settings, [feature])
    checks = feature.checks(settings)
    for warning in (*warnings, *remarks, *_remarks(grounds, change, checks), *hiring.about_caps(settings, [feature])):
        grounds.context.announce(f"warning: {warning}")

    def pin(tx: Tx) -> None:
        branching.refuse_shared_branch(tx, run_id, branch)
        ref = registry.put_artifact(tx, f"{workflow}:{change.id}", masked(change.frozen))
        registry.register_feature(tx, profile.project_id, change.id, feature.title, kind=workflow)
        places, refs = (project.root, str(worktree.parent), str(worktree)), (grounds.register(tx), ref, (ref,))
        registry.pin(tx, run_id, RunContext(profile.project_id, change.id, grounds.head, *places, *refs, branch))

    baseline = _baseline(grounds, settings, change, checks)
    with standing_by(project):
        plan = replace(plan, features=(_told_of(plan.features[0], baseline),))
        located = starting.store(grounds, workflow, run_id, plan, {**(order or {}), "baseline": baseline}, pin)
        return starting.set_going(grounds, located, (), billed)


def finished_change(located: Located) -> Finished | None:
    """Checks the result out. None unless the run waits to be shipped."""
    if not (result := results.hand_over(located)):
        return None
    order, candidate = located.database.read(lambda tx: order_of(tx, located.run.id)), dict(vars(result))
    baseline = [CheckResult(**each) for each in order.pop("baseline")]
    return Finished(candidate, candidate.pop("ship_request_id"), baseline, order)


def _feature(grounds: Grounds, settings: Settings, change: Change, branch: str) -> Feature:
    profile = grounds.profile
    check_profile(profile, grounds.label)
    branching.check_default_branch(grounds.git, profile.vcs, grounds.label)
    if change.id.startswith("-"):
        raise fault(change.source, "its id starts with `-`, like an option", "Start it with a letter or a digit.")
    surfaces = surfaces_for(grounds, change.source, change.write_paths, change.surfaces, change.exempt)
    scope = tuple(dict.fromkeys(entry for path in change.write_paths for entry in entries_of(path)))
    checks = checks_for(grounds, change.source, change.checks, [*change.surfaces, *surfaces], scope)
    for name, step in change.own_checks.items():
        if name in checks:
            raise fault(grounds.label, f"the id `{name}` is that of a check of cohorte's", "Rename your check.")
        checks[name] = replace(step, argv=spreading.for_a_worker(step.argv)) if settings.executor else step
    blocking, is_reviewed = tuple(profile.policy.review_blocking_severities), settings.reviewer is not None
    title, criteria = (
        one_line(masked(change.title), 200),
        {name: masked(text) for name, text in change.criteria.items()},
    )
    job = "Mend the reported defect" if change.from_ticket else title
    task = Task(f"build-{change.id}", job, do=masked(change.do), scope=scope, reservation=scope)
    documents = {**change.documents, ABOUT_PROJECT: about_project(profile)}
    feature = Feature(
        change.id,
        title,
        (replace(task, criteria=tuple(criteria)),),
        masked(change.goal),
        criteria=criteria,
        source=change.source,
        destination=f"refs/heads/{branch}",
        delivery=Delivery(profile.vcs.default_branch, follows=False),
        documents=within({name: masked(text) for name, text in documents.items()}, limits.DOCUMENT_CHARACTERS),
        standard=Standard(checks, surfaces, blocking, is_reviewed, proofs=change.proofs),
        from_ticket=change.from_ticket,
    )
    return replace(feature, digest=digest_of(feature))


def _baseline(grounds: Grounds, settings: Settings, change: Change, due: Mapping[str, Step]) -> list[CheckResult]:
    named = {name: due[name] for name in change.checks}
    if change.baseline is Baseline.GREEN and not named:
        named = {name: step for name, step in due.items() if step.required}
    if change.baseline and not named:
        problem = f"no check of {grounds.label} covers it, so there is no baseline"
        raise fault(change.source, problem, "Add a check that shows how the code behaves.", "CHECK_FAILED")
    return require_baseline(grounds, settings, named, change.baseline) if change.baseline else []


def _told_of(feature: Feature, baseline: Sequence[CheckResult]) -> Feature:
    """The worker need not run a red check to see why it is red."""
    red = {f"The check {each.check_id}, before the change": each for each in baseline if each.status == "failed"}
    room = limits.OUTPUT_TAIL_BYTES // max(1, len(red))
    said = {name: f"{each.output[-room:]}\n[It exited with {each.exit_code}.]".strip() for name, each in red.items()}
    return replace(feature, documents={**feature.documents, **said})


def _remarks(grounds: Grounds, change: Change, due: Mapping[str, Step]) -> Iterator[str]:
    own = [] if grounds.config else grounds.profile.checks
    if idle := [each.id for each in own if each.scope == "project" and each.id not in due]:
        yield f"{grounds.label}: nothing names these checks for this change, so they do not run: {listing(idle)}."
    edited = worktrees.local_changes(grounds.git, grounds.root)
    if unseen := [path for path in edited if any(is_below(path, each) for each in change.write_paths)]:
        yield f"The change starts from HEAD, without your uncommitted edits to {listing(unseen)}."
