"""Which of the tests that cover some code are worth naming first."""

from collections.abc import Callable, Sequence

from ...domain.briefings import Entry
from ...domain.code import Symbol
from ...domain.terms import COMMON, terms_of
from ...domain.text import one_line
from .. import covering
from ..covering import Cover
from ..graph import Graph
from .entries import in_turns

_DEEPEST = 6  # calls
_MOST_APART = 8  # symbols that are each followed alone, so that one with many callers hides no other's tests
_FOLLOWED = 320  # symbols, for all of them


def best_tests(
    graph: Graph, symbols: Sequence[Symbol], files: Sequence[str], words: str, is_late: Callable[[], bool]
) -> list[Entry]:
    subjects = [each for each in symbols if not covering.is_a_test(each)]
    groups = [[each] for each in subjects] if len(subjects) <= _MOST_APART else [subjects]
    topic = set(terms_of(words)) - COMMON

    def ranked(group: list[Symbol]) -> list[Entry]:
        """A word in common with a symbol's name, or with the task, is worth some calls of distance."""
        own = set(terms_of(" ".join(each.definition.name for each in group))) - COMMON

        def distance(cover: Cover) -> float:
            named = set(terms_of(f"{cover.path.rpartition('/')[2]} {cover.test.qualified if cover.test else ''}"))
            return cover.depth + 3 * cover.is_guess - 2 * len(named & own) - len(named & topic)

        found = covering.tests_of(graph, group, _DEEPEST, is_late, _FOLLOWED // len(groups))
        return [_of_test(each) for each in sorted(found, key=distance) if not is_a_helper(graph, each)]

    found: dict[str, Entry] = {}
    for entry in in_turns(map(ranked, groups)):
        found.setdefault(entry.place, entry)
    called = {each.path for each in found.values()}
    whole = map(_of_file, [] if is_late() else covering.tests_of_files(graph, dict.fromkeys(files)))
    tests, rest = list(found.values()), [each for each in whole if each.path not in called]
    return [*tests[:10], *in_turns([rest, tests[10:]])]


def is_a_helper(graph: Graph, cover: Cover) -> bool:
    """Where tests are known by their names, it has another."""

    def is_named_so(symbol: Symbol) -> bool:
        return symbol.definition.name.lower().startswith("test")

    return cover.test is not None and not is_named_so(cover.test) and any(map(is_named_so, graph.symbols(cover.path)))


def _of_test(cover: Cover) -> Entry:
    name, how = cover.test.qualified if cover.test else "", "calls" if cover.depth == 1 else "reaches"
    return Entry(one_line(name), one_line(cover.path), cover.line, "", one_line(cover.reaches), "", how, cover.is_guess)


def _of_file(cover: Cover) -> Entry:
    how = "is named after" if cover.is_guess else "imports"
    return Entry("", one_line(cover.path), of=one_line(cover.reaches), detail=how)
