"""What makes a plan runnable, whatever it was compiled from."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from . import limits
from .errors import Refusal
from .plan import Feature, Plan, TaskKind
from .text import did_you_mean, one_line

NAME_RULE = f"use letters, digits, `-`, `_` and single inner dots, in at most {limits.NAME_BYTES} bytes"


def check_plan(plan: Plan) -> None:
    count = sum(len(feature.tasks) for feature in plan.features)
    if count > limits.TASKS:
        raise Refusal(
            f"The plan has {count:,} tasks; the limit is {limits.TASKS:,}.", "Run its features in several runs."
        )
    _check_unique([feature.id for feature in plan.features], "The plan", "feature")
    known = {feature.id: feature for feature in plan.features}
    for feature in plan.features:
        check_feature(feature)
        for required in feature.requires:
            if required not in known:
                raise _refusal(feature, f"it requires `{required}`, which is not in the plan", "Add that feature.")
    if cycle := cycle_in({feature.id: feature.requires for feature in plan.features}):
        problem = f"features require each other in a cycle: {' -> '.join(cycle)}"
        raise _refusal(known[cycle[0]], problem, "Remove one of these from a `requires` list.")


def check_feature(feature: Feature) -> None:
    _check_name(feature, feature.id, "feature", "Rename the file")
    if not feature.tasks:
        raise _refusal(feature, "the feature has no task", 'Add one: a [tasks.NAME] table with a `title = "…"`.')
    _check_unique([task.id for task in feature.tasks], feature.source or feature.id, "task")
    known = {task.id for task in feature.tasks}
    for task in feature.tasks:
        for name in (task.id, *task.covers):
            _check_name(feature, name, "task", "Rename the task")
        if task.kind is TaskKind.COMMAND and not task.command:
            raise _refusal(feature, f"the command task `{task.id}` has no command", "Give it one.")
        for names, valid, what, place in (
            (task.requires, known, "requires the unknown task", "a task of this feature"),
            (task.criteria, feature.criteria, "names the unknown criterion", "a key of [criteria]"),
        ):
            if (unknown := next((name for name in names if name not in valid), None)) is not None:
                advice = f"{did_you_mean(unknown, valid)}Each entry must be {place}."
                raise _refusal(feature, f"task `{task.id}` {what} `{one_line(unknown)}`", advice)
    if cycle := cycle_in({task.id: task.requires for task in feature.tasks}):
        problem = f"tasks require each other in a cycle: {one_line(' -> '.join(cycle))}"
        raise _refusal(feature, problem, "Remove one of these from a `requires` list.")


def is_valid_name(name: str) -> bool:
    """Names become parts of refs and trailers."""
    well_formed = re.fullmatch(r"\w[\w.-]*", name) and ".." not in name and not name.endswith((".", ".lock"))
    return bool(well_formed) and len(name.encode()) <= limits.NAME_BYTES


def _check_name(feature: Feature, name: str, what: str, action: str) -> None:
    if not is_valid_name(name):
        raise _refusal(feature, f"`{one_line(name, 120)}` cannot be the name of a {what}", f"{action}: {NAME_RULE}.")


def _check_unique(names: Sequence[str], where: str, what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise Refusal(f"{where} has two {what}s named `{name}`.", "Rename one of them.")


def cycle_in(requirements: Mapping[str, Sequence[str]]) -> list[str]:
    try:
        TopologicalSorter(requirements).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def _refusal(feature: Feature, problem: str, remediation: str) -> Refusal:
    where = feature.source or feature.id
    return Refusal(f"{where}: {problem}.", remediation, details={"file": where})
