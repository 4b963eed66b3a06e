"""What differs between languages in how a name is found. Each family has a module beside this, with a class `Rules`."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from ...ports.syntax.catalog import language_of

if TYPE_CHECKING:
    from ..graph import Graph

# Languages that call each other's definitions. Any other is a family of its own.
_FAMILIES: dict[str, str] = {}


def family_of(path: str) -> str:
    language = language_of(path)
    return _FAMILIES.get(language, language)


def rules_of(family: str, graph: "Graph") -> "BaseRules":
    return import_module(f".families.{family}", __package__).Rules(graph)


class BaseRules:
    has_implicit_self = False  # a method's body sees its type's members by their bare names
    reopens_types = False  # a type's members may be defined in other files than its own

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
