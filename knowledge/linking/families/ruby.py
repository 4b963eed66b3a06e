"""Ruby's constants, which all files share, and its classes, which any file may open again."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from ....domain.code import CALL, EACH, EXTENDED, FILE, FOREIGN, OPAQUE, SUPER, TYPES, Binding, Symbol, last_step
from ..rules import BaseRules, family_of
from ..values import Instance, Value

_CONSTANT = re.compile(r"(?:::\.)?[A-Z]\w*(?:\.[A-Z]\w*)*")
_METHOD = re.compile(r"[a-z_]\w*[?!]?")
# What Active Record gives a model. A relation answers to its model's class methods, so the class stands for it.
_MODELS = ("ActiveRecord.Base", "::.ActiveRecord.Base", "ApplicationRecord")
_FINDS = re.compile(r"(?:find(?:_by\w*|_or_\w+)?|create|build|first|last|take|sole)!?")
_NARROWS = re.compile(r"all|where|not|(?:re)?order|(?:left_)?joins|includes|preload|limit|offset|distinct|unscoped")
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

    def meaning(self, path: str, scope: int, chain: str) -> Value | None:
        if _CONSTANT.fullmatch(chain):
            return self._constant(path, scope, chain)
        before, _, step = chain.rpartition(".")
        if before and step == CALL:
            return self._queried(path, scope, before)
        if not before or not (step == EACH or _METHOD.fullmatch(step)):
            return None
        receiver = self._receiver(path, scope, before)
        if isinstance(receiver, Symbol) and receiver.definition.kind in TYPES:
            if step == EACH:
                return Instance(receiver) if self._is_a_model(receiver) else OPAQUE
            return self._method(receiver, step, True) or self._missing(receiver)
        if not isinstance(receiver, Instance) or step == EACH:
            return None
        is_of_class = before == SUPER and _is_of_class(self.graph.symbols(path)[scope])
        return self._method(receiver.of, step, is_of_class, receiver.is_super) or self._missing(receiver.of)

    def _receiver(self, path: str, scope: int, chain: str) -> Value:
        linker = self.graph.edges.linker
        found = linker.value(path, scope, chain)
        return linker.held(found) if isinstance(found, Symbol) and found.definition.kind == "constant" else found

    def _missing(self, kind: Symbol) -> Value:
        return FOREIGN if self.graph.edges.linker.types.has_foreign_base(kind) else OPAQUE

    def _method(self, kind: Symbol, name: str, is_of_class: bool, inherited_only: bool = False) -> Symbol | None:
        """A class and its instances each have their own. A class also has those of the modules that extend it."""
        lineage = self.graph.edges.linker.types.lineage
        for each in lineage(kind)[inherited_only:]:
            found = [one for one in self.outlying(each, name) if _is_of_class(one) == is_of_class]
            if is_of_class and not found:
                modules = (above for module in self._extending(each) for above in lineage(module))
                found = [one for module in modules for one in self.outlying(module, name) if not _is_of_class(one)]
            if found:
                return found[0]
        return None

    def _extending(self, kind: Symbol) -> list[Symbol]:
        linker = self.graph.edges.linker
        said = (
            (part, each) for part in self.parts(kind) for each in linker.names(part.path).get(part.number, EXTENDED)
        )
        values = [linker.value(part.path, part.number, each.value) for part, each in said if isinstance(each, Binding)]
        values += self._named(f"{kind.qualified}.ClassMethods")[:1]
        return [each for each in values if isinstance(each, Symbol)]

    def _is_a_model(self, kind: Symbol) -> bool:
        types = self.graph.edges.linker.types
        return any(chain in _MODELS for each in types.lineage(kind) for chain, _ in types.bases(each))

    def _queried(self, path: str, scope: int, callee: str) -> Value | None:
        before, _, name = callee.rpartition(".")
        if not before or not ((finds := _FINDS.fullmatch(name)) or _NARROWS.fullmatch(name)):
            return None
        kind = self._receiver(path, scope, before)
        if not isinstance(kind, Symbol) or not self._is_a_model(kind) or self._method(kind, name, True):
            return None
        return Instance(kind) if finds else kind

    def _constant(self, path: str, scope: int, chain: str) -> Value:
        """It is looked for in the modules around it, at the top, and then in the ancestors of its class."""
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
        return (kind := linker.types.around(path, scope)) and self._method(kind, name, False)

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


def _is_of_class(method: Symbol) -> bool:
    return method.definition.signature.startswith(("def self.", "scope :"))
