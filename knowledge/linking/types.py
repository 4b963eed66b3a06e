"""Types: their bases, in the order in which they are searched, and their members."""

from typing import TYPE_CHECKING

from ...domain.code import FILE, FOREIGN, OPAQUE, TYPES, VALUES, Import, Symbol
from .values import Module, Value

if TYPE_CHECKING:
    from ..graph import Graph
    from .linker import Linker

_MOST_ANCESTORS = 100


class Types:
    def __init__(self, graph: "Graph", linker: "Linker") -> None:
        self._graph, self._linker = graph, linker

    def around(self, path: str, scope: int) -> Symbol | None:
        """The type that this scope is, or belongs to."""
        symbols = self._graph.symbols(path)
        while scope != FILE and (own := symbols[scope].definition).kind not in TYPES:
            if own.owner:
                owner = self._linker.value(path, own.scope, own.owner)
                return owner if isinstance(owner, Symbol) else None
            scope = own.scope
        return self._linker.rules(path).whole(symbols[scope]) if scope != FILE else None

    def bases(self, kind: Symbol) -> tuple[tuple[str, Value], ...]:
        """Each with its chain."""
        return self._linker.ask((), self._bases, kind)

    def _bases(self, kind: Symbol) -> tuple[tuple[str, Value], ...]:
        parts = self._linker.rules(kind.path).parts(kind)
        return tuple((chain, self._base(part, chain)) for part in parts for chain in part.definition.bases)

    def _base(self, kind: Symbol, chain: str) -> Value:
        linker, scope = self._linker, kind.definition.scope
        found = linker.value(kind.path, scope, chain)
        if found == kind:  # `class Form(Form)` extends what the name meant before
            brought = [each for each in linker.names(kind.path).get(scope, chain) if isinstance(each, Import)]
            files = linker.module(kind.path, brought[0].module) if brought else ()
            return linker.step(Module(files), brought[0].name) if files else FOREIGN
        return linker.held(found) if isinstance(found, Symbol) and found.definition.kind in VALUES else found

    def lineage(self, kind: Symbol) -> tuple[Symbol, ...]:
        """Itself, then its ancestors. One that is reached twice stands after all that derive from it."""
        return self._linker.ask((kind,), self._lineage, kind)

    def _lineage(self, kind: Symbol) -> tuple[Symbol, ...]:
        above = [each for _, base in self.bases(kind) if isinstance(base, Symbol) for each in self.lineage(base)]
        return (kind, *reversed(dict.fromkeys(reversed(above))))[:_MOST_ANCESTORS]

    def has_foreign_base(self, kind: Symbol) -> bool:
        return any(base == FOREIGN for each in self.lineage(kind) for _, base in self.bases(each))

    def member(self, kind: Symbol, name: str, inherited_only: bool = False) -> Value | None:
        if not inherited_only and (found := self.own_member(kind, name)) and found != OPAQUE:
            return found
        unknown = None
        for each in self.lineage(kind)[inherited_only:]:
            if (found := self.own_member(each, name)) and found != OPAQUE:
                return found
            unknown = unknown or found
        return unknown

    def own_member(self, kind: Symbol, name: str) -> Value | None:
        rules = self._linker.rules(kind.path)
        found = self._linker.entry(kind.path, kind.number, name)
        if found or not rules.reopens_types:
            return found
        return self._linker.ask(None, self._outlying, kind, name)

    def _outlying(self, kind: Symbol, name: str) -> Symbol | None:
        rules = self._linker.rules(kind.path)
        return rules.choose(found) if (found := rules.outlying(kind, name)) else None

    def holder(self, member: Symbol) -> Symbol | None:
        """The type of which it is a member."""
        own = member.definition
        if own.owner:
            return self.around(member.path, member.number)
        is_inside = own.scope != FILE and self._graph.symbols(member.path)[own.scope].definition.kind in TYPES
        return self.around(member.path, own.scope) if is_inside else None
