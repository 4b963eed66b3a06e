"""Which tasks would get in each other's way if they ran at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...domain.code import Symbol
from ...domain.declared import declared
from ...domain.plan import Task, TaskKey
from ...domain.predicting import with_its_symbols
from ...domain.reservations import Reservations
from ...domain.scope import ANYTHING, SYMBOL, Scope, literally, overlap
from ..graph import Graph

PATHS, SAME_SYMBOL, SAME_FILE, CALLS = "paths", "symbol", "file", "calls"


class Reason(NamedTuple):
    first: TaskKey
    second: TaskKey
    kind: str
    text: str


def sharing(declared_tasks: Mapping[TaskKey, Task], held: Mapping[TaskKey, Sequence[str]]) -> Iterator[Reason]:
    """`held` are the reservations, with what their symbols add. The scheduler keeps these pairs apart."""
    reservations, own = (
        Reservations(),
        {key: with_its_symbols(task).reservation for key, task in declared_tasks.items()},
    )
    for key, entries in held.items():
        for entry in entries:
            for other in dict.fromkeys(reservations.holders(entry)):
                theirs = next(each for each in held[other] if overlap(entry, each))
                if entry.startswith(SYMBOL):
                    yield Reason(other, key, SAME_SYMBOL, f"both declare {entry.removeprefix(SYMBOL)}")
                elif ANYTHING in (entry, theirs):
                    yield Reason(other, key, PATHS, f"{key if entry == ANYTHING else other} may change anything")
                elif entry not in own[key] or theirs not in own[other]:
                    path, whose = (entry, key) if entry not in own[key] else (theirs, other)
                    yield Reason(other, key, SAME_FILE, f"both need {path}, which defines a symbol of {whose}")
                else:
                    yield Reason(
                        other, key, PATHS, f"both touch {entry}" if entry == theirs else f"{theirs} overlaps {entry}"
                    )
        reservations.hold(key, entries)


def calling(
    graph: Graph, tasks: Mapping[TaskKey, Task], may_meet: Callable[[TaskKey, TaskKey], bool]
) -> Iterator[Reason]:
    """One is to change what the other's symbols or files call. They may run at once, and the caller is steered."""
    symbols = {key: _symbols(graph, task) for key, task in tasks.items()}
    files, declarers = Reservations(), dict[tuple[str, str], list[TaskKey]]()
    for key, task in tasks.items():
        files.hold(key, [entry for entry in task.reservation if entry != ANYTHING])
        for symbol in symbols[key]:
            declarers.setdefault((symbol.path, symbol.qualified), []).append(key)
    for key, own in symbols.items():
        for edge in (edge for symbol in own for edge in graph.edges.callers(symbol)):
            parts = edge.caller.qualified.split(".") if edge.caller else []
            holders = (".".join(parts[: depth + 1]) for depth in range(len(parts)))
            by_symbol = (other for name in holders for other in declarers.get((edge.path, name), ()))
            for other in dict.fromkeys((*by_symbol, *files.holders(literally(edge.path)))):
                if other != key and may_meet(key, other):
                    calls = "may call" if edge.is_guess else "calls"
                    text = f"{key} changes {edge.callee.qualified}, which {other} {calls} at {edge.path}:{edge.line}"
                    yield Reason(key, other, CALLS, text)


def _symbols(graph: Graph, task: Task) -> list[Symbol]:
    found: list[Symbol] = []
    scope = Scope(task.reservation)
    for wanted in (each for each in map(declared, task.symbols) if each.is_a_name):
        named = [
            each
            for each in graph.named(wanted.name)
            if wanted.means(each.path, each.qualified, graph.outline(each.path).package)
        ]
        found += [each for each in named if scope.covers(each.path)] or named
    return found
