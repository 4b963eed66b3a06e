"""JavaScript, TypeScript and the components that are written in them."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from ....domain.code import (
    CALL,
    EXPORTED,
    FILE,
    KEY,
    LIST,
    MAP,
    OPAQUE,
    STEM,
    TYPES,
    VALUES,
    Binding,
    Call,
    Import,
    Symbol,
)
from ..rules import BaseRules
from ..values import Holder, Value
from .script_modules import Modules

_BUILTIN = """abort appendChild assign blur click closest debug dispatchEvent done fail findAll findById findMany
findOne focus getAttribute getItem getTime hasOwnProperty info json log padStart pipe preventDefault querySelector
querySelectorAll reject removeChild removeEventListener removeItem render resolve setAttribute setHeader setItem
setState status stopPropagation subscribe text toFixed toISOString unsubscribe use warn"""
_KEEP_THEIR_ITEMS = frozenset({"filter", "slice", "sort", "toSorted", "reverse", "toReversed"})
_MOST_ALIASES = 8


class Rules(BaseRules):
    builtin_methods = frozenset(_BUILTIN.split())
    default_export = "default"
    has_untyped_libraries = True

    @cached_property
    def _modules(self) -> Modules:
        return Modules(self.graph)

    def module(self, importer: str, spelled: str) -> Sequence[str]:
        found = self._modules.find(importer, spelled) if spelled else importer
        return [found] if found else ()

    def submodule(self, files: Sequence[str], name: str) -> Sequence[str]:
        """A module that has no default export stands for it."""
        is_itself = name == self.default_export and not self.graph.edges.linker.names(files[0]).get(FILE, name)
        return files if is_itself else ()

    def offers(self, path: str, name: str) -> bool:
        names = self.graph.edges.linker.names(path)
        lists = (each.value.split(".") for each in names.get(FILE, EXPORTED) if isinstance(each, Binding))
        return name != self.default_export and (not names.get(FILE, name) or any(name in each for each in lists))

    def may_import(self, path: str) -> Iterable[str]:
        names = [*self._modules.other_names(path), *["$lib"] * ("lib/index." in path)]
        return [*super().may_import(path), *(each for name in names for each in self.graph.mentioning("imports", name))]

    def listed_as(self, symbol: Symbol) -> str:
        own = symbol.definition
        if own.kind in ("method", "property", "constructor") and not self._is_type(symbol.path, own.scope):
            return KEY + own.name
        return STEM if own.kind == "component" else "" if _is_expression(symbol) else own.name

    def head(self, path: str, scope: int, name: str) -> Value | None:
        """No bare name means a type's member, and a function expression's name holds only inside it."""
        linker, symbols = self.graph.edges.linker, self.graph.symbols(path)
        if self._is_type(path, scope):
            return linker.value(path, symbols[scope].definition.scope, name)
        while scope != FILE and not linker.names(path).get(scope, name):
            if symbols[scope].definition.name == name and _is_expression(symbols[scope]):
                return symbols[scope]
            scope = symbols[scope].definition.scope
        return None

    def free(self, path: str, name: str) -> Value | None:
        """`exports.save = () => save()` calls what was required, and `exports.save()` what was exported."""
        entries = self.graph.edges.linker.names(path).get(FILE, name)
        is_imported = any(isinstance(each, Import) and each.module for each in entries)
        return OPAQUE if is_imported and isinstance(entries[0], Symbol) else None

    def step(self, value: Value, step: str) -> Value | None:
        linker = self.graph.edges.linker
        for _ in range(_MOST_ALIASES):
            if not isinstance(value, Symbol) or value.definition.kind in TYPES or step in (CALL, LIST, MAP):
                break
            own = value.definition
            is_made = own.kind in VALUES and own.gives.endswith(CALL)  # what it holds are its maker's options
            if not is_made and (found := self._key(value, step)):
                return found
            if own.kind not in VALUES or not own.gives:
                break
            value = linker.value(value.path, own.scope, own.gives)
        if isinstance(value, Holder) and value.shape == LIST:
            if step in _KEEP_THEIR_ITEMS:
                return Holder(CALL, value)
            return Holder(CALL, value.item) if step in ("find", "findLast", "at", "shift") else None
        return None

    def _key(self, holder: Symbol, name: str) -> Value | None:
        """Of an object, of the one that a function builds, or of a prototype."""
        linker, own = self.graph.edges.linker, holder.definition
        if found := linker.entry(holder.path, holder.number, KEY + name):
            return found
        added = (each for each in self.graph.symbols(holder.path) if each.definition.owner == own.name)
        found = next((each for each in added if each.definition.name == name), None)
        return found or (linker.entry(holder.path, holder.number, name) if own.kind == "component" else None)

    def choose(self, namesakes: Sequence[Symbol]) -> Symbol:
        """A value may share its name with a type or a namespace."""
        values = [each for each in namesakes if each.definition.kind not in ("type", "interface", "namespace")]
        return super().choose(values or namesakes)

    def overload(self, chosen: Symbol, call: Call) -> Symbol:
        """Closures and blocks of one function may each have a function of the same name."""
        own = chosen.definition
        if own.scope == FILE or own.kind != "function":
            return chosen
        namesakes = self.graph.edges.linker.names(chosen.path).get(own.scope, own.name)
        above = [each for each in namesakes if isinstance(each, Symbol) and each.definition.line <= call.line]
        return above[-1] if above and call.callee == own.name and not above[-1].definition.is_prototype else chosen

    def _is_type(self, path: str, scope: int) -> bool:
        return scope != FILE and self.graph.symbols(path)[scope].definition.kind in TYPES


def _is_expression(symbol: Symbol) -> bool:
    return symbol.definition.kind == "function" and symbol.definition.is_private
