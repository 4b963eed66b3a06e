"""Checks that hold for the source of any language."""

import random
import re

from cohorte.knowledge.routes import routes_of
from cohorte.ports.syntax.catalog import language_of
from tests.support.graphs import graph_of


def served(files):
    """Each route as a line."""
    return {f"{each.framework} {each.method} {each.pattern} {each.written}" for each in routes_of(graph_of(files))}


def assert_callers_agree(files):
    graph = graph_of(files)
    forward = {edge for path in files for edge in graph.edges.of_file(path)}
    assert forward == {edge for path in files for each in graph.symbols(path) for edge in graph.edges.callers(each)}


def assert_survives_damage(files, rounds=8):
    for seed in range(rounds):
        chance = random.Random(seed)
        graph = graph_of({path: _damaged(text, chance) for path, text in files.items()})
        for path in filter(language_of, files):
            assert all(0 < each.definition.line <= each.definition.end for each in graph.symbols(path))
            assert all(edge.callee.path in files for edge in graph.edges.of_file(path))
            assert path not in graph.edges.imported_by(path)
        assert all(each.path in files for each in routes_of(graph))


def _damaged(text, chance):
    words = re.findall(r"\w+|\s+|.", text) or [""]
    for _ in range(chance.randrange(6)):
        words[chance.randrange(len(words))] = chance.choice(("", chance.choice(words)))
    return "".join(words[: chance.choice((None, chance.randrange(len(words))))])
