"""Where a name is looked for. A type, a value and a method may share one, so each asker picks what it is after."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ....domain.code import FILE, FOREIGN, OPAQUE, SELF, TYPES, Binding, Symbol, type_variable
from ..values import Instance, Module
from .values import Meaning, Outside

if TYPE_CHECKING:
    from .rules import NominalRules

Tier = Sequence[Symbol | Binding]


class Scopes:
    def __init__(self, rules: "NominalRules") -> None:
        self._rules, self._graph, self._index = rules, rules.graph, rules.index
        self._linker = rules.graph.edges.linker

    def around(self, path: str, scope: int) -> Iterator[Symbol]:
        """From the innermost definition outwards."""
        symbols = self._graph.symbols(path)
        while scope != FILE:
            yield symbols[scope]
            scope = symbols[scope].definition.scope

    def tiers(
        self, path: str, scope: int, name: str, within: Meaning = OPAQUE, of_types: bool = False
    ) -> Iterator[Tier]:
        """The nearest first. `within` is the receiver of the block in which the name stands."""
        for each in self.around(path, scope):
            if each.definition.kind == "namespace":
                continue
            own = self._index.entries(path, path, each.number, name)
            is_a_type = each.definition.kind in TYPES
            yield [one for one in own if isinstance(one, Binding)] if is_a_type and not of_types else own
            if each.number == scope:
                yield self.members(path, within, name)
            if is_a_type:
                yield self.members(path, self._rules.whole(each), name)
            elif not of_types and self._index.entries(path, path, each.number, SELF):
                yield self.members(path, self._rules.meanings.value(path, each.number, SELF), name)
        if scope == FILE:
            yield self.members(path, within, name)
        yield [each for each in self._index.entries(path, path, FILE, name) if isinstance(each, Binding)]
        yield from self._rules.beyond(path, scope, name)

    def members(self, asker: str, holder: Meaning, name: str) -> list[Symbol]:
        """With those that it inherits, the nearest first."""
        if isinstance(holder, Module):
            return self._rules.exported(holder.files, name)
        kind = self._rules.extended(asker, holder.name) if isinstance(holder, Outside) else holder
        if kind is None or isinstance(kind, str):
            return []
        own, is_super = kind if isinstance(kind, Instance) else (kind, False)
        lineage = self._linker.types.lineage(own)[is_super:]
        if is_super and self.is_open(own):  # the foreign base class implements what the interfaces only ask for
            lineage = [each for each in lineage if each.definition.kind != "interface"]
        found = ((each, one) for each in lineage for one in self.own_members(asker, each, name))
        return [
            one for each, one in found if not one.definition.is_private or self._rules.opens(asker, one, each == own)
        ]

    def own_members(self, asker: str, kind: Symbol, name: str) -> list[Symbol]:
        found = (self._index.entries(asker, part.path, part.number, name) for part in self._rules.parts(kind))
        return [each for entries in found for each in entries if isinstance(each, Symbol)]

    def kind(self, path: str, scope: int, dotted: str) -> Meaning:
        """The type of this name, or else FOREIGN."""
        return self._linker.ask(FOREIGN, self._kind, path, scope, dotted)

    def _kind(self, path: str, scope: int, dotted: str) -> Meaning:
        before, _, name = dotted.rpartition(".")
        if not before:
            tiers = self.tiers(path, scope, name, of_types=True)
            return next(filter(None, map(self.first_type, tiers)), None) or self._rules.module_named(path, name)
        holder = self.kind(path, scope, before)
        if isinstance(holder, str):
            return self.first_type(self._rules.qualified(path, scope, before, name)) or FOREIGN
        own = isinstance(holder, Symbol) and self.first_type(self.own_members(path, holder, name))
        return own or self.first_type(self.members(path, holder, name)) or FOREIGN

    def first_type(self, tier: Tier) -> Symbol | None:
        types = (each for each in tier if isinstance(each, Symbol) and each.definition.kind in TYPES)
        return next(map(self._rules.whole, types), None)

    def type_variable(self, path: str, scope: int, name: str) -> Binding | None:
        found = (self._index.entries(path, path, each.number, type_variable(name)) for each in self.around(path, scope))
        return next((each for entries in found for each in entries if isinstance(each, Binding)), None)

    def is_open(self, kind: Symbol) -> bool:
        """Whether it has members that the project does not define."""
        types = self._linker.types
        return types.has_foreign_base(kind) or any(each.definition.is_prototype for each in types.lineage(kind))
