"""C and C++, which call each other. A call leads to a function's body; its prototype only says that it is in sight."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property

from ....domain.code import CALL, CALLABLES, FOREIGN, OPAQUE, ROOT, SUPER, TYPE, TYPES, VALUES, Call, Symbol, last_step
from ....ports.syntax.catalog import language_of
from ...retrieval.roles import is_test
from ..c_names import USING, CNames
from ..includes import nearness
from ..rules import BaseRules
from ..values import Value

_BUILTIN = """back begin c_str data emplace emplace_back erase front load pop_back pop_front push_back push_front
release reserve resize store str substr swap top assign notify_all notify_one lower_bound upper_bound has_value"""
# A project that defines one of these does so for some platforms only, or for a test.
_STANDARD = """abort accept assert bind calloc close connect exit fclose fopen fprintf free fstat getaddrinfo getenv
gettimeofday listen lseek malloc memcmp memcpy memmove memset mkdir mmap open poll printf read realloc recv rename rmdir
select send sleep snprintf socket sprintf stat strcasecmp strcmp strcpy strdup strerror strlcat strlcpy strlen
strncasecmp strncpy strndup strnlen unlink usleep va_copy vsnprintf write"""
_STAND_INS = frozenset(_STANDARD.split())
_SEARCHED = ("", "include", "inc", "src")  # the folders in which `<name.h>` may be the project's own
_MOST_RIVALS = 4
_MOST_HOPS = 4

_Linked = list[tuple[Symbol, bool]]


class Rules(BaseRules):
    reopens_types = True
    builtin_methods = frozenset(_BUILTIN.split())

    @cached_property
    def _names(self) -> CNames:
        return CNames(self.graph)

    def module(self, importer: str, spelled: str) -> Sequence[str]:
        if not spelled.startswith("<"):
            return () if spelled.startswith(USING) else self._names.includes.find(importer, spelled)
        found = self._names.includes.ending(importer, name := spelled.strip("<>"))
        roots = (posixpath.basename(path.removesuffix(name).rstrip("/")) for path in found)
        return found if ("/" in name and not name.startswith("sys/")) or any(it in _SEARCHED for it in roots) else ()

    def may_import(self, path: str) -> Iterable[str]:
        return self.graph.mentioning("imports", posixpath.basename(path))

    def meaning(self, path: str, scope: int, chain: str) -> Value | None:
        before, _, step = chain.rpartition(".")
        if step == CALL:  # overloads may give different things
            return OPAQUE if len(set(map(_given, self._names.named(path, scope, before)))) > 1 else None
        if step.startswith(("@", OPAQUE, FOREIGN)):
            return None
        if found := self._names.named(path, scope, chain):
            return super().choose(found)
        return FOREIGN if before in (TYPE, ROOT) or not (before or self._names.bound(path, scope, step)) else None

    def choose(self, namesakes: Sequence[Symbol]) -> Symbol:
        """A method's body stands for its declaration in the class."""
        chosen = super().choose(namesakes)
        kind = chosen.definition.is_prototype and self.graph.edges.linker.types.holder(chosen)
        return super().choose(self.outlying(kind, chosen.definition.name) or [chosen]) if kind else chosen

    def outlying(self, kind: Symbol, name: str) -> Sequence[Symbol]:
        return self._names.own_members(kind, name)

    def constructor(self, kind: Symbol) -> Symbol | None:
        return super().choose(found) if (found := self._constructors(kind)) else None

    def _constructors(self, kind: Symbol) -> list[Symbol]:
        return [each for each in self.outlying(kind, kind.definition.name) if each.definition.kind == "constructor"]

    def link(self, path: str, call: Call) -> _Linked | None:
        linked = self._link(path, call)
        if linked and call.callee in _STAND_INS:
            return [(each, is_guess or _is_global(each)) for each, is_guess in linked]
        return linked

    def _link(self, path: str, call: Call) -> _Linked | None:
        found = self._names.named(path, call.scope, call.callee)
        if "." not in call.callee and (macros := self._names.macros(path, call.name)):
            others = self._reached(
                path, call, [each for each in found if each.path in self._names.includes.closure(path)]
            )
            is_guess = bool(others) or len({each.path for each in macros}) > 1
            return [(each, is_guess) for each in (*macros[:_MOST_RIVALS], *(other for other, _ in others))]
        if not found:
            return None if "." in call.callee and not call.callee.startswith(SUPER) else []
        if (kind := found[0]).definition.kind not in TYPES:
            return self._reached(path, call, found)
        is_guess, lineage = kind.path not in self._names.includes.closure(path), self.graph.edges.linker.types.lineage
        real = next((each for each in lineage(kind) if each.definition.kind != "type"), kind)
        made = self._constructors(real)
        if [self._written(path, call.scope, each) for each in call.values] == [own := real.definition.name]:
            made = [each for each in made if [one.rstrip("&") for one in each.definition.takes] == [own]]  # a copy
        return [(kind, is_guess), *self._reached(path, call, made)]

    def _reached(self, path: str, call: Call, found: Sequence[Symbol]) -> _Linked:
        is_c, closure = language_of(path) == "c", self._names.includes.closure(path)
        overloads: dict[tuple[str, ...], list[Symbol]] = {}
        for each in found:
            overloads.setdefault(() if is_c else each.definition.takes, []).append(each)
        in_sight = {takes: each for takes, each in overloads.items() if any(one.path in closure for one in each)}
        fitting = [takes for takes, each in (in_sight or overloads).items() if is_c or _fits(each, call.arguments)]
        fitting = self._exact(path, call, fitting) or fitting
        linked = [each for takes in fitting for each in self._bodies(path, overloads[takes])][:_MOST_RIVALS]
        return [(each, is_guess or not in_sight or len(fitting) > 1) for each, is_guess in linked]

    def _exact(self, path: str, call: Call, rivals: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
        """Those that take just the arguments' types, wherever they differ. Conversions are not weighed."""
        differing = [at for at in range(len(call.values)) if len({each[at : at + 1] for each in rivals}) > 1]
        given = {at: self._written(path, call.scope, call.values[at]) for at in differing}
        return [each for each in rivals if all(_is_of(given[at], each[at : at + 1]) for at in differing)]

    def _written(self, path: str, scope: int, chain: str) -> str:
        """The name of its type, which need not be the project's."""
        for _ in range(_MOST_HOPS):
            name = chain.removesuffix(f".{CALL}")
            if chain.startswith(TYPE) and CALL not in name:
                return last_step(name)
            found = self._names.named(path, scope, name)
            if found and found[0].definition.kind in TYPES:
                return found[0].definition.name
            given = {each.value for each in self._names.bound(path, scope, chain)}
            given = given or {each.definition.gives for each in found}
            if len(given) != 1 or (found and (found[0].definition.kind in VALUES) != (name == chain)):
                break
            path, scope, chain = *((found[0].path, found[0].definition.scope) if found else (path, scope)), given.pop()
        return ""

    def _bodies(self, path: str, declared: list[Symbol]) -> _Linked:
        """Several in one file are the arms of an `#if`; or else overloads that differ by `const` or a template."""
        closure = self._names.includes.closure(path)
        bodies = [each for each in declared if not each.definition.is_prototype]
        bodies = [each for each in bodies if each.path in closure] or [
            each for each in bodies if is_test(path) or not is_test(each.path)
        ]
        if not bodies:
            return [(each, False) for each in declared if each.path in closure][:1]
        if len({each.path for each in bodies}) == 1:
            are_alike = len({each.definition.signature for each in bodies}) == 1
            is_sure = (
                len(bodies) == 1 or language_of(path) == "c" or (are_alike and OPAQUE not in bodies[0].definition.takes)
            )
            return [(each, not is_sure) for each in bodies]
        nearest = max(nearness(each.path, path) for each in bodies)
        return [(each, True) for each in bodies if nearness(each.path, path) == nearest]


def _is_global(symbol: Symbol) -> bool:
    own = symbol.definition
    return own.kind == "macro" or (symbol.qualified == own.name and not own.is_private)


def _given(symbol: Symbol) -> str:
    return last_step(symbol.definition.gives.removesuffix(f".{CALL}")) if symbol.definition.kind in CALLABLES else ""


def _fits(declared: list[Symbol], count: int) -> bool:
    """Only the prototype may show which arguments can be left out."""
    arities = [each.definition.arity for each in declared]
    return count < 0 or any(not arity or arity[0] <= count <= arity[1] for arity in arities)


def _is_of(given: str, taken: tuple[str, ...]) -> bool:
    """Of a class it is not known whether a value is one or points to one. Of a built-in type it is."""
    return bool(given) and any(given in (each, each.rstrip("&"), each.rstrip("&").removesuffix("^")) for each in taken)
