"""The one prompt composer: it fills the run's pinned templates from the plan and the store."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from string import Template

from ..domain.agents import Agent, Driver
from ..domain.plan import PlanIndex, TaskKey
from ..domain.scope import ANYTHING, Bounds
from ..domain.states import AttemptState, Role
from ..domain.tampering import Sign
from ..domain.text import listing
from ..storage import approvals, artifacts, attempts, rows, runs
from ..storage.attempts import Attempt
from ..storage.database import Tx

_MOST_LISTED = 200
_MOST_SIBLINGS = 20

_WORK_REPORT = """\
When you have finished, exit with code 0. As your very last step you may write a JSON object to the file named by
the environment variable COHORTE_RESULT_FILE. Every key is optional, and no file means "done".

- "status": "done"; "already_done" if the code needed no change; "cannot" if it cannot be done as it is written,
  which stops the work for a person to look at.
- "note": a few sentences for the reviewer, or the reason why you cannot."""
_TOOL_REPORT = """\
If the code needs no change, call the tool `report` with the status "already_done". If the work cannot be done as it
is written, call it with "cannot" and the reason, which stops the work for a person to look at. Otherwise, finish."""
_ALSO_TOUCHES = """
- "also_touches": {"path": "why"}, for each file outside your scope that you had to change. The reviewer sees it."""
_VERDICT_SHAPE = """\
{"verdict": "approve" or "changes",
 "findings": [{"severity": "critical", "high", "medium" or "low", "path": "…", "line": 1, "message": "…"}]}"""


def for_worker(tx: Tx, plan: PlanIndex, attempt: Attempt, scope: Bounds) -> str:
    verify = plan.tasks[attempt.key].verify
    must_pass = (
        f"This command must exit with 0 on your work. Run it before you finish.\n\n{_quoted(shlex.join(verify))}"
    )
    return _fill(
        plan.settings.prompts["worker"],
        **_about_task(tx, plan, attempt),
        scope=_scope(plan, scope),
        verify=_section("Verification", verify and must_pass),
        siblings=_siblings(tx, plan, attempt),
        report=_work_report(plan),
    )


def for_reader(tx: Tx, plan: PlanIndex, attempt: Attempt) -> str:
    from ..ports.formats.reports import schema_of

    shape = json.dumps(schema_of(plan.tasks[attempt.key].output))
    report = _owed(plan.settings.worker, "answer", shape)
    return _fill(plan.settings.prompts["reader"], **_about_task(tx, plan, attempt), report=report)


def for_reviewer(tx: Tx, plan: PlanIndex, attempt: Attempt, diff: str, whole: bool, signs: Sequence[Sign]) -> str:
    assert plan.settings.reviewer
    merged = attempts.succeeded(tx, attempt.run, attempt.feature)
    set_aside = [f"{path} (by {each.name})" for each in merged for path in each.notes.set_aside]
    granted = [f"{path}: {why}" for each in merged for path, why in each.notes.granted.items()]
    feature = rows.feature(tx, attempt.run, attempt.feature)
    changed = listing(sorted({path for each in merged for path in each.notes.changed}), _MOST_LISTED)
    cut = "" if whole else f"\n\nThe diff was cut short. Read the rest in the files: {changed}."
    return _fill(
        plan.settings.prompts["reviewer"],
        **_about_feature(tx, plan, attempt),
        set_aside=_section("Set aside", _bullets(set_aside), "Files outside their task's scope. They do not land."),
        granted=_section("Changed beyond the plan", _bullets(granted), "Judge whether each reason holds."),
        tampering=_section(
            "Signs of weakened tests or checks",
            _bullets(f"{sign.path}: {sign.what}" for sign in signs),
            "Found mechanically. Ask for changes unless the feature calls for each.",
        ),
        findings=_findings(tx, attempt, "Findings of the last review", "A fixer has been at these. Check each."),
        diff=_section("The change", _quoted(diff, "diff") + cut, f"From commit {feature.base} to {feature.head}."),
        report=_owed(plan.settings.reviewer, "verdict", _VERDICT_SHAPE),
    )


def for_fixer(tx: Tx, plan: PlanIndex, attempt: Attempt, scope: Bounds) -> str:
    problem = runs.problem(tx, attempt.run, attempt.feature)
    merged = " Your worktree holds the feature merged with the branch that it is to land on." if problem.onto else ""
    output = f"\n\n{_quoted(problem.output)}" if problem.output.strip() else ""
    checks = [f"{name}, in {check.cwd}: {shlex.join(check.argv)}" for name, check in plan.settings.checks.items()]
    verifies = dict.fromkeys(shlex.join(task.verify) for task in plan.features[attempt.feature].tasks if task.verify)
    return _fill(
        plan.settings.prompts["fixer"],
        **_about_feature(tx, plan, attempt),
        problem=f"{problem.summary}.{merged}{output}",
        conflicts=_conflicts(attempt),
        findings=_findings(tx, attempt, "The reviewer's findings", "Mend every one."),
        scope=_scope(plan, scope),
        checks=_section("Checks", _bullets([*checks, *verifies]), "These must pass. Run them before you finish."),
        report=_work_report(plan),
    )


def _about_task(tx: Tx, plan: PlanIndex, attempt: Attempt) -> dict[str, str]:
    feature, task = plan.features[attempt.feature], plan.tasks[attempt.key]
    criteria = [f"{name}: {feature.criteria[name]}" for name in task.criteria or feature.criteria]
    whose = "Your task must meet these." if task.criteria else "The whole feature must meet these; do your part."
    prerequisites = [_prerequisite(tx, plan, attempt.run, TaskKey(feature.id, name)) for name in task.requires]
    prerequisites += [f"The feature {name}: {plan.features[name].title}" for name in feature.requires]
    return {
        "feature": feature.title,
        "goal": feature.goal,
        "task": task.title,
        "do": task.do,
        "notes": _notes(tx, plan, attempt),
        "criteria": _section("Criteria", _bullets(criteria), whose),
        "prerequisites": _section("Done before you", _bullets(prerequisites), "Your worktree holds this. Build on it."),
        "last_attempt": "\n\n".join(filter(None, [_last_attempt(tx, attempt), _conflicts(attempt)])),
    }


def _about_feature(tx: Tx, plan: PlanIndex, attempt: Attempt) -> dict[str, str]:
    feature = plan.features[attempt.feature]
    merged = attempts.succeeded(tx, attempt.run, feature.id)
    done = [f"{task.id}: {task.title}" + (f"\n{task.do}" if task.do else "") for task in feature.tasks]
    notes = [f"Note from the {each.name}: {each.notes.note}" for each in merged if each.notes.note]
    return {
        "feature": feature.title,
        "goal": feature.goal,
        "criteria": _section("Criteria", _bullets([f"{name}: {text}" for name, text in feature.criteria.items()])),
        "tasks": _section("Its tasks", _bullets([*done, *notes])),
        "notes": _notes(tx, plan, attempt),
        "last_attempt": _last_attempt(tx, attempt),
    }


def _prerequisite(tx: Tx, plan: PlanIndex, run: str, key: TaskKey) -> str:
    lines = [f"{key.task}: {plan.tasks[key].title}"]
    for last in attempts.history(tx, run, key.feature, Role.WORKER, key.task)[-1:]:
        lines += [f"It changed: {listing(last.notes.changed, 30)}"] if last.notes.changed else []
        lines += [f"Its note: {last.notes.note}"] if last.notes.note else []
    if artifact := rows.task(tx, run, *key).artifact:
        lines.append(f"Its answer: {artifacts.get(tx, artifact)}")
    return "\n".join(lines)


def _siblings(tx: Tx, plan: PlanIndex, attempt: Attempt) -> str:
    running = attempts.open_in(tx, attempt.run, limit=_MOST_SIBLINGS)
    keys = [each.key for each in running if each.task and each.id != attempt.id]
    held = [f"{key} ({plan.tasks[key].title}) holds {listing(plan.tasks[key].reservation, 10)}" for key in keys]
    return _section("Running beside you", _bullets(held), "You will not see their work. Leave their files to them.")


def _notes(tx: Tx, plan: PlanIndex, attempt: Attempt) -> str:
    said = [plan.features[attempt.feature].note, *approvals.notes_for(tx, attempt.run, *attempt.key)]
    return _section("From the person in charge", _bullets(filter(None, said)))


def _scope(plan: PlanIndex, scope: Bounds) -> str:
    protected = f" Protected, unless listed by name: {listing(scope.protect, 30)}." if scope.protect else ""
    if ANYTHING in scope.entries and not protected:
        return _section("Scope", "You may change any file that the work needs.")
    by_file = plan.settings.worker.driver is Driver.COMMAND
    how = "name it in `also_touches`" if by_file else "first ask for it with the tool ask_for_path"
    unless = f", unless you {how}" if scope.may_ask else ""
    rule = f"A change to any other file fails the attempt, and a new file elsewhere is set aside{unless}."
    return _section("Scope", _bullets(scope.entries), f"You may change only these paths. {rule}{protected}")


def _last_attempt(tx: Tx, attempt: Attempt) -> str:
    earlier = attempts.history(tx, attempt.run, attempt.feature, attempt.role, attempt.task)[:-1]
    # A stop says nothing about the work, so the failure before it is still what went wrong.
    last = next((each for each in reversed(earlier) if each.state is not AttemptState.INTERRUPTED), None)
    has_work = attempt.seed != attempt.base
    text = (
        f"Your worktree holds the work so far: `git diff {attempt.base}` shows it. Go on from it." if has_work else ""
    )
    if last and (failure := last.notes.failure):
        aside = f" Set aside as out of scope: {listing(last.notes.set_aside, 30)}." if last.notes.set_aside else ""
        output = f"\n\n{_quoted(failure.output)}" if failure.output.strip() else ""
        return _section("What went wrong last time", f"{failure.summary}.{aside} {text}".strip() + output)
    return _section("An earlier attempt was interrupted", text)


def _conflicts(attempt: Attempt) -> str:
    how = "Resolve each so that the intent of both sides survives, and remove every conflict marker."
    return _section("Merge conflicts", _bullets(attempt.notes.conflicts), how)


def _findings(tx: Tx, attempt: Attempt, title: str, lead: str) -> str:
    found = [str(each) for each in rows.findings(tx, attempt.run, attempt.feature) if each.status == "open"]
    return _section(title, _bullets(found), lead)


def _work_report(plan: PlanIndex) -> str:
    if plan.settings.worker.driver is not Driver.COMMAND:
        return _section("Your report", _TOOL_REPORT)
    return _section("Your report", _WORK_REPORT + ("" if plan.settings.strict_scope else _ALSO_TOUCHES))


def _owed(agent: Agent, what: str, shape: str) -> str:
    how = (
        f"As your last step, write your {what} as JSON to the file named by the environment variable "
        "COHORTE_RESULT_FILE, and exit with code 0."
        if agent.driver is Driver.COMMAND
        else f"Give your {what} as your structured output."
    )
    return _section(f"Your {what}", _quoted(shape), f"{how} Nothing that you say in prose counts.")


def _fill(template: str, **values: str) -> str:
    """Values are never read as templates. An empty one takes its paragraph with it."""
    paragraphs = re.split(r"(?<=\n\n)", template)
    kept = (each for each in paragraphs if not (each.startswith("$") and values.get(each.strip()[1:]) == ""))
    return Template("".join(kept)).safe_substitute(values).rstrip() + "\n"


def _section(title: str, body: object, lead: str = "") -> str:
    return "\n\n".join(filter(None, [f"## {title}", lead, str(body)])) if body else ""


def _bullets(items: Iterable[str]) -> str:
    lines = ["- " + item.replace("\n", "\n  ") for item in items]
    more = [f"- and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join([*lines[:_MOST_LISTED], *more])


def _quoted(text: str, language: str = "") -> str:
    """In a fence that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
