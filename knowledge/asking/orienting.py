"""What an agent should know of the code before it starts."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, zip_longest

from ...domain.briefings import CodeBriefing, Entry, Orientation, Span
from ...domain.code import CALLABLES, FILE, TYPES, Symbol
from ...domain.code_changes import SymbolChange
from ...domain.scope import ANYTHING, Scope
from ...domain.text import one_line, printable
from ...ports.git.process import Git, GitError
from ...ports.syntax.catalog import language_of
from .. import covering
from ..graph import Graph
from ..retrieval import lookup, ranking, reach
from ..retrieval.roles import is_test, role_of
from . import differing
from .fitting import fitted
from .library import Library

NOT_INDEXED = "the graph was still being indexed"
_CUT_SHORT = "time ran out before all was looked up"
_HURRIED_SECONDS, _SECONDS = 0.7, 30.0  # for looking things up in the graph
_HURRIED_FILES = 40  # that are compared; and that are outlined
_MOST_NAMESAKES, _MATCHES, _SOURCE_LINES, _WORD_CHARACTERS = 3, 8, 60, 2000
_NEWS = ("removed", "signature", "added", "body")


def answer(library: Library, question: Orientation) -> CodeBriefing:
    return orient(library.git, question, lambda: library.graph(question.commit), library.is_hurried)


def orient(git: Git, question: Orientation, graph_of: Callable[[], Graph | None], is_hurried: bool) -> CodeBriefing:
    study, layers, lack = _Study(git, question, is_hurried), question.layers, ""
    if "produced" in layers:
        study.prerequisites()
    if question.change and "callers" in layers:
        study.change(question.change)
    if set(layers) - {"produced"} and (question.symbols or question.touches or study.changes):
        lack = study.look_up(graph) if (graph := graph_of()) else NOT_INDEXED
    kept = fitted(study.found, question.tokens)
    omitted = study.unread + Counter({name: len(all_) - len(kept.get(name, ())) for name, all_ in study.found.items()})
    return CodeBriefing(**kept, omitted=dict(omitted), lack=lack)


def entry_of(change: SymbolChange, whose: str = "") -> Entry:
    symbol, was = change.symbol, change.before.definition.signature if change.before else ""
    line = 0 if whose or change.how == "removed" else symbol.definition.line  # later work moves another's lines
    return _entry(symbol, line, of=whose, how=change.how, detail=one_line(was) * (change.how == "signature"))


def telling(changes: Iterable[SymbolChange]) -> list[SymbolChange]:
    """What others can use comes first, and tests last."""

    def order(change: SymbolChange) -> tuple[object, ...]:
        return covering.is_a_test(change.symbol), change.symbol.definition.is_private, _NEWS.index(change.how)

    return sorted(changes, key=order)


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
        self.found["produced"] = _in_turns(
            [entry_of(change, span.whose) for change in self._compare(span, "produced")] for span in spans
        )

    def change(self, span: Span) -> None:
        self.changes = self._compare(span, "changed")
        self.found["changed"] = list(map(entry_of, self.changes))

    def look_up(self, graph: Graph) -> str:
        question, found = self._question, self.found
        self._deadline = time.monotonic() + (_HURRIED_SECONDS if self._is_hurried else _SECONDS)
        scope = Scope(question.touches)
        own = Scope(entry for entry in question.touches if entry != ANYTHING)
        files = sorted(path for path in graph.files if language_of(path) and own.covers(path))
        declared = self._declared(graph, scope)
        if self.changes:
            found["at_risk"] = list(map(_risk, covering.at_risk(graph, self.changes, self._is_late)))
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
            self._tests(graph, [each for each in subjects if not covering.is_a_test(each)], files)
        return _CUT_SHORT * self._is_late()

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def _compare(self, span: Span, section: str) -> list[SymbolChange]:
        try:
            paths = differing.changed_code(self._git, span.old, span.new, span.paths)
        except GitError:  # work of an earlier run, whose commit is gone
            return []
        paths.sort(key=is_test)
        read = paths[: self._files_left]
        self._files_left -= len(read)
        self.unread[f"{section} files"] += len(paths) - len(read)
        changes = differing.compare(self._git, span.old, span.new, read)
        functions = {(each.symbol.path, each.symbol.number) for each in changes if _is_callable(each.symbol)}
        return telling(each for each in changes if (each.symbol.path, each.symbol.definition.scope) not in functions)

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
        self.found["symbols"] = [_described(each) for each in symbols]
        self.found["definitions"] = [_source(graph, each) for each in symbols]
        for symbol in symbols:
            if self._is_late():
                break
            of = _key(symbol)
            callers.append(_callers(graph, symbol))
            links = reach.callees_of(graph, [symbol])
            callees.append([_entry(each.symbol, of=of, is_guess=each.is_guess) for each in links if each.symbol])
        self.found |= {"callers": _in_turns(callers), "callees": _in_turns(callees)}

    def _matches(self, graph: Graph, files: list[str]) -> list[Symbol]:
        """With the outline of its own files, where those that match its words come first."""
        words = " ".join([*self._question.symbols, self._question.words])[:_WORD_CHARACTERS]
        ranked = ranking.rank(graph, words, _HURRIED_FILES, _MATCHES)
        places = {path: place for place, path in enumerate(ranked.files)}
        files.sort(key=lambda path: (is_test(path), places.get(path, len(places))))
        self.unread["outline files"] += len(files[_HURRIED_FILES:])
        matched = {each[:2] for each in ranked.symbols}
        outline = [each for path in files[:_HURRIED_FILES] for each in _outline(graph, path) if each[:2] not in matched]
        outline.sort(key=lambda each: (covering.is_a_test(each), each.definition.is_private, not _is_main(each)))
        self.found |= {"matches": list(map(_described, ranked.symbols)), "outline": list(map(_entry, outline))}
        return ranked.symbols

    def _tests(self, graph: Graph, symbols: Sequence[Symbol], files: Sequence[str]) -> None:
        """Each file once, before any file's further tests."""
        by_file: dict[str, list[Entry]] = {}
        for cover in covering.tests_of(graph, symbols, is_late=self._is_late):
            name, how = cover.test.qualified if cover.test else "", "calls" if cover.depth == 1 else "reaches"
            entry = Entry(one_line(name), one_line(cover.path), cover.line, "", cover.reaches, "", how, cover.is_guess)
            by_file.setdefault(cover.path, []).append(entry)
        wanted = [] if self._is_late() else list(dict.fromkeys(files))[:_HURRIED_FILES]
        for cover in covering.tests_of_files(graph, wanted):
            how = "is named after" if cover.is_guess else "imports"
            by_file.setdefault(cover.path, [Entry("", one_line(cover.path), of=one_line(cover.reaches), detail=how)])
        self.found["tests"] = _in_turns(by_file.values())


def _in_turns(lists: Iterable[list[Entry]]) -> list[Entry]:
    """So that a budget cuts the end of each, and not the whole of the last."""
    return [each for each in chain.from_iterable(zip_longest(*lists)) if each]


def _entry(
    symbol: Symbol, line: int | None = None, of: str = "", how: str = "", detail: str = "", is_guess: bool = False
) -> Entry:
    own = symbol.definition
    name, path, signature = map(one_line, (symbol.qualified, symbol.path, own.signature or own.name))
    return Entry(name, path, own.line if line is None else line, signature, of, how, detail, is_guess)


def _key(symbol: Symbol) -> str:
    """By which a caller, a callee or a source names its symbol."""
    return f"{one_line(symbol.path)}:{symbol.definition.line}"


def _described(symbol: Symbol) -> Entry:
    return _entry(symbol, detail=one_line(symbol.definition.doc.strip().partition("\n")[0], 120))


def _caller(
    symbol: Symbol | None, path: str, line: int, is_guess: bool, of: str, how: str = "", detail: str = ""
) -> Entry:
    return Entry(one_line(symbol.qualified) if symbol else "", one_line(path), line, "", of, how, detail, is_guess)


def _callers(graph: Graph, symbol: Symbol) -> list[Entry]:
    """Each once. Tests have a layer of their own."""
    edges = (each for each in covering.reaching(graph, symbol) if not is_test(each.path))
    found: dict[tuple[str, Symbol | None], Entry] = {}
    for edge in sorted(edges, key=lambda each: (each.is_guess, bool(each.via), role_of(each.path))):
        entry = _caller(edge.caller, edge.path, edge.line, edge.is_guess, _key(symbol), detail=_via(edge.via))
        found.setdefault((edge.path, edge.caller), entry)
    return list(found.values())


def _via(base: Symbol | None) -> str:
    return f"; through {one_line(base.qualified)}" if base else ""


def _risk(risk: covering.Risk) -> Entry:
    of, detail = one_line(risk.change.symbol.qualified), _via(risk.via) + "; it was edited too" * risk.is_changed_too
    return _caller(risk.caller, risk.path, risk.line, risk.is_guess, of, risk.change.how, detail)


def _source(graph: Graph, symbol: Symbol) -> Entry:
    """A long type is given by its members' signatures, and a long function by its beginning."""
    own = symbol.definition
    lines = graph.source(symbol.path).split("\n")[own.line - 1 : own.end]
    if len(lines) > _SOURCE_LINES and own.kind in TYPES:
        members = (each.definition for each in graph.symbols(symbol.path) if each.definition.scope == symbol.number)
        lines = [own.signature, *(f"    {each.signature or each.name}  # line {each.line}" for each in members)]
    indent = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
    shown = [printable(line.removeprefix(lines[0][:indent])[:200]) for line in lines[:_SOURCE_LINES]]
    rest = [f"… and {len(lines) - _SOURCE_LINES} more lines"] * (len(lines) > _SOURCE_LINES)
    return _entry(symbol, of=_key(symbol), detail="\n".join([*shown, *rest]))


def _outline(graph: Graph, path: str) -> list[Symbol]:
    symbols = graph.symbols(path)
    return [
        each for each in symbols if each.definition.scope == FILE or not _is_callable(symbols[each.definition.scope])
    ]


def _is_callable(symbol: Symbol) -> bool:
    return symbol.definition.kind in CALLABLES


def _is_main(symbol: Symbol) -> bool:
    return _is_callable(symbol) or symbol.definition.kind in TYPES
