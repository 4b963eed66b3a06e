"""What a name means in C and C++: by the classes and namespaces around it, among what its file can see."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...domain.code import CALL, EVERYTHING, FILE, FOREIGN, ROOT, SUPER, TYPE, TYPES, VALUES, Binding, Import, Symbol
from .includes import Includes
from .rules import family_of
from .values import Instance, Value

if TYPE_CHECKING:
    from ..graph import Graph

USING = "::"  # an import that starts so names a namespace, not a file
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++")


class CNames:
    def __init__(self, graph: "Graph") -> None:
        self._graph, self._linker, self.includes = graph, graph.edges.linker, Includes(graph)

    def named(self, path: str, scope: int, chain: str) -> Sequence[Symbol]:
        """All overloads, with their prototypes. None for a local variable."""
        return self._linker.ask((), self._named, path, scope, chain)

    def _named(self, path: str, scope: int, chain: str) -> Sequence[Symbol]:
        steps = chain.split(".")
        if steps[0] == SUPER:
            return self._base_named(kind, steps[-1]) if (kind := self._linker.types.around(path, scope)) else ()
        mark = steps.pop(0) if steps[0] in (TYPE, ROOT) else ""
        if len(steps) == 1:
            return () if not mark and self.bound(path, scope, chain) else self._scoped(path, scope, steps, mark)
        holder = self.receiver(path, scope, chain.rpartition(".")[0]) if steps else None
        if isinstance(holder, Instance) or (isinstance(holder, Symbol) and holder.definition.kind in TYPES):
            return self.members(holder.of if isinstance(holder, Instance) else holder, steps[-1])
        if holder != FOREIGN or CALL in steps:
            return ()
        is_a_namespace = mark or not (self.bound(path, scope, steps[0]) or self.named(path, scope, steps[0]))
        return self._scoped(path, scope, steps, mark) if is_a_namespace else ()

    def receiver(self, path: str, scope: int, chain: str) -> Value:
        found = self._linker.value(path, scope, chain)
        return self._linker.held(found) if isinstance(found, Symbol) and found.definition.kind in VALUES else found

    def bound(self, path: str, scope: int, name: str) -> list[Binding]:
        entries = (each for at in self._outwards(path, scope) for each in self._linker.names(path).get(at, name))
        return [each for each in entries if isinstance(each, Binding)]

    def _outwards(self, path: str, scope: int) -> Iterator[int]:
        while scope != FILE:
            yield scope
            scope = self._graph.symbols(path)[scope].definition.scope

    def members(self, kind: Symbol, name: str) -> Sequence[Symbol]:
        """Those of the nearest class that has the name, which hide those of its bases."""
        for each in self._linker.types.lineage(kind):
            if found := [one for one in self.own_members(each, name) if one.definition.kind != "constructor"]:
                return found
        return ()

    def own_members(self, kind: Symbol, name: str) -> Sequence[Symbol]:
        entries = self._linker.names(kind.path).get(kind.number, name)
        inside = [each for each in entries if isinstance(each, Symbol)]
        if not inside or any(each.definition.is_prototype for each in inside):
            owned = (each for each in self._called(name) if each.definition.owner.endswith(kind.definition.name))
            inside += (each for each in owned if self._owner(each) == kind)
        return inside

    def _owner(self, member: Symbol) -> Value:
        return self._linker.value(member.path, member.definition.scope, f"{TYPE}.{member.definition.owner}")

    def macros(self, path: str, name: str) -> list[Symbol]:
        seen = self.includes.closure(path)
        return [each for each in self._called(name) if each.definition.kind == "macro" and each.path in seen]

    def _scoped(self, path: str, scope: int, steps: list[str], mark: str) -> Sequence[Symbol]:
        def fitting(found: Sequence[Symbol]) -> Sequence[Symbol]:
            """`struct stat` and `stat()` are two things."""
            types = [each for each in found if each.definition.kind in TYPES]
            return types if mark == TYPE else [each for each in found if each not in types] or types

        if mark == ROOT:
            return fitting(self._at(path, ".".join(steps)))
        spellings, prefixes = self._spellings(path, scope, steps), self._prefixes(path, scope)
        for prefix in prefixes:
            kind = self._type_at(path, scope, prefix) if len(steps) == 1 else None
            if kind and (found := fitting(self.members(kind, steps[0]) or self._base_named(kind, steps[0]))):
                return found
            if found := fitting(self._at(path, f"{prefix}.{spellings[0]}".lstrip("."))):
                return found
        places = (f"{prefix}.{each}".lstrip(".") for each in spellings[1:] for prefix in prefixes)
        return fitting([each for place in dict.fromkeys(places) for each in self._at(path, place)])

    def _base_named(self, kind: Symbol, name: str) -> list[Symbol]:
        return [each for each in self._linker.types.lineage(kind) if each.definition.name == name]

    def _type_at(self, path: str, scope: int, prefix: str) -> Symbol | None:
        if (own := self._linker.types.around(path, scope)) and own.qualified == prefix:
            return own
        return next((each for each in self._at(path, prefix) if each.definition.kind in TYPES), None)

    def _prefixes(self, path: str, scope: int) -> list[str]:
        """The innermost first. A method that is defined outside its class sees what the class does."""
        if scope == FILE:
            return [""]
        own, kind = self._graph.symbols(path)[scope].qualified, self._linker.types.around(path, scope)
        steps = (kind.qualified if kind else own).split(".")
        return list(dict.fromkeys([own, *(".".join(steps[:depth]) for depth in range(len(steps), -1, -1))]))

    def _spellings(self, path: str, scope: int, steps: list[str]) -> list[str]:
        """As it is written, then as each `using` lets it be read."""
        found, around = [".".join(steps)], {FILE, *self._outwards(path, scope)}
        own = [each for each in self._graph.outline(path).imports if each.scope in around]
        for each in (*own, *self._linker.ask((), self._included_usings, path)):
            if each.module.startswith(USING) and (each.name == EVERYTHING or each.alias == steps[0]):
                rest = steps if each.name == EVERYTHING else [each.name, *steps[1:]]
                found.append(".".join((each.module.removeprefix(USING), *rest)).lstrip("."))
        return found

    def _included_usings(self, path: str) -> Sequence[Import]:
        imports = (each for file in self.includes.closure(path) for each in self._graph.outline(file).imports)
        return [each for each in imports if each.scope == FILE and each.module.startswith(USING)]

    def _at(self, path: str, qualified: str) -> list[Symbol]:
        """What the file includes, then what the linker may find elsewhere. A `static` that it sees hides all that."""
        name = qualified.rpartition(".")[2]
        named = self._linker.ask(dict[str, list[Symbol]](), self._by_qualified, name).get(qualified, ()) if name else ()
        closure = self.includes.closure(path) if named else {}
        seen = sorted((each for each in named if each.path in closure), key=lambda each: each.path != path)
        if any(each.definition.is_private or each.definition.kind in TYPES for each in seen):
            return seen
        unseen = (each for each in named if each.path not in closure and not each.definition.is_private)
        return seen + [
            each for each in unseen if not (each.definition.kind in TYPES and (seen or each.path.endswith(_SOURCES)))
        ]

    def _by_qualified(self, name: str) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for each in self._called(name):
            if each.definition.kind not in ("namespace", "macro", "constructor"):
                found.setdefault(each.qualified, []).append(each)
        return found

    def _called(self, name: str) -> Sequence[Symbol]:
        return self._linker.ask((), self._all_called, name)

    def _all_called(self, name: str) -> Sequence[Symbol]:
        paths = (path for path in self._graph.mentioning("defines", name) if family_of(path) == "c")
        return [each for path in paths for each in self._graph.symbols(path) if each.definition.name == name]
