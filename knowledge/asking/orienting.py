"""What an agent should know of the code before it starts."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from ...domain.briefings import CodeBriefing, Entry, Orientation, Span
from ...domain.code import Symbol
from ...domain.code_changes import SymbolChange
from ...domain.errors import CohorteError
from ...domain.scope import ANYTHING, Scope
from ...domain.text import one_line
from ...ports.git.process import Git, GitError
from ...ports.syntax.catalog import language_of
from .. import covering
from ..graph import Graph
from ..retrieval import lookup, ranking, reach
from ..retrieval.roles import is_test, role_of
from . import differing, entries
from .fitting import fitted
from .library import Library
from .testing import best_tests

_NOT_INDEXED = "the graph was still being indexed"
_CUT_SHORT = "time ran out before all was looked up"
_HURRIED_SECONDS, _SECONDS = 0.7, 30.0  # for looking things up in the graph
_HURRIED_FILES = 40  # that are compared; and that are outlined
_MOST_NAMESAKES, _MATCHES, _WORD_CHARACTERS = 3, 8, 2000


def answer(library: Library, question: Orientation) -> CodeBriefing:
    return orient(library.git, question, lambda: library.graph(question.commit), library.is_hurried)


def orient(git: Git, question: Orientation, graph_of: Callable[[], Graph | None], is_hurried: bool) -> CodeBriefing:
    study, layers, lack = _Study(git, question, is_hurried), question.layers, ""
    if "produced" in layers:
        study.prerequisites()
    if question.change and "callers" in layers:
        study.change(question.change)
    if set(layers) - {"produced"} and (question.symbols or question.touches or study.changes):
        try:
            lack = study.look_up(graph) if (graph := graph_of()) else _NOT_INDEXED
        except CohorteError as error:
            lack = error.message
    kept = fitted(study.found, question.tokens)
    omitted = study.unread + Counter({name: len(all_) - len(kept.get(name, ())) for name, all_ in study.found.items()})
    return CodeBriefing(**kept, omitted=dict(omitted), lack=lack)


class _Study:
    def __init__(self, git: Git, question: Orientation, is_hurried: bool) -> None:
        self._git, self._question, self._is_hurried = git, question, is_hurried
        self._files_left = _HURRIED_FILES if is_hurried else differing.MOST_FILES
        self._deadline = 0.0
        self.found: dict[str, list[Entry]] = {}
        self.unread = Counter[str]()  # files, by `SECTION files`
        self.changes: list[SymbolChange] = []

    def prerequisites(self) -> None:
        spans = self._question.prerequisites
        self.found["produced"] = entries.in_turns(
            [entries.of_change(change, span.whose) for change in self._compare(span, "produced")] for span in spans
        )

    def change(self, span: Span) -> None:
        self.changes = self._compare(span, "changed")
        self.found["changed"] = list(map(entries.of_change, self.changes))

    def look_up(self, graph: Graph) -> str:
        question, found = self._question, self.found
        self._deadline = time.monotonic() + (_HURRIED_SECONDS if self._is_hurried else _SECONDS)
        scope = Scope(question.touches)
        own = Scope(entry for entry in question.touches if entry != ANYTHING)
        files = sorted(path for path in graph.files if language_of(path) and own.covers(path))
        declared = self._declared(graph, scope)
        if self.changes:
            found["at_risk"] = list(map(entries.of_risk, covering.at_risk(graph, self.changes, self._is_late)))
        matches: list[Symbol] = []
        if "code" in question.layers and declared:
            self._surroundings(graph, declared)
        elif "code" in question.layers and question.touches:
            matches = self._matches(graph, files)
        if "tests" in question.layers:
            changed = (covering.in_graph(graph, each.symbol) for each in self.changes)
            subjects = [*declared, *(each for each in changed if each)]
            files = [each.path for each in subjects] or files or [each.path for each in matches[:3]]
            subjects = subjects or [each for each in matches if each.path in files]
            found["tests"] = best_tests(graph, subjects, files[:_HURRIED_FILES], question.words, self._is_late)
        return _CUT_SHORT * self._is_late()

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def _compare(self, span: Span, section: str) -> list[SymbolChange]:
        try:
            paths = differing.changed_code(self._git, span.old, span.new, span.paths)
        except GitError:  # work of an earlier run, whose commit is gone
            return []
        paths.sort(key=role_of)
        read = paths[: self._files_left]
        self._files_left -= len(read)
        self.unread[f"{section} files"] += len(paths) - len(read)
        changes = differing.compare(self._git, span.old, span.new, read)
        functions = {(each.symbol.path, each.symbol.number) for each in changes if entries.is_callable(each.symbol)}
        return entries.telling(
            each for each in changes if (each.symbol.path, each.symbol.definition.scope) not in functions
        )

    def _declared(self, graph: Graph, scope: Scope) -> list[Symbol]:
        """Of several with one name, those in the task's own files are meant."""
        declared: dict[tuple[str, int], Symbol] = {}
        for name in self._question.symbols:
            named = lookup.symbols_for(graph, name)
            meant = [each for each in named if scope.covers(each.path)] or named
            declared |= {each[:2]: each for each in meant[:_MOST_NAMESAKES]}
            self.unread["symbols"] += len(meant[_MOST_NAMESAKES:])
            if not named and "code" in self._question.layers:
                self.found.setdefault("undefined", []).append(Entry(one_line(name), ""))
        return list(declared.values())

    def _surroundings(self, graph: Graph, symbols: Sequence[Symbol]) -> None:
        callers: list[list[Entry]] = []
        callees: list[list[Entry]] = []
        self.found["symbols"] = [entries.described(each) for each in symbols]
        self.found["definitions"] = [entries.source(graph, each) for each in symbols]
        for symbol in symbols:
            if self._is_late():
                break
            of = entries.key_of(symbol)
            callers.append(entries.callers(graph, symbol))
            links = reach.callees_of(graph, [symbol])
            callees.append(
                [entries.of_symbol(each.symbol, of=of, is_guess=each.is_guess) for each in links if each.symbol]
            )
        self.found |= {"callers": entries.in_turns(callers), "callees": entries.in_turns(callees)}

    def _matches(self, graph: Graph, files: list[str]) -> list[Symbol]:
        """With the outline of its own files, where those that match its words come first."""
        words = " ".join([*self._question.symbols, self._question.words])[:_WORD_CHARACTERS]
        ranked = ranking.rank(graph, words, _HURRIED_FILES, _MATCHES)
        places = {path: place for place, path in enumerate(ranked.files)}
        files.sort(key=lambda path: (is_test(path), places.get(path, len(places))))
        self.unread["outline files"] += len(files[_HURRIED_FILES:])
        matched = {each[:2] for each in ranked.symbols}
        outline = [
            each for path in files[:_HURRIED_FILES] for each in entries.outline(graph, path) if each[:2] not in matched
        ]
        outline.sort(key=lambda each: (covering.is_a_test(each), each.definition.is_private, not entries.is_main(each)))
        self.found |= {
            "matches": list(map(entries.described, ranked.symbols)),
            "outline": list(map(entries.of_symbol, outline)),
        }
        return ranked.symbols
