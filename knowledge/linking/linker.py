"""Works out what a chain means, through scopes, imports and types. It is the same for every language."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...domain.code import CALL, EVERYTHING, FILE, FOREIGN, OPAQUE, SELF, SUPER, TYPES, Binding, Import, Symbol
from .rules import BaseRules, family_of, rules_of

if TYPE_CHECKING:
    from ..graph import Graph

_DEEPEST = 40


class Module(NamedTuple):
    files: tuple[str, ...]


class Instance(NamedTuple):
    of: Symbol
    is_super: bool = False


Value = Symbol | Module | Instance | str  # or else FOREIGN or OPAQUE
_Entry = Symbol | Import | Binding


class Linker:
    def __init__(self, graph: "Graph") -> None:
        self._graph = graph
        self._rules: dict[str, BaseRules] = {}
        self._tables: dict[str, dict[tuple[int, str], list[_Entry]]] = {}
        self._values: dict[tuple[str, int, str], Value] = {}
        self._members: dict[tuple[str, int, str, bool], Value | None] = {}
        self._depth = 0

    def rules(self, path: str) -> BaseRules:
        family = family_of(path)
        if family not in self._rules:
            self._rules[family] = rules_of(family, self._graph)
        return self._rules[family]

    def value(self, path: str, scope: int, chain: str) -> Value:
        key = (path, scope, chain)
        if key in self._values or self._depth > _DEEPEST:
            return self._values.get(key, OPAQUE)
        self._values[key] = OPAQUE  # for a chain that depends on itself
        self._depth += 1
        before, _, step = chain.rpartition(".")
        found = self._step(self.value(path, scope, before), step) if before else self._head(path, scope, step)
        self._depth -= 1
        self._values[key] = found
        return found

    def _head(self, path: str, scope: int, name: str) -> Value:
        if name in (OPAQUE, FOREIGN, ""):
            return name or OPAQUE
        rules, symbols = self.rules(path), self._graph.symbols(path)
        if name in (SELF, SUPER):
            kind = self._type_around(path, scope)
            return Instance(kind, name == SUPER) if kind else OPAQUE
        at = scope
        while at != FILE:
            own = symbols[at].definition
            if (at == scope or own.kind not in TYPES) and (found := self._entry(path, at, name)):
                return found
            is_member = own.kind in TYPES or own.owner
            kind = rules.has_implicit_self and is_member and self._type_around(path, at)
            if kind and isinstance(found := self.member(kind, name), Symbol | Instance):
                return found
            at = own.scope
        found = self._exported(path, name, set())
        others = (self._entry(other, FILE, name, own_only=True) for other in rules.neighbours(path, name))
        return found or next(filter(None, others), FOREIGN)

    def _step(self, value: Value, step: str) -> Value:
        if isinstance(value, str):
            return OPAQUE if step == CALL else value
        if isinstance(value, Module):
            return self._of_module(value.files, step, set()) or OPAQUE
        if isinstance(value, Instance):
            return (step != CALL and self.member(value.of, step, value.is_super)) or OPAQUE
        own = value.definition
        if own.kind in TYPES or own.kind == "namespace":
            return Instance(value) if step == CALL else self.member(value, step) or OPAQUE
        given = self.value(value.path, own.scope, own.gives)
        if own.kind in ("property", "constant", "variable"):
            return self._step(given, step)
        return given if step == CALL else OPAQUE

    def member(self, kind: Symbol, name: str, inherited_only: bool = False) -> Value | None:
        key = (kind.path, kind.number, name, inherited_only)
        if key not in self._members:
            self._members[key] = None
            found = None if inherited_only else self._entry(kind.path, kind.number, name) or self._outlying(kind, name)
            bases = (self.value(kind.path, kind.definition.scope, base) for base in kind.definition.bases)
            inherited = (self.member(base, name) if isinstance(base, Symbol) else None for base in bases)
            self._members[key] = found or next(filter(None, inherited), None)
        return self._members[key]

    def _outlying(self, kind: Symbol, name: str) -> Symbol | None:
        named = self._graph.named(f"{kind.definition.name}.{name}") if self.rules(kind.path).reopens_types else ()
        own = (each for each in named if family_of(each.path) == family_of(kind.path))
        return next((each for each in own if self._type_around(each.path, each.number) == kind), None)

    def _type_around(self, path: str, scope: int) -> Symbol | None:
        symbols = self._graph.symbols(path)
        while scope != FILE and (own := symbols[scope].definition).kind not in TYPES:
            if own.owner:
                owner = self.value(path, own.scope, own.owner)
                return owner if isinstance(owner, Symbol) else None
            scope = own.scope
        return symbols[scope] if scope != FILE else None

    def _of_module(self, files: Sequence[str], name: str, seen: set[str]) -> Value | None:
        found = next(filter(None, (self._exported(file, name, seen) for file in files)), None)
        inner = not isinstance(found, Symbol | Module | Instance) and self.rules(files[0]).submodule(files, name)
        return Module(tuple(inner)) if inner else found

    def _exported(self, path: str, name: str, seen: set[str]) -> Value | None:
        if path in seen:
            return None
        seen.add(path)
        if found := self._entry(path, FILE, name):
            return found
        wildcards = (each for each in self._graph.outline(path).imports if each.name == EVERYTHING)
        modules = filter(None, (self.rules(path).module(path, each.module) for each in wildcards))
        return next(filter(None, (self._exported(file, name, seen) for files in modules for file in files)), None)

    def _entry(self, path: str, scope: int, name: str, own_only: bool = False) -> Value | None:
        """A definition comes before an import, and that before a variable. A variable of several types has none."""
        entries = self._table(path).get((scope, name), ())
        if defined := [each for each in entries if isinstance(each, Symbol)]:
            return next((each for each in defined if not each.definition.is_prototype), defined[0])
        if imported := [each for each in entries if isinstance(each, Import) and not own_only]:
            return next((found for each in imported if (found := self._imported(path, each)) != FOREIGN), FOREIGN)
        values = {self.value(path, each.scope, each.value) for each in entries if isinstance(each, Binding)}
        return values.pop() if len(values) == 1 else OPAQUE if values else None

    def _imported(self, path: str, brought: Import) -> Value:
        key = (path, brought.scope, f"{brought.module}\0{brought.name}")
        if key not in self._values:
            self._values[key] = OPAQUE
            if not (files := tuple(self.rules(path).module(path, brought.module))):
                self._values[key] = FOREIGN
            elif found := self._of_module(files, brought.name, set()) if brought.name else Module(files):
                self._values[key] = found
        return self._values[key]

    def _table(self, path: str) -> dict[tuple[int, str], list[_Entry]]:
        if path not in self._tables:
            table: dict[tuple[int, str], list[_Entry]] = {}
            outline = self._graph.outline(path)
            for symbol in self._graph.symbols(path):
                if not symbol.definition.owner:
                    table.setdefault((symbol.definition.scope, symbol.definition.name), []).append(symbol)
            for brought in outline.imports:
                table.setdefault((brought.scope, brought.alias), []).append(brought)
            for binding in outline.bindings:
                holder, _, name = binding.name.rpartition(".")
                scope = binding.scope
                while holder and scope != FILE and outline.definitions[scope].kind not in TYPES:
                    scope = outline.definitions[scope].scope
                if not holder or scope != FILE:
                    table.setdefault((scope, name), []).append(binding)
            self._tables[path] = table
        return self._tables[path]
