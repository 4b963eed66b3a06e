"""The files and the symbols that some words are about.

The index finds the files. Only the best few are then opened, to choose among their symbols.
"""

import re
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import pairwise
from math import log, log1p
from typing import NamedTuple

from ...domain.code import CALLABLES, TYPES, Symbol
from ...ports.syntax.catalog import language_of
from ...storage.graph import words
from ..graph import Graph
from . import churn
from .lookup import best_first
from .roles import ASIDE, SOURCE, TEST, role_of
from .terms import fold, is_among, parts_of, terms_of

# What each sign adds to a file's score, where its text adds at most 1. bench/code_context.py measures them.
WEIGHTS = {
    "pieces": 0.1,
    "pairs": 0.2,
    "text": 1.0,
    "names": 0.3,
    "path": 0.6,
    "defines": 0.6,
    "subjects": 0.4,
    "churn": 0.4,
}
BY_ROLE = {SOURCE: 1.0, ASIDE: 0.7, TEST: 0.8}
NOT_CODE = 0.8

_MOST_SCORED = 2500  # matches that BM25 is worked out for, the rarest words first
_MOST_DEFINERS = 12  # a name that more files define points to none of them
_RARE = 100  # files
_FILES_OPENED = 6
_BODIES_READ = 4

Scores = dict[str, float]


class Ranking(NamedTuple):
    files: list[str]
    symbols: list[Symbol]
    matched: int  # files, in all


def rank(graph: Graph, text: str, files: int = 10, symbols: int = 8) -> Ranking:
    """At most so many of each, the best first."""
    question = Question(graph, text)
    scores = question.scores()
    most = max(files, symbols, _FILES_OPENED)
    likely = sorted(nlargest(10 * most, scores, key=scores.__getitem__))
    worth = {path: scores[path] * prior_of(path) for path in likely}
    best = {path: worth[path] for path in nlargest(most, worth, key=worth.__getitem__)}
    return Ranking(list(best)[:files], question.symbols(best, symbols), len(scores))


class Question:
    def __init__(self, graph: Graph, text: str) -> None:
        self._graph, self._text, self._terms = graph, text, terms_of(graph, text)
        self._counts = {term: len(words.holding(graph.connection, words.phrase(term.word))) for term in self._terms}
        self._total = max([len(graph.files), *self._counts.values()])
        self._rarity = {term: log(1 + (self._total - n + 0.5) / (n + 0.5)) for term, n in self._counts.items()}
        self._spelled = list(self._spelled_out())

    def scores(self) -> Scores:
        total: Scores = {}
        for sign, found in self.signs().items():
            weight = WEIGHTS[sign]
            for path, score in found.items():
                total[path] = total.get(path, 0.0) + weight * score
        return total

    def signs(self) -> dict[str, Scores]:
        """Each from 0 to 1."""
        commits = churn.recent(self._graph)
        found = {"text": self._by_text(), "names": self._by_names(), "path": self._by_path()}
        found |= {"defines": self._by_definitions(), "subjects": self._by_subjects(commits)}
        found |= {"pieces": self._by_pieces(), "pairs": self._by_pairs()}
        heat = {path: log1p(each) for path, each in churn.heat(commits).items()}
        matched = {path: each for path, each in heat.items() if any(path in scores for scores in found.values())}
        return found | {"churn": _scaled(matched, max(heat.values(), default=1.0))}

    def _paths(self, by_content: dict[int, float]) -> Scores:
        return {path: score for content, score in by_content.items() for path in self._graph.paths.get(content, ())}

    def _by_text(self) -> Scores:
        chosen: list[str] = []
        cost = 0
        for term in sorted((each for each in self._terms if self._counts[each]), key=self._counts.__getitem__):
            cost += self._counts[term]
            if cost <= _MOST_SCORED or not chosen:
                chosen.append(words.phrase(term.word))
        chosen += [words.phrase(name) for name in _names_in(self._text) if len(parts_of(name)) > 1]
        return _scaled(self._paths(dict(words.scored(self._graph.connection, words.either(chosen))))) if chosen else {}

    def _by_names(self) -> Scores:
        found: dict[int, float] = {}
        for term, rarity in self._rarity.items():
            for content in words.holding(self._graph.connection, words.within("names", words.phrase(term.word))):
                found[content] = found.get(content, 0.0) + rarity
        return _scaled(self._paths(found))

    def _by_pieces(self) -> Scores:
        """A rare word may be a piece of a name, as `auth` is of `authenticate`."""
        found: dict[int, float] = {}
        for term, rarity in self._rarity.items():
            if len(term.word) > 3 and self._counts[term] <= _RARE:
                for content in set(map(words.content_of, words.naming(self._graph.connection, [term.word]))):
                    found[content] = found.get(content, 0.0) + rarity
        return _scaled(self._paths(found))

    def _by_pairs(self) -> Scores:
        """Words that follow each other, in the question and in a file."""
        counts, found = {term.word: count for term, count in self._counts.items()}, dict[int, float]()
        pairs = [each for each in pairwise(parts_of(self._text)) if all(map(counts.get, each))]
        for pair in [each for each in dict.fromkeys(pairs) if min(map(counts.__getitem__, each)) <= _MOST_SCORED][:8]:
            query = words.either([words.phrase(" ".join(pair)), words.phrase("".join(pair))])
            for content in (contents := words.holding(self._graph.connection, query)):
                found[content] = found.get(content, 0.0) + log(1 + self._total / len(contents))
        return _scaled(self._paths(found), log(1 + self._total))

    def _by_path(self) -> Scores:
        """A word counts for more the fewer paths have it, and the more of a file's own name it is."""
        found: Scores = {}
        lowered = [(path, path.lower()) for path in self._graph.files]
        for term in self._terms:
            paths = [path for path, low in lowered if term.root in low]
            rarity = log((len(lowered) + 1) / (len(paths) + 1))
            for path in paths[: _MOST_SCORED // 4]:
                folder, _, name = path.rpartition("/")
                own = parts_of(name.rpartition(".")[0] or name)
                share = 0.5 + 0.5 / len(own) if is_among(term, own) else 0.4 * is_among(term, parts_of(folder))
                if share:
                    found[path] = found.get(path, 0.0) + share * rarity
        return _scaled(found, log(len(lowered) + 1))

    def _by_definitions(self) -> Scores:
        found: Scores = {}
        for symbols, sureness in self._spelled:
            for path in (paths := {each.path for each in symbols}):
                found[path] = min(1.0, found.get(path, 0.0) + sureness / len(paths) ** 0.5)
        return found

    def _by_subjects(self, commits: Sequence[churn.Commit]) -> Scores:
        """The files of earlier commits whose subjects have these words."""
        likeness: dict[int, float] = {}
        for term in self._terms:
            same = [at for at, each in enumerate(commits) if term.root in each[1]]
            same = same if len(term.root) > 3 else [at for at in same if is_among(term, parts_of(commits[at][1]))]
            for at in same:
                likeness[at] = likeness.get(at, 0.0) + log((len(commits) + 1) / len(same))
        found: Scores = {}
        for at in nlargest(20, likeness, key=likeness.__getitem__):
            for path in commits[at][2]:
                if path in self._graph.files:
                    found[path] = found.get(path, 0.0) + likeness[at] ** 2 / len(commits[at][2]) ** 0.5
        return _scaled(found, 100.0)

    def _spelled_out(self) -> Iterator[tuple[list[Symbol], float]]:
        """The symbols that it names, with how surely each word is meant as a name."""
        names, alone = _names_in(self._text), len(self._text.split()) == 1
        plain = [each for each in re.findall(r"\w{3,}", self._text) if each not in names]
        telling = {term.word for term in self._terms}
        for name in dict.fromkeys([*names, *(each for each in plain if each.lower() in telling)]):
            own = name.rpartition(".")[2]
            if alone or name != own or len(self._graph.mentioning("defines", own)) <= _MOST_DEFINERS:
                found = self._graph.named(name) or self._graph.named(own)
                yield best_first(found), 1.0 if alone or name in names else 0.3

    def symbols(self, files: Scores, most: int) -> list[Symbol]:
        if not most or not files:
            return []
        top, found = max(files.values()) or 1.0, dict[Symbol, float]()
        code = [path for path in files if self._graph.definitions(path)]
        for place, path in enumerate(code[: max(_FILES_OPENED, most // 2)]):
            for symbol, score in self._within(path, place < _BODIES_READ):
                found[symbol] = score * (0.4 + 0.6 * files[path] / top)
        for symbols, sureness in self._spelled:
            for symbol in symbols:
                found[symbol] = found.get(symbol, 0.0) + (sureness**2 + 0.1) / len(symbols) ** 0.25
        shortlist = nlargest(3 * most, found, key=lambda each: found[each] * self._standing(each))
        worth = {each: found[each] * self._standing(each) * self._liveness(each) for each in best_first(shortlist)}
        floor = max(worth.values(), default=0.0) / 8
        return [each for each in nlargest(most, worth, key=worth.__getitem__) if worth[each] >= floor]

    def _within(self, path: str, with_bodies: bool) -> Iterator[tuple[Symbol, float]]:
        """A word counts most in a name, then in a holder's name or a doc, and least in a body."""
        symbols, whole = self._graph.symbols(path), sum(self._rarity.values()) or 1.0
        lines = fold(self._graph.source(path)).split("\n") if with_bodies else []
        holders = {each.definition.scope for each in symbols}
        for symbol in symbols:
            own = symbol.definition
            is_outer = symbol.number in holders and own.kind not in CALLABLES
            said, body = (
                fold(f"{own.doc} {own.signature}"),
                "" if is_outer else "\n".join(lines[own.line - 1 : own.end]),
            )
            qualified, score = fold(symbol.qualified), 0.0
            for term, rarity in self._rarity.items():
                if term.root in qualified and is_among(term, parts := parts_of(fold_accents(own.name))):
                    score += rarity * (0.7 + 0.5 / len(parts))
                elif len(term.root) > 2:
                    seen = body.count(term.root)
                    score += rarity * (0.4 * (term.root in qualified or term.root in said) + 0.3 * seen / (seen + 1))
            if score:
                yield symbol, score / whole

    def _standing(self, symbol: Symbol) -> float:
        is_main = symbol.definition.kind in CALLABLES or symbol.definition.kind in TYPES
        return (1.0, 0.6, 0.45)[role_of(symbol.path)] * (1.0 if is_main else 0.7)

    def _liveness(self, symbol: Symbol) -> float:
        return 1.0 if words.is_called(self._graph.connection, symbol.definition.name) else 0.85


def fold_accents(name: str) -> str:
    return name if name.isascii() else fold(words.apart(name))


def _names_in(text: str) -> list[str]:
    """The words that are written as code is: `a_b`, `aB`, `a.b`, `a()`, or between backticks."""
    found = re.finditer(r"(`?)([^\W\d]\w*(?:(?:\.|::|#)[^\W\d]\w*)*)(\(?)", text)
    names = (re.sub("::|#", ".", each[2]) for each in found if each[1] or each[3] or len(parts_of(each[2])) > 1)
    return list(dict.fromkeys(names))[:12]


def _scaled(scores: Scores, least_top: float = 0.0) -> Scores:
    top = max(max(scores.values(), default=0.0), least_top) or 1.0
    return {path: score / top for path, score in scores.items()}


def prior_of(path: str) -> float:
    return BY_ROLE[role_of(path)] * (1.0 if language_of(path) else NOT_CODE)
