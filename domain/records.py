"""Frozen dataclasses whose methods are generated only when they are first needed.

Generating them takes a millisecond a class, and a process uses few of those that it imports. A `frozen` class turns
into the real dataclass when the first is built. A `record` can be built and read without even importing `dataclasses`,
which costs `fleet status` more than starting Python; it turns when asked for more, such as its fields or a comparison.
"""

from _thread import RLock
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")

_GENERATED = (
    *("__dataclass_fields__", "__dataclass_params__", "__match_args__"),
    *("__eq__", "__hash__", "__repr__", "__setattr__", "__delattr__", "__init__"),
)
_turning = RLock()


class LateField:
    """Stands for `dataclasses.field`, in a record or a dataclass."""

    def __init__(self, default: object, metadata: Mapping[str, object]) -> None:
        self.default, self.metadata = default, metadata

    def __get__(self, instance: object, owner: type) -> object:
        from dataclasses import field

        return field(default=self.default, metadata=self.metadata)


class _StandIn:
    def __init__(self, name: str, complete: Callable[[], None]) -> None:
        self._name, self._complete = name, complete

    def __get__(self, instance: object, owner: type) -> object:
        self._complete()
        return getattr(owner if instance is None else instance, self._name)


def field_types(kind: Any) -> dict[str, Any] | None:
    """Those of a dataclass or a record, with no method generated for it. None for any other type."""
    lineage: tuple[type, ...] = kind.__mro__ if isinstance(kind, type) else ()
    bases = [each for each in reversed(lineage) if "__dataclass_fields__" in vars(each)]
    return {name: hint for each in bases for name, hint in each.__annotations__.items()} if bases else None


@dataclass_transform(frozen_default=True)
def frozen(kind: type[T]) -> type[T]:
    """A base must be `frozen` or a `record` too."""
    own = {name: entry for name, entry in vars(kind).items() if name not in ("__dict__", "__weakref__")}

    def complete() -> None:
        from dataclasses import dataclass

        with _turning:
            if own:
                # They are made on a twin, so that another thread never meets this class with a method missing.
                twin = dataclass(frozen=True)(type(kind.__name__, kind.__bases__, own | {"__doc__": kind.__name__}))
                for name in _GENERATED:
                    setattr(kind, name, vars(twin)[name])
                own.clear()

    for name in _GENERATED:
        setattr(kind, name, _StandIn(name, complete))
    return kind


@dataclass_transform(frozen_default=True)
def record(kind: type[T]) -> type[T]:
    """A base must be a record too. Its fields come first."""
    lineage = kind.__mro__[-2::-1]
    names = tuple({name: None for each in lineage for name in each.__annotations__})
    given = {name: value for each in lineage for name, value in vars(each).items() if name in names}
    defaults = {name: value.default if isinstance(value, LateField) else value for name, value in given.items()}

    def build(self: T, *values: Any, **named: Any) -> None:
        if left := names[len(values) :]:
            known = defaults | named
            values += tuple(known[name] for name in left if name in known)
        if len(values) != len(names) or (named and not named.keys() <= set(left)):
            raise TypeError(f"{kind.__name__} takes {', '.join(names)}")
        vars(self).update(zip(names, values, strict=True))

    frozen(kind).__init__ = build
    return kind
