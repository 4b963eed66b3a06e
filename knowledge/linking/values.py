"""What a chain can mean."""

from typing import NamedTuple

from ...domain.code import Symbol

UNSURE = "~"  # what a foreign function gave. It may be the project's own, as a row from a database is


class Module(NamedTuple):
    files: tuple[str, ...]


class Instance(NamedTuple):
    of: Symbol
    is_super: bool = False


class Holder(NamedTuple):
    """A list or a map of values, or a built-in method that gives one."""

    shape: str  # LIST, MAP or CALL
    item: "Value"


Value = Symbol | Module | Instance | Holder | str  # or else FOREIGN, UNSURE or OPAQUE
