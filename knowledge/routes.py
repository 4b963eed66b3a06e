"""A view's web routes, with their whole patterns and their handlers.

A route hangs on a *place*: a router's variable, or else the definition or the file that holds it. Mounts hang one
place under another. A place that nothing mounts hangs where the definition or the file around it does.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..domain.code import (
    CALL,
    CALLABLES,
    EVERYTHING,
    EVERYWHERE,
    FILE,
    HERE,
    MOUNT,
    OPAQUE,
    PREFIX,
    REMOUNT,
    ROOT,
    TYPES,
    Route,
    Symbol,
)
from ..storage.graph.contents import ROUTES
from .graph import Graph
from .linking.values import Instance, Module
from .path_routes import autoloaded, routes_by_path
from .retrieval.roles import is_test

_MOST_HOPS = 12  # through imports and aliases
_MOST_PREFIXES = 50  # of one router
_PASSED_ON = re.compile(r"\$\{[a-z_]\w*\}")  # a whole pattern in a variable: a helper that adds its callers' routes


class Endpoint(NamedTuple):
    framework: str
    method: str
    pattern: str
    path: str  # where it is declared
    line: int
    handler: Symbol | None
    written: str  # the handler's name, as far as it is known


class _Place(NamedTuple):
    path: str
    scope: int
    name: str = ""  # of a variable; "" for the scope itself


def routes_of(graph: Graph) -> list[Endpoint]:
    """In the order of their patterns."""
    declared = [(path, each) for path in graph.mentioning("imports", ROUTES) for each in graph.outline(path).routes]
    mounts, found = _Mounts(graph, [*declared, *autoloaded(graph, declared)]), set[Endpoint]()
    for path, route in (*declared, *routes_by_path(graph)):
        if route.method not in (PREFIX, MOUNT, REMOUNT, EVERYWHERE) and not _PASSED_ON.fullmatch(route.pattern):
            handler = _handler(graph, path, route)
            written = handler.qualified if handler else _spelled(route.handler)
            patterns = (_whole(joined(prefix, route.pattern)) for prefix in mounts.prefixes(path, route))
            if route.framework == "aspnet" and route.handler == HERE:
                patterns = _of_action(written, route, mounts.prefixes(path, route))
            found.update(Endpoint(*route[:2], each, path, route.line, handler, written) for each in patterns)
    return sorted(found, key=lambda each: (each.pattern, each.method, each.path, each.line, each.written))


def _of_action(qualified: str, route: Route, prefixes: Sequence[str]) -> Iterator[str]:
    """With ASP.NET's tokens filled in. An action with no template is routed by a convention, which is not read."""
    controller, _, action = qualified.rpartition(".")
    for pattern in filter(None, (joined(prefix, route.pattern) for prefix in prefixes)):
        named = pattern.replace("[controller]", controller.rpartition(".")[2].removesuffix("Controller"))
        yield _whole(named.replace("[action]", action.removesuffix("Async")))


def joined(prefix: str, pattern: str) -> str:
    return f"{prefix.rstrip('/')}/{pattern.lstrip('/')}" if prefix and pattern.strip("/") else prefix or pattern


def _whole(pattern: str) -> str:
    return pattern if pattern.startswith(("/", "*")) else f"/{pattern}"


def _spelled(chain: str) -> str:
    return chain.replace(f".{CALL}", "").replace("@", "").strip(".?!")


def _handler(graph: Graph, path: str, route: Route) -> Symbol | None:
    if route.handler == HERE:
        return graph.symbols(path)[route.scope]
    chain = route.handler.removesuffix(f".{CALL}")  # a function that makes the handler stands for it
    found = graph.edges.linker.value(path, route.scope, chain)
    if isinstance(found, Symbol | Instance):
        return found if isinstance(found, Symbol) else found.of
    if isinstance(graph.edges.linker.value(path, route.scope, chain.partition(f".{CALL}.")[0]), Symbol):
        return None  # its class lacks it, whatever a namesake of that class has
    named = graph.named(_spelled(chain)) if f".{CALL}." in chain else ()  # `Users.().index`, as a string spelled it
    return named[0] if len(named) == 1 else None


class _Mounts:
    def __init__(self, graph: Graph, declared: Sequence[tuple[str, Route]]) -> None:
        self._graph = graph
        self._own: dict[_Place, str] = {}
        self._above: defaultdict[_Place, list[tuple[_Place, Route]]] = defaultdict(list)
        self._known: dict[_Place, list[str]] = {}
        self._general = sorted((path.rpartition("/")[0], each) for path, each in declared if each.method == EVERYWHERE)
        for path, route in declared:
            if route.method == PREFIX:
                self._own[self._home(path, route)] = route.pattern
            elif route.method in (MOUNT, REMOUNT):
                home = self._home(path, route)
                for child in self._mounted(path, route):
                    is_staged = is_test(path) and not is_test(child.path)  # a test's own app adds no address
                    self._above[child] += [(home, route)] if child != home and not is_staged else []

    def prefixes(self, path: str, route: Route) -> list[str]:
        over = (each for folder, each in reversed(self._general) if not folder or path.startswith(f"{folder}/"))
        general = next((each.pattern for each in over if each.framework == route.framework), "")
        return [joined(general, each) for each in self._prefixes(self._home(path, route))]

    def _prefixes(self, place: _Place) -> list[str]:
        if place not in self._known:
            own = self._own.get(place, "")
            self._known[place] = []  # for mounts that go round
            found = [
                joined(joined(prefix, mount.pattern), "" if mount.method == REMOUNT else own)
                for parent, mount in self._above.get(place, ())
                for prefix in self._prefixes(parent)
            ]
            if not found and (place.name or place.scope != FILE):
                outer = place.scope if place.name else self._graph.symbols(place.path)[place.scope].definition.scope
                found = [joined(prefix, own) for prefix in self._prefixes(_Place(place.path, outer))]
            self._known[place] = list(dict.fromkeys(found))[:_MOST_PREFIXES] or [own]
        return self._known[place]

    def _home(self, path: str, route: Route) -> _Place:
        if route.router == ROOT:
            return _Place(path, FILE)
        scope = route.scope
        if route.router and route.handler == HERE:  # the handler's own parameters do not hide its router
            scope = self._graph.symbols(path)[scope].definition.scope
        return (route.router and self._place(path, scope, route.router, 0)) or _Place(path, route.scope)

    def _mounted(self, path: str, route: Route) -> Iterator[_Place]:
        """A variable that a function of the project fills brings that function's routes."""
        place = _Place(path, route.scope) if route.handler == HERE else self._place(path, route.scope, route.handler, 0)
        if place:
            yield place
            for value in self._values(place):
                maker = CALL in value and self._place(place.path, place.scope, value, 0)
                yield from [maker] if maker and not maker.name else ()

    def _values(self, place: _Place) -> set[str]:
        outline, key = self._graph.outline(place.path), (place.name, place.scope)
        given = {each.gives for each in outline.definitions if (each.name, each.scope) == key}
        return (given | {each.value for each in outline.bindings if (each.name, each.scope) == key}) - {"", OPAQUE}

    def _place(self, path: str, scope: int, chain: str, hops: int) -> _Place | None:
        before, _, name = chain.removesuffix(f".{CALL}").rpartition(".")
        linker, symbols = self._graph.edges.linker, self._graph.symbols(path)
        at = scope
        while not before:
            if found := self._declared(_Place(path, at, name), hops):
                return found
            if at == FILE:
                break
            at = symbols[at].definition.scope
        holder = linker.value(path, scope, before) if before else None
        if isinstance(holder, Module) and (found := self._in_module(holder.files, name, hops)):
            return found
        if isinstance(value := linker.value(path, scope, chain.removesuffix(f".{CALL}")), Symbol):
            return self._of_symbol(value)
        if isinstance(holder, Symbol | Instance):
            kind = holder if isinstance(holder, Symbol) else holder.of
            return _Place(kind.path, kind.number, name)
        if f".{CALL}." in chain:  # `routes().layer(x)` is still those routes
            return self._place(path, scope, chain.partition(f".{CALL}.")[0], hops + 1)
        return _Place(path, scope, chain) if name.isidentifier() else None

    def _declared(self, place: _Place, hops: int) -> _Place | None:
        if hops > _MOST_HOPS:
            return None
        outline, key = self._graph.outline(place.path), (place.name, place.scope)
        symbol = next(
            (s for s in self._graph.symbols(place.path) if (s.definition.name, s.definition.scope) == key), None
        )
        if symbol and not symbol.definition.owner and not (found := self._of_symbol(symbol)).name:
            return found
        for each in outline.imports:
            if (each.alias, each.scope) == key and (files := self._module(place.path, each.module)):
                return self._in_module(files, each.name, hops + 1) if each.name else _Place(files[0], FILE)
        if not symbol and not any((each.name, each.scope) == key for each in outline.bindings):
            return None
        values = self._values(place)
        value = values.pop() if len(values) == 1 else CALL
        is_alias = CALL not in value and value != place.name
        return (self._place(place.path, place.scope, value, hops + 1) if is_alias else None) or place

    def _in_module(self, files: Sequence[str], name: str, hops: int) -> _Place | None:
        if found := next(filter(None, (self._declared(_Place(file, FILE, name), hops) for file in files)), None):
            return found
        if inner := self._graph.edges.linker.rules(files[0]).submodule(files, name):
            return _Place(inner[0], FILE)
        wild = (each for each in self._graph.outline(files[0]).imports if each.name == EVERYTHING and hops < 4)
        modules = filter(None, (self._module(files[0], each.module) for each in wild))
        return next(filter(None, (self._in_module(each, name, hops + 1) for each in modules)), None)

    def _module(self, path: str, spelled: str) -> Sequence[str]:
        return self._graph.edges.linker.rules(path).module(path, spelled)

    def _of_symbol(self, symbol: Symbol) -> _Place:
        own = symbol.definition
        if own.kind in CALLABLES or own.kind in TYPES or own.kind == "namespace":
            return _Place(symbol.path, symbol.number)
        return _Place(symbol.path, own.scope, own.name)
