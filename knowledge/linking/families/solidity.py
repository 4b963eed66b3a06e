"""Solidity. Imports name files, directly or through the project's remappings."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ....domain.code import CALLABLES, FILE, FOREIGN, TYPE, USING, Binding, Call, Symbol
from ..nominal.rules import NominalRules
from ..nominal.values import Meaning
from ..rules import BaseRules
from ..values import Module

_REMAPPING = re.compile(r"""(?m)(?:^|["'])(?:[^\s"':=]*:)?([^\s"':=]+)=([^\s"',]+)""")


class Rules(NominalRules):
    builtin_methods = frozenset(["transfer", "delegatecall", "staticcall", "encodePacked", "wrap"])

    def module(self, importer: str, spelled: str) -> Sequence[str]:
        folder = posixpath.dirname(importer)
        if spelled.startswith("."):
            paths = [posixpath.join(folder, spelled)]
        else:
            own = (each for each in self._remappings if importer.startswith(each[0]) and spelled.startswith(each[1]))
            paths = [root + posixpath.join(new, spelled[len(old) :].lstrip("/")) for root, old, new in own]
            steps = folder.split("/")
            roots = ("/".join(steps[:depth]) for depth in range(len(steps), -1, -1))
            paths += [posixpath.join(root, place, spelled) for root in roots for place in ("", "lib")]
        return [path for path in map(posixpath.normpath, paths) if path in self.graph.files][:1]

    @cached_property
    def _remappings(self) -> list[tuple[str, str, str]]:
        """Each as its folder, the prefix and what replaces that. The longest comes first."""
        paths = (path for path in self.graph.files if posixpath.basename(path) in ("remappings.txt", "foundry.toml"))
        found = [
            (path.removesuffix(posixpath.basename(path)), old, new)
            for path in paths
            for old, new in _REMAPPING.findall(self.graph.source(path))
        ]
        return sorted(found, key=lambda each: (-len(each[0]), -len(each[1])))

    def beyond(self, path: str, scope: int, name: str) -> Iterator[Sequence[Symbol]]:
        yield self.exported([path], name)

    def exported(self, files: Sequence[str], name: str) -> list[Symbol]:
        found = self.graph.edges.linker.of_module(files, name)
        if not isinstance(found, Symbol):
            return []
        namesakes = self.index.entries(found.path, found.path, FILE, found.definition.name)
        return [each for each in namesakes if isinstance(each, Symbol)]

    def module_named(self, path: str, name: str) -> Meaning:
        found = self.graph.edges.linker.of_module([path], name)
        return found if isinstance(found, Module) else FOREIGN

    def qualified(self, path: str, scope: int, holder: str, name: str) -> Sequence[Symbol]:
        return ()

    def extensions(self, path: str, scope: int, name: str) -> Iterable[Symbol]:
        """What `using` attaches: here, or for all files in one that defines the name."""
        here = [(path, FILE), *((path, each.number) for each in self.scopes.around(path, scope))]
        return self._attached(here, name) or self._attached(
            [(each.path, FILE) for each in self.index.defining(path, name)], name
        )

    def _attached(self, places: Iterable[tuple[str, int]], name: str) -> list[Symbol]:
        found: list[Symbol] = []
        for path, scope in dict.fromkeys(places):
            for each in self.index.entries(path, path, scope, USING):
                used = each.value if isinstance(each, Binding) else ""
                holder, _, last = used.rpartition(".")
                if last == name and not holder:
                    found += self.exported([path], name)
                else:
                    library = self.scopes.kind(path, scope, holder if last == name else used)
                    found += self.scopes.members(path, library, name)
        return [each for each in dict.fromkeys(found) if each.definition.kind in CALLABLES]

    def constructs(self, call: Call, kind: Symbol) -> bool:
        """Without `new`, a contract's name only converts an address."""
        return call.callee.startswith(TYPE) or kind.definition.kind in ("struct", "type")

    def called_value(self, symbol: Symbol, held: Meaning) -> Meaning:
        """A public variable is read by a call."""
        return held

    def uses(self, path: str) -> Iterable[str]:
        return ()

    def may_import(self, path: str) -> Iterable[str]:
        return BaseRules.may_import(self, path)
