"""Java and Kotlin. A name is found by the package that its file declares, wherever the file is."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ....domain.code import EVERYTHING, FILE, VALUES, Binding, Call, Symbol
from ..nominal.rules import NominalRules

_ACCESSOR = re.compile(r"(?:get|set|is)([A-Z])(\w*)")
_BUILTIN = """also build builder getCause getSimpleName getType isBlank isNotEmpty isPresent let of orElse println
setLength takeIf toByteArray use"""


class Rules(NominalRules):
    builtin_methods = frozenset(_BUILTIN.split())
    own_instances = ("INSTANCE", "Companion")

    def beyond(self, path: str, scope: int, name: str) -> Iterator[Sequence[Symbol]]:
        imports = self.graph.outline(path).imports
        named = [each for each in imports if each.alias == name]
        yield [one for each in named for one in self._inside(path, each.module, each.name)]
        if named and name[:1].isupper():  # a foreign class hides the package's own
            return
        yield self.index.declared(path, [self.package(path)], name)
        yield [one for each in imports if each.name == EVERYTHING for one in self._inside(path, each.module, name)]

    def _inside(self, path: str, holder: str, name: str) -> Sequence[Symbol]:
        """A class also offers what it inherits."""
        if (found := self.index.declared(path, [holder], name)) or not self.index.defining(path, name):
            return found
        package, _, own = holder.rpartition(".")
        kind = own[:1].isupper() and self.scopes.first_type(self.index.declared(path, [package], own))
        if kind and name[:1].islower():
            return self.scopes.members(path, kind, name)
        return self._of_facade(path, holder, name)

    def qualified(self, path: str, scope: int, holder: str, name: str) -> Sequence[Symbol]:
        imports = self.graph.outline(path).imports
        packages = [each.module for each in imports if each.alias == holder or each.name == EVERYTHING]
        wholes = (holder, *(f"{each}.{holder}".lstrip(".") for each in (*packages, self.package(path))))
        facades = (self._of_facade(path, each, name) for each in wholes)
        return self.index.declared(path, [holder], name) or next(filter(None, facades), ())

    def _of_facade(self, path: str, whole: str, name: str) -> Sequence[Symbol]:
        """Java sees the functions of `util.kt` as methods of a class `UtilKt`, unless the file names another."""
        package, _, own = whole.rpartition(".")
        found = self.index.declared(path, [package], name) if _is_java(path) and own[:1].isupper() else ()
        return [each for each in found if not _is_java(each.path) and self._facade(each.path) == own]

    def _facade(self, path: str) -> str:
        stem = path.rpartition("/")[2].rpartition(".")[0]
        named = re.search(r'@file:\s*JvmName\("(\w+)"', self.graph.source(path))
        return named[1] if named else f"{stem[:1].upper()}{stem[1:]}Kt"

    def extensions(self, path: str, scope: int, name: str) -> Iterable[Symbol]:
        tiers = () if _is_java(path) else self.scopes.tiers(path, scope, name)
        return dict.fromkeys(each for tier in tiers for each in tier if isinstance(each, Symbol))

    def hides_methods(self, path: str, variable: Binding) -> bool:
        return not _is_java(path) and super().hides_methods(path, variable)

    def can_call(self, path: str, symbol: Symbol) -> bool:
        """In Java, only a record's component."""
        own = symbol.definition
        return not _is_java(path) or (own.kind in VALUES and bool(own.arity))

    def has_implied_receivers(self, path: str) -> bool:
        return not _is_java(path)

    def receiver_shift(self, path: str, is_extension: bool) -> int:
        return -_is_java(path)

    def getters(self, path: str, name: str) -> Sequence[str]:
        return () if _is_java(path) else (f"get{name[:1].upper()}{name[1:]}",)

    def properties(self, path: str, call: Call) -> Sequence[str]:
        found = _ACCESSOR.fullmatch(call.name)
        is_fit = _is_java(path) and call.arguments in (-1, call.name.startswith("set"))
        return (found[1].lower() + found[2], f"is{found[1]}{found[2]}") if found and is_fit else ()

    def has_accessors(self, member: Symbol, may_inherit_them: bool) -> bool:
        """A Java field whose getter is written nowhere has it from a tool such as Lombok."""
        return member.definition.kind == "property" and not (_is_java(member.path) and may_inherit_them)

    def spellings(self, symbol: Symbol) -> Iterable[str]:
        own = symbol.definition
        if own.kind != "property" or own.scope == FILE:
            return ()
        stem = own.name[2:] if re.match("is[A-Z]", own.name) else own.name[:1].upper() + own.name[1:]
        return [each + stem for each in ("get", "set", "is")]


def _is_java(path: str) -> bool:
    return path.lower().endswith(".java")
