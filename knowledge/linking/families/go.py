"""Go's packages, and the interfaces that a type satisfies without saying so."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from ....domain.code import FILE, ITEM, TYPES, Symbol
from .. import manifests
from ..rules import BaseRules
from ..values import Module, Value

_MODULE = re.compile(r'(?m)^\s*module\s+"?([^\s"]+)')
_BUILTIN = "Done Err Errorf Fatal Fatalf Helper Info Load Printf Println Scan ServeHTTP Store RLock RUnlock"


class Rules(BaseRules):
    builtin_methods = frozenset(_BUILTIN.split())
    reopens_types = True

    def module(self, importer: str, spelled: str) -> Sequence[str]:
        """With no `go.mod`, an address that ends in a folder's path is taken for that folder."""
        steps = spelled.split("/")
        for length in range(len(steps), 0, -1):
            homes = self._modules.get("/".join(steps[:length]), [])
            if homes := manifests.nearest(homes, importer):
                return self._offered(manifests.within(homes[0], "/".join(steps[length:])))
        endings = ("/".join(steps[at:]) for at in range(1, len(steps)) if not self._modules and "." in steps[0])
        return next((files for each in endings if (files := self._offered(each))), ())

    def _offered(self, folder: str) -> list[str]:
        files = [each for each in self._folders.get(folder, ()) if not each.endswith("_test.go")]
        return [each for each in files if self.graph.outline(each).package != "main"]

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(each for each in self.graph.files if each.endswith(".go")):
            found.setdefault(posixpath.dirname(path), []).append(path)
        return found

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, path in manifests.called(self.graph, "go.mod").items():
            if named := _MODULE.search(self.graph.source(path)):
                found.setdefault(named[1], []).append(folder)
        return found

    def _package(self, path: str) -> dict[tuple[str, str], list[Symbol]]:
        """What its package defines at the top, by owner and name."""
        key = (posixpath.dirname(path), self.graph.outline(path).package)
        return self.graph.edges.linker.ask({}, self._defined, *key)

    def _defined(self, folder: str, package: str) -> dict[tuple[str, str], list[Symbol]]:
        found: dict[tuple[str, str], list[Symbol]] = {}
        for path in (each for each in self._folders.get(folder, ()) if self.graph.outline(each).package == package):
            for symbol in (each for each in self.graph.symbols(path) if each.definition.scope == FILE):
                found.setdefault((symbol.definition.owner, symbol.definition.name), []).append(symbol)
        return found

    def neighbours(self, path: str, name: str) -> Sequence[str]:
        paths = (each.path for each in self._package(path).get(("", name), ()))
        return [each for each in paths if path.endswith("_test.go") or not each.endswith("_test.go")]

    def uses(self, path: str) -> Iterable[str]:
        """Those of its package that it calls."""
        called = (self.graph.edges.linker.value(path, each.scope, each.callee) for each in self.graph.calls(path))
        paths = {each.path for each in called if isinstance(each, Symbol)}
        return paths.intersection(self._folders.get(posixpath.dirname(path), ()))

    def may_import(self, path: str) -> Iterable[str]:
        return [*super().may_import(path), *self._folders.get(posixpath.dirname(path), ())]

    def head(self, path: str, scope: int, name: str) -> Value | None:
        """No bare name means a field."""
        own = self.graph.symbols(path)[scope].definition if scope != FILE else None
        return self.graph.edges.linker.value(path, own.scope, name) if own and own.kind in TYPES else None

    def free(self, path: str, name: str) -> Value | None:
        """A package need not be named as its folder is."""
        linker = self.graph.edges.linker
        for each in () if linker.names(path).get(FILE, name) else self.graph.outline(path).imports:
            files = linker.module(path, each.module) if each.alias and each.alias in each.module else ()
            if files and self.graph.outline(files[0]).package == name:
                return Module(files)
        return None

    def step(self, value: Value, step: str) -> Value | None:
        """`Make[int]` is still that function."""
        return value if step == ITEM and isinstance(value, Symbol) and value.definition.kind == "function" else None

    def outlying(self, kind: Symbol, name: str) -> Sequence[Symbol]:
        return self._package(kind.path).get((kind.definition.name, name), ()) if kind.definition.scope == FILE else ()

    def stands_for(self, kind: Symbol, method: str) -> Sequence[Symbol]:
        """Embedding overrides nothing: only a call through an interface may reach another method than it names."""
        types, found = self.graph.edges.linker.types, [kind]
        for each in self.graph.named(method) if kind.definition.kind != "interface" else ():
            holder = types.holder(each) if each.path.endswith(".go") and not each.definition.owner else None
            if holder and holder.definition.kind == "interface":
                found += [one for one in self._with_embedders(holder) if self._satisfies(kind, one)]
        return found

    def _with_embedders(self, interface: Symbol) -> list[Symbol]:
        paths, types = self.graph.extending(interface.definition.name), self.graph.edges.linker.types
        others = (each for path in paths for each in self.graph.symbols(path) if each.definition.kind == "interface")
        return [interface, *(each for each in others if interface in types.lineage(each)[1:])]

    def _satisfies(self, kind: Symbol, interface: Symbol) -> bool:
        """By the names of its methods, and the numbers of their parameters."""
        types = self.graph.edges.linker.types
        for part in types.lineage(interface):
            for wanted in (each for each in self.graph.symbols(part.path) if each.definition.scope == part.number):
                own = types.member(kind, wanted.definition.name)
                if not isinstance(own, Symbol) or own.definition.arity != wanted.definition.arity:
                    return False
        return True
