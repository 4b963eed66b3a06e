"""Short forms of what a graph says, for languages with overloads."""

from cohorte.knowledge.covering import reaching
from cohorte.knowledge.routes import routes_of
from tests.support.graphs import graph_of


def linked(files, path):
    """What the file calls. An overload has its line, and a guess a `?`."""
    graph, found = graph_of(files), set()
    for edge in graph.edges.of_file(path):
        callee = edge.callee
        assert edge in graph.edges.callers(callee)
        is_overloaded = sum(each.qualified == callee.qualified for each in graph.symbols(callee.path)) > 1
        found.add(callee.qualified + f":{callee.definition.line}" * is_overloaded + "?" * edge.is_guess)
    return found


def callers(graph, name):
    (symbol,) = graph.named(name)
    return {edge.caller.qualified for edge in reaching(graph, symbol)}


def routes(files):
    return {f"{each.method} {each.pattern} {each.written}".strip() for each in routes_of(graph_of(files))}
