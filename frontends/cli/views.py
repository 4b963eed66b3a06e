"""Results as lines of text. The entry point makes each line safe for a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...domain.refs import short_ref
from ...domain.text import counted, listing, one_line

if TYPE_CHECKING:
    from ...workflows.demo.show import Demo
    from ...workflows.launched import Launched
    from ...workflows.preview import Preview
    from ...workflows.runs import Runs
    from ...workflows.status import DeliveryView, FeatureView, RunView, Status
    from ...workflows.tree import Node

Lines = Iterator[str]

_MOST_DRIFT = 3
_MOST_TASKS = 20
_LEFT_OUT = {
    "landed": "Already landed",
    "pushed": "Pushed, and not merged yet",
    "unpushed": "On their branches with no open pull request, so left out until named, or sent with `fleet pr`",
    "done": "Marked done",
    "shelved": "Only cancelled, deferred or held tasks are left",
    "draft": "Drafts, left out",
    "blocked": "Blocked and unchanged since, so left out until named or retried",
    "cancelled": "Cancelled and unchanged since, so left out until named",
    "reverted": "Reverted and unchanged since, so left out until named",
    "requires": "Left out with what they require",
    "person": "Tickets that are at a person's step",
}
_CI = {"none": "no CI has reported", "pending": "CI is running", "passed": "CI passed", "failed": "CI is red"}
_RUN_STATES = {
    "interrupted": "interrupted: it has no supervisor, and its agents may still be working",
    "waiting": "waiting for you",
    "blocked": "over, with blocked work",
}


def status(result: Status) -> Lines:
    if result.run is None:
        return
    landed = sum(feature.state == "landed" for feature in result.features)
    state = _RUN_STATES.get(result.run.state, result.run.state) + (", and stopping" if result.run.stopping else "")
    total = counted(len(result.features), "feature")
    yield f"Run {result.run.id} is {state}. {landed} of {total} {_said(result.run, 'landed')}."
    yield from filter(
        None, [_restart_line(result), result.run.reason, *result.waits, spend_line(result.run.spend or {})]
    )
    yield from (f"{trouble} `cohorte doctor --notify` tries it again." for trouble in result.notifications)
    if result.board_trouble:
        yield f"The board is behind. {result.board_trouble} Then run `cohorte kanban-sync --apply`."
    yield ""
    width = min(30, max(len(feature.id) for feature in result.features))
    hosts: dict[str, dict[str, str]] = {}
    for job in (job for job in result.remote_jobs if job.host or job.task):
        where = f" on {job.host}" if job.host else ", on no worker yet"
        hosts.setdefault(job.feature, {})[job.task or f"its {job.role}"] = where
    for feature in result.features:
        yield from _feature(result.run, feature, width, hosts.get(feature.id, {}))
        if waiting := _waiting(result, feature):
            yield f"      {waiting}"
    reasons = (item.reason or "" for feature in result.features for item in (feature, *feature.tasks))
    if any("Cohorte's " in reason for reason in reasons):
        yield from ("", f"The supervisor's log is {result.supervisor.log}.")
    if result.next_command:
        yield from ("", f"Next: {result.next_command}")


def _waiting(result: Status, feature: FeatureView) -> str:
    """Any other cause has been told already, with the run or as a reason."""
    if feature.waits_for:
        return f"It waits for {listing(feature.waits_for)} to land."
    goes_on = result.run and result.run.state == "running" and not result.run.stopping and not result.waits
    if feature.state == "pending" and goes_on and not any(each.reason for each in (feature, *feature.tasks)):
        return "It waits for a free agent, or for paths that other work holds."
    return ""


def _restart_line(result: Status) -> str:
    supervisor, restarts = result.supervisor, counted(result.supervisor.restarts, "restart")
    if result.run and result.run.state == "interrupted":
        if supervisor.watcher:
            return "Its supervisor died, and is about to be restarted."
        if supervisor.gave_up:
            return f"Its supervisor kept dying, and was given up after {restarts}. See {supervisor.log}."
    return f"Its supervisor has needed {restarts}." if supervisor.watcher and supervisor.restarts else ""


def spend_line(spend: dict[str, float | None]) -> str:
    if all(amount is None for amount in spend.values()):
        return ""
    from ...domain.spending import Spend

    tokens, turns = (None if amount is None else int(amount) for amount in (spend["tokens"], spend["turns"]))
    return f"Spent, as far as the agents tell: {Spend(spend['estimated_cost'], tokens, turns)}."


def _said(run: RunView, state: str) -> str:
    return state if run.lands else {"landed": "finished", "merged": "answered"}.get(state, state)


def _feature(run: RunView, feature: FeatureView, width: int, hosts: dict[str, str]) -> Lines:
    merged = sum(task.state == "merged" for task in feature.tasks)
    detail = f"{merged}/{len(feature.tasks)} tasks {_said(run, 'merged')}"
    if feature.commit and feature.landed_on:
        detail = f"on {short_ref(feature.landed_on)} at {feature.commit[:12]}"
    yield f"  {feature.id:{width}}  {_said(run, feature.state):9}  {one_line(feature.title)} ({detail})"
    if feature.reason:
        yield f"      {feature.reason}"
    yield from (f"      {line}" for line in delivery_lines(feature.delivery))
    yield from (f"      {finding_line(vars(finding))}" for finding in feature.findings if finding.status != "fixed")
    if set_aside := [path for task in feature.tasks for path in task.set_aside]:
        kept = (feature.branch or "").removesuffix("branch")
        yield f"      Set aside as out of scope, and kept under {kept}: {listing(set_aside)}"
    drift = [f"Drift in {task.id}: {text}" for task in feature.tasks for text in task.drift]
    yield from (f"      {one_line(line, 400)}" for line in drift[:_MOST_DRIFT])
    if len(drift) > _MOST_DRIFT:
        yield f"      And {len(drift) - _MOST_DRIFT} more: see `cohorte drift summary {feature.id}`."
    notable = [task for task in feature.tasks if task.state in ("running", "waiting", "blocked") or task.reason]
    notable = [task for task in notable if task.reason is None or task.reason != feature.reason]
    notable = [task for task in notable if not task.covered_by]
    notable.sort(key=lambda task: not task.attempts)
    for task in notable[:_MOST_TASKS]:
        again = f" (attempt {task.attempts})" if task.attempts > 1 else ""
        yield f"    - {task.id} is {task.state}{hosts.get(task.id, '')}{again}: {one_line(task.title)}"
        if task.reason:
            yield f"      {task.reason}"
    yield from (f"    - {who} is running{where}" for who, where in hosts.items() if who.startswith("its "))
    if len(notable) > _MOST_TASKS:
        yield f"    - and {len(notable) - _MOST_TASKS} more; --json has them all"


def delivery_lines(delivery: DeliveryView | None) -> Lines:
    if not delivery:
        return
    if delivery.url:
        ci = _CI[delivery.ci] + (f" ({listing(delivery.red_jobs)})" if delivery.red_jobs else "")
        rest = f", into {delivery.into}; {ci}" if delivery.state == "open" else ""
        yield f"Pull request #{delivery.number} is {delivery.state}{rest}: {one_line(delivery.url, 2000)}"
    elif delivery.pushed:
        yield f"Pushed to {delivery.remote} as {delivery.branch}."
    if delivery.commands:
        yield "To do it yourself:"
        yield from (f"  {command}" for command in delivery.commands)


def finding_line(finding: dict[str, object]) -> str:
    place = ":".join(str(part) for part in (finding["path"], finding["line"]) if part)
    said = one_line(f"{place} {finding['message']}", 1000)
    return f"{finding['status']} finding, {finding['severity']}: {said}"


def amended(result: Launched) -> Lines:
    yield from _remarks(result)
    yield from status(result)


def launched(result: Launched) -> Lines:
    if result.waited:
        yield ""
        yield from status(result)
    elif result.run and result.run.state != "running":
        yield from amended(result)
    else:
        yield from opening(result)
        if result.preview:
            yield from _preview(result.preview, result.billed)
        elif result.run:
            yield "It goes on without this terminal. Look in with `cohorte fleet status` or `cohorte fleet logs -f`."
            yield f"Next: {result.next_command}"
        else:
            yield "Nothing to run." + ("" if result.left_out else " `cohorte spec new NAME` starts a spec.")


def _remarks(result: Launched) -> Lines:
    announced = set(result.unread)
    yield from (f"warning: {warning}" for warning in result.warnings if warning not in announced)
    for why, label in _LEFT_OUT.items():
        if names := [name for name, reason in result.left_out.items() if reason == why]:
            yield f"{label}: {listing(names, 10)}."


def opening(result: Launched) -> Lines:
    yield from _remarks(result)
    if result.run:
        size = (
            f"{counted(len(result.features), 'feature')}, {counted(sum(len(f.tasks) for f in result.features), 'task')}"
        )
        yield f"Run {result.run.id} is {result.run.state}: {size}."


def _preview(preview: Preview, billed: dict[str, str]) -> Lines:
    yield f"Order, with {counted(preview.agents, 'agent')} and if every task took the same time:"
    width = min(40, max((len(task.id) for task in preview.order), default=0))
    for task in preview.order:
        yield f"  {task.round:3}  {task.id:{width}}  {one_line(task.title)}"
        touches = "anything, so it runs alone" if "**" in task.touches else listing(task.touches)
        if task.predicted is not None:
            touches = (
                f"anything; probably {listing(task.predicted)}" if task.predicted else "anything; it names no file"
            )
        yield f"{'':{width + 9}}touches: {touches}"
        if task.verify:
            yield f"{'':{width + 9}}verify:  {task.verify}"
        if task.agent:
            yield f"{'':{width + 9}}agent:   {one_line(task.agent)}"
    yield from (
        "",
        f"Critical path ({counted(len(preview.critical_path), 'task')}): {' -> '.join(preview.critical_path)}",
    )
    yield from ("", "Overlaps, which take turns:" if preview.overlaps else "Overlaps: none.")
    yield from (f"  {each.first} and {each.second}: {one_line(each.entry)}" for each in preview.overlaps)
    if preview.prompt_reports:
        from .brief_views import prompt_report

        yield from (
            "",
            f"The first prompts of {counted(len(preview.prompt_reports), 'task')}, on the base as it is now:",
        )
        yield from (f"  {line}" for each in preview.prompt_reports for line in prompt_report(each))
    yield from ("", "Commands:", f"  worker, fixer: {preview.worker}", f"  reviewer: {preview.reviewer or 'none'}")
    yield from (f"  agent {one_line(name)}: {command}" for name, command in preview.others.items())
    yield from (f"  setup {one_line(name)}: {command}" for name, command in preview.setup.items())
    yield from (f"  check {one_line(name)}: {command}" for name, command in preview.checks.items())
    yield from (f"  {agent} is billed to {payer}." for agent, payer in billed.items())
    if preview.executor:
        yield from ("", preview.executor)
        yield from (f"  {one_line(who)} needs the label {label}" for who, label in preview.labels.items())
    if preview.pushes:
        yield from ("", "Pushes, each without force:", *(f"  {line}" for line in preview.pushes.values()))
        yield "Nothing was started, and the remote was not asked."
        return
    yield from ("", f"Lands on {listing(list(dict.fromkeys(preview.destinations.values())))}. Nothing was started.")


def runs(result: Runs) -> Lines:
    if not result.runs:
        yield "No runs yet. Start one with `cohorte fleet up`."
    for run in result.runs:
        counts = ", ".join(f"{count} {_said(run, state)}" for state, count in run.features.items())
        yield f"{run.id}  {run.state:11}  {counts}"


def tree(node: Node, lead: str = "", indent: str = "") -> Lines:
    notes = ", ".join(filter(None, [node.detail, f"crashed {counted(node.crashes, 'time')}" if node.crashes else ""]))
    yield f"{lead}{node.name}: {node.state}" + (f" ({notes})" if notes else "")
    for index, child in enumerate(node.children, start=1):
        branch, below = ("└─ ", "   ") if index == len(node.children) else ("├─ ", "│  ")
        yield from tree(child, indent + branch, indent + below)


def demo(result: Demo) -> Lines:
    yield ""
    yield from (line for line in status(result.status) if not line.startswith("Next: "))
    yield "The history of main:"
    yield from (f"  {line}" for line in result.history)
    yield ""
    if result.kept_at:
        yield f"The project and its state are in {result.kept_at}."
    if result.url:
        ending = "Ctrl-C" if result.kept_at else "Ctrl-C, which removes the project"
        yield f"The dashboard stays up until {ending}: {result.url}"
    elif not result.kept_at:
        yield "The project has been removed."
    yield "Next: in your own repository, run `cohorte init`."
