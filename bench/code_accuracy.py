"""The code graph of a Python repository, against `ast` for definitions and Jedi for calls.

python bench/code_accuracy.py REPOSITORY [--sample 500] [--seed 1] [--explain]

Precision is over a random sample of all reported edges, guesses included. An edge is right if Jedi's `goto` or `infer`
names its very definition, and wrong if Jedi names only others. One on which Jedi has no opinion is left out of the
figure, and counted as wrong in a second one. Recall is over a random sample of the calls that `ast` finds, of which
those count that Jedi traces to a function or class of the repository.
"""

import argparse
import ast
import random
import tempfile
import warnings
from collections import Counter
from functools import cache
from pathlib import Path

import jedi
from rig import leave, show

from cohorte.knowledge.indexing.index import Index

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Judge:
    def __init__(self, root, graph):
        self.root, self.graph = root, graph
        self.paths = [path for path in sorted(graph.files) if path.endswith(".py") and self.tree(path)]
        folders = {root, root / "src", *((root / path).parent for path in graph.files if path.endswith("project.toml"))}
        others = jedi.InterpreterEnvironment().get_sys_path()
        self.project = jedi.Project(root, sys_path=[*map(str, sorted(folders)), *others])

    @cache  # noqa: B019
    def tree(self, path):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.graph.source(path))
        except (SyntaxError, ValueError):
            return None

    def callees(self, path):
        """The names that are called, as nodes."""
        for node in ast.walk(self.tree(path)):
            for callee in [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", ()):
                callee = callee.value if isinstance(callee, ast.Subscript) else callee
                if isinstance(callee, ast.Name | ast.Attribute):
                    yield callee

    def opinion(self, path, node, suffix=""):
        """The definitions that Jedi finds for a callee, or for an attribute of it."""
        lines = self.graph.source(path).split("\n")
        line = lines[node.end_lineno - 1].encode()
        before = line[: node.end_col_offset].decode() + suffix
        lines[node.end_lineno - 1] = before + line[node.end_col_offset :].decode()
        environment, place = jedi.InterpreterEnvironment(), (node.end_lineno, len(before) - 1)
        script = jedi.Script("\n".join(lines), path=self.root / path, project=self.project, environment=environment)
        try:
            found = script.goto(*place, follow_imports=True) + script.infer(*place)
            return [each for each in found if each.type in ("function", "class", "property") or each.name.isupper()]
        except Exception:  # Jedi fails on some code, and then has no opinion
            return []

    def is_same(self, name, symbol):
        own = symbol.definition
        if name.module_path == self.root / symbol.path:
            namesakes = [each.definition for each in self.graph.symbols(symbol.path) if each[2] == symbol.qualified]
            forms = [own, *(each for each in namesakes if each.is_prototype)]  # a function's overloads are itself
            return name.name == own.name and any(each.line <= name.line <= each.end for each in forms)
        module = symbol.path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return not self.is_inside(name) and name.full_name == f"{module}.{symbol.qualified}"  # a stub of it

    def is_inside(self, name):
        return bool(name.module_path and name.module_path.is_relative_to(self.root))

    def verdict(self, call, edge):
        named = (node for node in self.callees(edge.path) if node.end_lineno == edge.line)
        nodes = [node for node in named if call.name in (getattr(node, "attr", None) or node.id, "@type")]
        is_implied = edge.callee.definition.kind == "constructor" and call.name != "__init__"
        names = [name for node in nodes for name in self.opinion(edge.path, node, ".__init__" * is_implied)]
        return "unjudged" if not names else "right" if any(self.is_same(n, edge.callee) for n in names) else "wrong"


def definitions(judge, explain):
    wanted, found = Counter(), Counter()
    for path in judge.paths:
        nodes = [node for node in ast.walk(judge.tree(path)) if isinstance(node, DEFINITIONS)]
        wanted.update((path, node.name) for node in nodes)
        own = (each.definition for each in judge.graph.symbols(path))
        found.update((path, each.name) for each in own if each.kind != "constant")
    if explain:
        print("missed", list(wanted - found), "extra", list(found - wanted))
    detail = f"of {wanted.total()}; {(found - wanted).total()} more that ast has not"
    yield show("definitions missed", 100 * (wanted - found).total() / wanted.total(), 0.5, "%", detail)


def precision(judge, chance, size, explain):
    edges = judge.graph.edges
    calls = ((path, call) for path in judge.paths for call in judge.graph.calls(path))
    reported = [(call, edge) for path, call in calls for edge in edges.of_call(path, call)]
    groups = {"all": reported}
    groups["resolved"] = [each for each in reported if not each[1].is_guess]
    groups["guessed"] = [each for each in reported if each[1].is_guess]
    verdicts, sample = {}, chance.sample(reported, min(size, len(reported)))
    samples = {"all": sample, "resolved": [each for each in sample if not each[1].is_guess]}
    samples["guessed"] = chance.sample(groups["guessed"], min(size // 2, len(groups["guessed"])))
    for name, chosen in samples.items():
        for call, edge in sorted(set(chosen) - set(verdicts), key=lambda each: each[1][:2]):
            verdicts[call, edge] = judge.verdict(call, edge)
            if explain and verdicts[call, edge] != "right":
                print(verdicts[call, edge], edge.is_guess, *edge[:2], call.callee, *edge.callee[::2])
        count = Counter(verdicts[each] for each in chosen)
        wrong = 100 * count["wrong"] / max(1, count["right"] + count["wrong"])
        worst = 100 - 100 * count["right"] / max(1, len(chosen))
        detail = f"{dict(count)} of {len(groups[name])}; {worst:.1f}% if the unjudged are wrong"
        yield show(f"wrong edges, {name}", wrong, 5 if name == "all" else None, "%", detail)


def recall(judge, chance, size, explain):
    sites = [(path, node) for path in judge.paths for node in judge.callees(path)]
    count = Counter()
    for path, node in sorted(chance.sample(sites, min(size, len(sites))), key=lambda each: each[0]):
        if names := [each for each in judge.opinion(path, node) if judge.is_inside(each) and each.type != "statement"]:
            edges = (edge for edge in judge.graph.edges.of_file(path) if edge.line == node.end_lineno)
            count[is_found := any(judge.is_same(name, edge.callee) for edge in edges for name in names)] += 1
            if explain and not is_found:
                print("missed", path, node.end_lineno, ast.unparse(node)[-60:], names[0].full_name)
    yield show("recall of edges", 100 * count[True] / max(1, count.total()), None, "%", f"of {count.total()}")


def figures(root, size, seed, explain):
    with tempfile.TemporaryDirectory() as folder, Index(folder, str(root)) as index:
        judge, chance = Judge(root, index.worktree()), random.Random(seed)
        yield from definitions(judge, explain)
        yield from precision(judge, chance, size, explain)
        yield from recall(judge, chance, size, explain)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--sample", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--explain", action="store_true", help="list what was missed, wrong or not judged")
    given = parser.parse_args()
    leave(figures(given.repository.resolve(), given.sample, given.seed, given.explain))
