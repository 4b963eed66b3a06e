"""What differs between languages in how a name is found. Each family has a module beside this, with a class `Rules`."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from ...domain.code import Call, Symbol
from ...ports.syntax.catalog import language_of
from .values import Value

if TYPE_CHECKING:
    from ..graph import Graph

# Languages that call each other's definitions. Any other is a family of its own.
_FAMILIES = {
    "java": "jvm",
    "kotlin": "jvm",
    "csharp": "dotnet",
    "vbnet": "dotnet",
    **dict.fromkeys(("javascript", "typescript", "tsx", "vue", "svelte", "astro"), "script"),
    **dict.fromkeys(("cpp", "header"), "c"),
}

# Methods of the built-in types of most languages, in lower case and with no underscores. None is ever guessed at.
_BUILTIN = """add addall addeventlistener append apply at bind call catch charat clear clone close collect compare
compareto concat contains containskey copy count decode delete dispose each emit empty encode end endswith entries
equals error every exec exists expect extend fill filter finally find findindex first flatmap flush foreach format get
getbytes getclass getkey getmessage getname getvalue group has hashcode hasnext includes index indexof insert into
isempty items iter iterator join keys last lastindexof len length lock lower map match max min name next off on once
open parse pop print push put read readline reduce remove removeall replace replaceall reset reverse run search send
set setdefault shift size slice some sort splice split start startswith stream string strip substring sum test then
toarray tojson tolist tolowercase tostring touppercase trim unlock unshift unwrap update upper value valueof values
wait write"""
_BUILTIN_METHODS = frozenset(_BUILTIN.split())
_FOLDER_FILES = ("index", "__init__", "mod", "lib", "main")


def family_of(path: str) -> str:
    language = language_of(path)
    return _FAMILIES.get(language, language)


def rules_of(family: str, graph: "Graph") -> "BaseRules":
    return import_module(f".families.{family}", __package__).Rules(graph)


class BaseRules:
    has_implicit_self = False  # a method's body sees its type's members by their bare names
    reopens_types = False  # a type's members may be defined in other files than its own
    default_export = ""  # the name that a module stands for, when it is itself called
    has_untyped_libraries = False  # what a foreign function gives may be guessed at, by a name of several words
    builtin_methods: frozenset[str] = frozenset()  # the family's own, beside those that most have

    def __init__(self, graph: "Graph") -> None:
        self.graph = graph

    def module(self, importer: str, spelled: str) -> Sequence[str]:
        """The files of an imported module. None, if it is not the project's."""
        raise NotImplementedError

    def submodule(self, files: Sequence[str], name: str) -> Sequence[str]:
        return ()

    def neighbours(self, path: str, name: str) -> Sequence[str]:
        """Other files in which this one may find the name with no import, such as those of its package."""
        return ()

    def offers(self, path: str, name: str) -> bool:
        """Whether importing everything from the file may bring this name."""
        return True

    def may_import(self, path: str) -> Iterable[str]:
        """All files that import this one, and few others: those whose imports name it, its folder or its package."""
        folder, file = posixpath.split(path)
        if not folder:
            return self.graph.files
        stem, package = file.partition(".")[0], re.split(r"\W", self.graph.outline(path).package)[-1]
        words = {stem, posixpath.basename(folder), package}
        found = [each for word in words for each in self.graph.mentioning("imports", word)]
        return found + [each for each in self.graph.files if stem in _FOLDER_FILES and each.startswith(f"{folder}/")]

    def meaning(self, path: str, scope: int, chain: str) -> Value | None:
        """For a family that reads whole chains itself, as one must whose types, values and methods can share a name."""
        return None

    def link(self, path: str, call: Call) -> Sequence[tuple[Symbol, bool]] | None:
        """For such a family: what the call reaches, each with whether it is a guess. The one that it names is first."""
        return None

    def uses(self, path: str) -> Iterable[str]:
        """The files that this one depends on without importing them by name."""
        return ()

    def spellings(self, symbol: Symbol) -> Iterable[str]:
        """Other names by which the language lets it be called."""
        return ()

    def head(self, path: str, scope: int, name: str) -> Value | None:
        """What a chain's first step means, if the family knows better than the scopes around it do."""
        return None

    def free(self, path: str, name: str) -> Value | None:
        """What a name that no definition around it holds means, if the family knows better than the file's imports."""
        return None

    def step(self, value: Value, step: str) -> Value | None:
        """What one more step of a chain reaches, if the family knows better than the value's type does."""
        return None

    def listed_as(self, symbol: Symbol) -> str:
        """The name under which its scope has it."""
        return symbol.definition.name

    def stands_for(self, kind: Symbol, method: str) -> Sequence[Symbol]:
        """The type, then those through which its method of this name may be called."""
        return self.graph.edges.linker.types.lineage(kind)

    def choose(self, namesakes: Sequence[Symbol]) -> Symbol:
        return next((each for each in namesakes if not each.definition.is_prototype), namesakes[0])

    def overload(self, chosen: Symbol, call: Call) -> Symbol:
        """The one among its namesakes that this call means."""
        return chosen

    def parts(self, kind: Symbol) -> Sequence[Symbol]:
        """All declarations of a type that is declared in several places. Each may add bases."""
        return (kind,)

    def whole(self, part: Symbol) -> Symbol:
        """The declaration that stands for all parts of its type."""
        return part

    def outlying(self, kind: Symbol, name: str) -> Sequence[Symbol]:
        """Its members of this name that are defined outside its body. Asked only if `reopens_types`."""
        family, holder = family_of(kind.path), self.graph.edges.linker.types.holder
        named = self.graph.named(f"{kind.definition.name}.{name}")
        return [each for each in named if family_of(each.path) == family and holder(each) == kind]

    def constructor(self, kind: Symbol) -> Symbol | None:
        """Its own, not one that it inherits."""
        inside = (each for each in self.graph.symbols(kind.path) if each.definition.kind == "constructor")
        made = [each for each in inside if each.definition.scope == kind.number]
        return self.choose(made) if made else None

    def is_builtin(self, method: str) -> bool:
        return method in self.builtin_methods or method.lower().replace("_", "") in _BUILTIN_METHODS
