"""Erlang's modules. A function is known by its module, its name and its arity, so nearly every call is sure."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property

from ....domain.code import A_MACRO, FILE, ROOT, TYPE, Call, Symbol
from ..includes import Includes
from ..rules import BaseRules

_KINDS = {A_MACRO: "macro", TYPE: "struct"}


class Rules(BaseRules):
    def module(self, importer: str, spelled: str) -> Sequence[str]:
        """`-include_lib` starts with an application's name, which its folder need not have."""
        if not spelled.endswith((".hrl", ".erl")):
            return self._includes.ending(importer, f"{spelled}.erl")
        application, _, inside = spelled.partition("/")
        found = self._includes.find(importer, spelled)
        if found or not inside.startswith("include/"):
            return found
        own = self._includes.ending(importer, inside)
        return [path for path in own if f"{path.removesuffix(inside)}src/{application}.app.src" in self.graph.files]

    @cached_property
    def _includes(self) -> Includes:
        return Includes(self.graph)

    def may_import(self, path: str) -> Iterable[str]:
        return self.graph.mentioning("imports", posixpath.basename(path).partition(".")[0])

    def link(self, path: str, call: Call) -> Sequence[tuple[Symbol, bool]]:
        first, *rest = call.callee.split(".")
        if first == ROOT:
            return [(each, False) for each in self._exported(path, rest[0], call)]
        if rest and first not in _KINDS:  # the module is a variable: it may be one that has this module's behaviour
            return [(each, True) for each in self._in(path, "function", call) if each.definition.is_prototype]
        kind = _KINDS.get(first, "function")
        for file in self._includes.closure(path):
            if found := [each for each in self._in(file, kind, call) if not each.definition.is_prototype]:
                return [(each, False) for each in found]  # several stand under `-ifdef`
        imports = () if rest else self.graph.outline(path).imports
        modules = (each.module for each in imports if each.alias == f"{call.name}/{call.arguments}")
        return [(each, False) for module in modules for each in self._exported(path, module, call)]

    def _exported(self, path: str, module: str, call: Call) -> list[Symbol]:
        files = self.graph.edges.linker.module(path, module)
        found = [each for file in files for each in self._in(file, "function", call)]
        found = [each for each in found if not (each.definition.is_private or each.definition.is_prototype)]
        return found if call.arguments >= 0 or len(found) == 1 else []

    def _in(self, path: str, kind: str, call: Call) -> list[Symbol]:
        entries = self.graph.edges.linker.names(path).get(FILE, call.name)
        named = (each for each in entries if isinstance(each, Symbol) and each.definition.kind == kind)
        return [each for each in named if call.arguments < 0 or each.definition.arity[:1] in ((), (call.arguments,))]
