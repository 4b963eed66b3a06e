"""Ruby's constants, which all files share, and its classes, which any file may open again."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from ....domain.code import FILE, FOREIGN, OPAQUE, OWN_TYPE, TYPES, Call, Symbol, last_step
from ..rules import BaseRules, family_of
from ..values import Value

_CONSTANT = re.compile(r"(?:::\.)?[A-Z]\w*(?:\.[A-Z]\w*)*")
_BUILTIN = """as_json each_with_index each_with_object empty? find_by find_each include? inspect is_a? key? nil? blank?
present? respond_to? to_a to_f to_h to_hash to_i to_param to_s to_str to_sym valid? any? all? start_with? end_with?
created_at updated_at fetch merge select reject where order save destroy id class freeze dup"""


class Rules(BaseRules):
    reopens_types = has_untyped_libraries = True
    builtin_methods = frozenset(_BUILTIN.split())

    def module(self, importer: str, spelled: str) -> Sequence[str]:
        file, folders = f"{spelled.removesuffix('.rb')}.rb", importer.split("/")[:-1]
        above = ["/".join(folders[:depth]) for depth in range(len(folders), -1, -1)]
        roots = [posixpath.join(folder, inner) for folder in above for inner in ("lib", "spec", "test")]
        roots = [above[0], ""] if spelled.startswith(".") else roots
        paths = (posixpath.normpath(posixpath.join(root, file)) for root in roots)
        return [path for path in paths if path in self.graph.files][:1]

    def may_import(self, path: str) -> Iterable[str]:
        return self.graph.mentioning("imports", posixpath.basename(path).removesuffix(".rb"))

    def spelled(self, path: str, scope: int, chain: str) -> Value | None:
        """A constant is looked for in the modules around it, at the top, and then in the ancestors of its class."""
        if not _CONSTANT.fullmatch(chain):
            return None
        symbols, linker = self.graph.symbols(path), self.graph.edges.linker
        at = FILE if chain.startswith("::") else scope
        while at != FILE:
            if symbols[at].definition.kind in TYPES and (found := self._named(f"{symbols[at].qualified}.{chain}")):
                return self.whole(found[0])
            at = symbols[at].definition.scope
        if found := self._named(chain.removeprefix("::.")):
            return self.whole(next((each for each in found if each.path == path), found[0]))
        kind = linker.types.around(path, scope)
        inherited = (self._named(f"{each.qualified}.{chain}") for each in (linker.types.lineage(kind) if kind else ()))
        return next((self.whole(found[0]) for found in inherited if found), FOREIGN)

    def head(self, path: str, scope: int, name: str) -> Value | None:
        linker = self.graph.edges.linker
        if name.startswith("%"):  # a local variable
            return linker.entry(path, scope, name) or OPAQUE
        return (kind := linker.types.around(path, scope)) and linker.types.member(kind, name)

    def _named(self, qualified: str) -> Sequence[Symbol]:
        return self.graph.edges.linker.ask({}, self._namesakes, last_step(qualified)).get(qualified, ())

    def _namesakes(self, name: str) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for path in self.graph.mentioning("defines", name):
            for each in self.graph.symbols(path) if family_of(path) == "ruby" else ():
                if each.definition.name == name:
                    found.setdefault(each.qualified, []).append(each)
        return found

    def parts(self, kind: Symbol) -> Sequence[Symbol]:
        return self._named(kind.qualified)

    def whole(self, part: Symbol) -> Symbol:
        """The one in the file that is named for it, if there is one."""
        if part.definition.kind not in TYPES:
            return part
        ending, parts = f"/{part.definition.name.lower()}.rb", self.parts(part) or [part]
        return next((each for each in parts if f"/{each.path}".replace("_", "").endswith(ending)), parts[0])

    def outlying(self, kind: Symbol, name: str) -> Sequence[Symbol]:
        names = self.graph.edges.linker.names
        entries = (each for part in self.parts(kind) for each in names(part.path).get(part.number, name))
        return [each for each in entries if isinstance(each, Symbol)]

    def constructor(self, kind: Symbol) -> Symbol | None:
        return next(iter(self.outlying(kind, "initialize")), None)

    def overload(self, chosen: Symbol, call: Call) -> Symbol:
        """A class and its instances may each have a method of one name."""
        receiver = last_step(call.callee.rpartition(".")[0])
        is_of_class = receiver == OWN_TYPE or receiver[:1].isupper()
        entries = self.graph.edges.linker.names(chosen.path).get(chosen.definition.scope, chosen.definition.name)
        methods = (each for each in entries if isinstance(each, Symbol) and each.definition.kind == "method")
        return next(
            (each for each in methods if each.definition.signature.startswith("def self.") == is_of_class), chosen
        )
