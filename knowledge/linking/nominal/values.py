"""What a chain can mean where types are declared."""

from typing import NamedTuple

from ....domain.code import OPAQUE, Symbol
from ..values import Instance, Module


class Outside(NamedTuple):
    """A value whose type is not the project's. Its name still picks among overloads and extensions."""

    name: str
    shape: str = ""  # LIST or MAP, for a collection
    item: "Meaning" = OPAQUE


class Reached(NamedTuple):
    """The definitions that a call may mean."""

    symbols: tuple[Symbol, ...]
    is_guess: bool = False
    is_extension: bool = False  # the receiver is none of the arguments


Meaning = Symbol | Module | Instance | Outside | str  # a Symbol is a type; a str is FOREIGN, UNSURE or OPAQUE

_PRIMITIVES = {
    "text": "string",
    "truth": "bool boolean",
    "number": "number byte short int integer long float double decimal single uint ulong int32 int64 uint8 uint256",
}
_SORTS = {name: sort for sort, names in _PRIMITIVES.items() for name in names.split()}


def plain_name(value: Outside) -> str:
    """The same in each language that calls another."""
    name = value.name.lower()
    return {"bool": "boolean", "integer": "int", "int32": "int", "uint": "uint256"}.get(name, name)


def sort_of(value: Outside) -> str:
    """Empty if it is not known what else the value may pass for."""
    return value.shape or _SORTS.get(value.name.lower(), "")


def takes_anything(wanted: Meaning) -> bool:
    return isinstance(wanted, str) or (isinstance(wanted, Outside) and wanted.name.lower() in ("any", "object"))
