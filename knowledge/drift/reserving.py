"""What a task's declared symbols add to its reservation: themselves, and the files that define them."""

from collections.abc import Sequence
from dataclasses import replace

from ...domain.declared import declared
from ...domain.drift import plan_entries
from ...domain.plan import Feature, Task
from ...domain.predicting import with_its_symbols
from ...domain.scope import ANYTHING, Scope, literally
from ...ports.git.process import Git, GitError
from .homes import Locator
from .sources import Lines, Sources

_MOST_NAMESAKES = 3
_SEARCH_SECONDS = 3.0
_MOST_LOCATED = 200  # symbols of one plan


def with_symbols_reserved(git: Git, base: str | None, features: Sequence[Feature]) -> list[Feature]:
    """It asks git, not the index. If git is slow, only the names are reserved."""
    names = dict.fromkeys(
        declared(each).name for feature in features for task in feature.tasks for each in task.symbols
    )
    sources = Sources(git, base or "", seconds=_SEARCH_SECONDS)
    try:
        mentions = sources.mentions(list(names)[:_MOST_LOCATED]) if base else {}
    except GitError:
        mentions = dict[str, Lines]()

    def reserved(feature: Feature, task: Task) -> Task:
        if not task.symbols or ANYTHING in task.reservation:
            return task
        locator = Locator(sources, task.reservation, plans=plan_entries(feature.source))
        held, entries = Scope(task.reservation), list(with_its_symbols(task).reservation)
        for wanted in map(declared, task.symbols):
            homes = sorted({each.path for each in locator.among(wanted, mentions.get(wanted.name, {}), is_quick=True)})
            entries += [literally(path) for path in homes if len(homes) <= _MOST_NAMESAKES and not held.covers(path)]
        return replace(task, reservation=tuple(dict.fromkeys(entries)))

    return [replace(each, tasks=tuple(reserved(each, task) for task in each.tasks)) for each in features]
