"""Reading languages whose variables live in blocks.

A local variable is not stored: where it is used, its value's chain stands in its place. So one name may mean
different things in two blocks or closures of a function, or before and after it is declared again.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tree_sitter import Node

from ...domain.code import CALL, EACH, FILE, FOREIGN, HERE, ITEM, LIST, MAP, OPAQUE, Binding
from .declarations import items
from .reader import Link, Reader, Syntax

_LONGEST_VALUE = 14  # steps
DEEPEST_TYPE = 12
LONGEST_BUILDER = 200  # calls that are made on one router in a row
LONGEST_STRING = 1000  # of one that is put together from constants


@dataclass(slots=True)
class Local:
    value: str  # "" until it is given one
    start: int
    end: int
    scope: int
    is_fixed: bool  # its type is declared, so no assignment changes it
    router: str = ""  # the handle of the router that it is


class BlockReader(Reader):
    def __init__(self, syntax: Syntax, source: bytes) -> None:
        super().__init__(syntax, source)
        self._locals: dict[str, list[Local]] = {}
        self._position = 0
        self.later: dict[int, Callable[[], None]] = {}  # by a function's node: what to do on reaching it
        self.routers: dict[str, str] = {}  # the framework of each handle that is known to be a router
        self.given_routers: dict[tuple[str, int], str] = {}  # by a closure's parameter, and where that comes to hold
        self.visited: dict[int, str] = {}  # by a closure's node: what it is called with
        self.strings: dict[str, str] = {}  # constants

    def reach(self, position: int) -> None:
        self._position = position
        super().reach(position)

    def declare(self, name: str, value: str, start: int, end: int, is_fixed: bool = False) -> Local:
        known = self._locals.setdefault(name, [])
        while known and known[-1].end <= self._position:
            known.pop()
        known.append(
            Local(_bounded(value), start, end, self.scope, is_fixed, self.given_routers.get((name, start), ""))
        )
        return known[-1]

    def assign(self, node: Node, value: str) -> None:
        """A variable that is given values of two kinds has neither."""
        local = self.local(self.text(node), node.start_byte)
        if local and not local.is_fixed and value != FOREIGN and not value.startswith(f"{local.value}."):
            local.value = _bounded(value) if local.value in ("", FOREIGN, value) else OPAQUE

    def local(self, name: str, position: int) -> Local | None:
        for each in reversed(self._locals.get(name, ())):
            if each.start <= position < each.end:
                return each
        return None

    def meaning(self, node: Node) -> str:
        local = self.local(name := self.text(node), node.start_byte)
        return (local.value or OPAQUE) if local else name

    def handle(self, node: Node) -> str:
        """Like a chain, but it tells one local variable from another, as mounts must."""
        name = self.text(node) if node.type == "identifier" else ""
        local = self.local(name, node.start_byte) if name else None
        if local and local.router:
            return local.router
        if not local or local.value == name:
            return self.chain(node)
        self.bindings[Binding(own := f"{name}~{local.start}", local.value or OPAQUE, local.scope)] = None
        return own

    def unnamed(self, position: int) -> str:
        """The handle of a router that the expression at this place makes."""
        if (own := f"~at{position}") not in self.routers:
            self.routers[own] = ""
            self.bind(own)
        return own

    def namespaces(self) -> list[str]:
        """Those around this point, the outermost first."""
        found, scope = list[str](), self.scope
        while scope != FILE:
            own = self.definitions[scope]
            found, scope = [own.name] * (own.kind == "namespace") + found, own.scope
        return found

    def call(self, node: Node, callee: str, arguments: int = -1) -> None:
        if not callee.endswith((LIST, MAP, ITEM, EACH)) and not callee.startswith(FOREIGN):
            super().call(node, callee, arguments)

    def serve(self, node: Node, framework: str, method: str, pattern: str, handler: Node, router: str) -> None:
        """A route whose handler is written in place. That becomes a definition, named after the route."""
        earlier = self.later.get(handler.id)

        def on_reaching() -> None:
            if earlier:
                earlier()
            else:
                name = title(f"{method} {pattern or '/'}")
                self.define(handler, name, "function", handler.child_by_field_name("body"), is_private=True)
            self.route(node, framework, method, pattern, HERE, router)

        self.later[handler.id] = on_reaching


def title(text: str) -> str:
    """As a definition's name, which can hold no dot."""
    return " ".join(text.replace(".", "·").split())[:120]


def local_name(reader: BlockReader, node: Node) -> tuple[None, str]:
    return None, reader.meaning(node)


def through(name: str = "", step: str = "") -> Link:
    """To the node in this field, or else to the first inside."""
    return lambda _, node: (node.child_by_field_name(name) if name else next(iter(items(node)), None), step)


def instance(chain: str) -> str:
    return f"{chain}.{CALL}"


def _bounded(value: str) -> str:
    return value if value.count(".") < _LONGEST_VALUE else OPAQUE
