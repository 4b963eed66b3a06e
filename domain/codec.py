"""Frozen dataclasses to JSON and back, for values that cohorte wrote itself.

A key that is missing takes the field's default, so a field with a default can be added without a migration.
"""

import dataclasses
import json
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")

_ENCODER = json.JSONEncoder(default=vars, separators=(",", ":"), check_circular=False)


def dumps(value: object) -> str:
    return _ENCODER.encode(value)


def loads(kind: type[T], text: str | bytes) -> T:
    return _decoder(kind)(json.loads(text))


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    """That of an optional part is made once a value has such a part, as making it generates the part's class."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        (present,) = (argument for argument in arguments if argument is not NoneType)
        return lambda value: None if value is None else _decoder(present)(value)
    if origin is tuple:
        return lambda value: tuple(map(_decoder(arguments[0]), value)) if value else ()
    if origin is Mapping:
        return lambda value: {key: _decoder(arguments[1])(entry) for key, entry in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = {name: _decoder(hint) for name, hint in get_type_hints(kind).items()}
        return lambda value: kind(**{name: fields[name](entry) for name, entry in value.items()})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind
    return lambda value: value
