"""What is asked about the code, and recalled, before an attempt's prompt is composed."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..domain.briefings import FRAME_TOKENS, LAYERS, Orientation, Span
from ..domain.indexing import PlanIndex
from ..domain.plan import Feature, Task, TaskKey
from ..domain.prompts import Part
from ..domain.scope import ANYTHING, literally
from ..domain.states import Role
from ..domain.work import PATHS_NOTED
from ..knowledge.budget import Budget
from ..storage import attempts, rows
from ..storage.attempts import Attempt
from ..storage.database import Tx
from . import layers
from .prose import placeholders

if TYPE_CHECKING:
    from .duty import Duty

Known = Mapping[str, Part]  # by placeholder

_SHARE_OF_MEMORIES = 0.25


async def orient(duty: "Duty", template: str) -> Known:
    """Only what the run's template has a place for: one that an earlier release pinned has none."""
    attempt, plan = duty.attempt(), duty.plan
    wanted, tokens = wanted_by(plan.settings.prompts[template]), plan.settings.briefing
    if not (wanted and tokens):
        return dict.fromkeys(layers.PLACEHOLDERS, Part(""))

    def read(tx: Tx) -> tuple[Part, Orientation]:
        feature, task = plan.features[attempt.feature], plan.tasks.get(attempt.key)
        memories, left = remembered(tx, feature, task, wanted, tokens)
        return memories, _question(tx, plan, attempt, wanted, left)

    memories, question = duty.world.read(read)
    found = await duty.world.code.ask(question) if question.layers else question.empty()
    return layers.of_code(found) | {layers.MEMORIES: memories}


def wanted_by(template: str) -> tuple[str, ...]:
    return tuple(name for name in layers.PLACEHOLDERS if name in placeholders(template))


def recalled(tx: Tx, feature: Feature, task: Task | None) -> list[str]:
    return []


def remembered(tx: Tx, feature: Feature, task: Task | None, wanted: Sequence[str], tokens: int) -> tuple[Part, int]:
    """With the tokens that are left for the code."""
    lines = recalled(tx, feature, task) if tokens and layers.MEMORIES in wanted else []
    budget = Budget(min(tokens - FRAME_TOKENS, int(tokens * _SHARE_OF_MEMORIES)))
    kept = budget.fit(layers.MEMORIES, lines, str)
    return layers.of_memories(kept, len(lines) - len(kept)), tokens - (budget.used + FRAME_TOKENS) * bool(kept)


def about_task(task: Task, commit: str, wanted: Sequence[str], tokens: int, spans: Sequence[Span] = ()) -> Orientation:
    # A reservation that is a guess still says where to look.
    touches = task.reservation if task.predicted and task.reservation else (*task.scope, *task.widened)
    asked = tuple(name for name in wanted if name in LAYERS)
    return Orientation(commit, asked, tokens, task.symbols, touches, f"{task.title}\n{task.do}", tuple(spans))


def _question(tx: Tx, plan: PlanIndex, attempt: Attempt, wanted: Sequence[str], tokens: int) -> Orientation:
    feature, row = plan.features[attempt.feature], rows.feature(tx, attempt.run, attempt.feature)
    commit = attempt.seed or row.head or ""
    if attempt.task:
        task = plan.tasks[attempt.key]
        return about_task(task, commit, wanted, tokens, _prerequisites(tx, plan, attempt.run, feature, task))
    if together := attempt.notes.together:
        paths = tuple(path for name in together for path in _paths(tx, attempt.run, plan.features[name]))
        change = Span("", attempt.base or commit, commit, paths)
    elif since := feature.standard and feature.standard.since:
        change = Span("", since, row.head or commit, (ANYTHING,))
    else:
        change = Span("", row.base or commit, row.head or commit, _paths(tx, attempt.run, feature))
    declared = (name for task in feature.tasks for name in task.symbols if attempt.role is Role.FIXER)
    asked = tuple(name for name in wanted if name in LAYERS)
    return Orientation(commit, asked, tokens, tuple(dict.fromkeys(declared)), change=change)


def _prerequisites(tx: Tx, plan: PlanIndex, run: str, feature: Feature, task: Task) -> list[Span]:
    spans: list[Span] = []
    for name in task.requires:
        if commit := rows.task(tx, run, feature.id, name).commit:
            made = attempts.history(tx, run, feature.id, Role.WORKER, name)[-1:]
            spans.append(Span(name, f"{commit}^", commit, _changed(made, plan.tasks[TaskKey(feature.id, name)].scope)))
    for name in feature.requires:
        if (row := rows.feature(tx, run, name)).base and row.head:
            spans.append(Span(name, row.base, row.head, _paths(tx, run, plan.features[name])))
    return spans


def _paths(tx: Tx, run: str, feature: Feature) -> tuple[str, ...]:
    carried = feature.scope if feature.start or feature.done else ()
    return (*carried, *_changed(attempts.succeeded(tx, run, feature.id), feature.scope))


def _changed(made: Sequence[Attempt], scope: tuple[str, ...]) -> tuple[str, ...]:
    """What they changed, where that is known; else what they may have."""
    noted = tuple(dict.fromkeys(literally(path) for each in made for path in each.notes.changed))
    is_whole = noted and all(len(each.notes.changed) < PATHS_NOTED for each in made)
    return noted if is_whole else (*scope, *noted)
