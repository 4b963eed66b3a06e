"""Frozen dataclasses for what `fleet status` builds.

Importing `dataclasses` and generating methods costs more than starting Python. A record can be built and read with
neither. Asked for anything more (its fields, a comparison, a subclass), it turns into the real dataclass.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")

_GENERATED = ("__dataclass_fields__", "__dataclass_params__", "__eq__", "__hash__", "__repr__", "__setattr__")


class LateField:
    """Stands for `dataclasses.field`, in a record or a dataclass."""

    def __init__(self, default: object, metadata: Mapping[str, object]) -> None:
        self.default, self._metadata = default, metadata

    def __get__(self, instance: object, owner: type) -> object:
        from dataclasses import field

        return field(default=self.default, metadata=self._metadata)


class _StandIn:
    def __init__(self, name: str, complete: Callable[[], None]) -> None:
        self._name, self._complete = name, complete

    def __get__(self, instance: object, owner: type) -> object:
        self._complete()
        return getattr(owner if instance is None else instance, self._name)


@dataclass_transform(frozen_default=True)
def record(kind: type[T]) -> type[T]:
    """For a class with no base."""
    names = tuple(kind.__annotations__)
    given = {name: value for name, value in vars(kind).items() if name in names}
    defaults = {name: value.default if isinstance(value, LateField) else value for name, value in given.items()}

    def complete() -> None:
        from dataclasses import dataclass

        for name in stand_ins:
            delattr(kind, name)
        dataclass(frozen=True)(kind)

    def build(self: T, *values: Any, **named: Any) -> None:
        if left := names[len(values) :]:
            known = defaults | named
            values += tuple(known[name] for name in left if name in known)
        if len(values) != len(names) or (named and not named.keys() <= set(left)):
            raise TypeError(f"{kind.__name__} takes {', '.join(names)}")
        vars(self).update(zip(names, values, strict=True))

    stand_ins = {name: _StandIn(name, complete) for name in _GENERATED} | {"__init__": build}
    for name, stand_in in stand_ins.items():
        setattr(kind, name, stand_in)
    return kind
