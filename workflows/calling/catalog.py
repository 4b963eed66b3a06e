"""The operations that can be called by name, and their schemas."""

from dataclasses import dataclass
from types import GenericAlias
from typing import Any, cast, get_type_hints

from ...domain.errors import NotFound
from ...domain.text import did_you_mean, one_line
from ..context import Context, option
from ..operations import OPERATIONS
from .params import schema_of

# These take over the terminal, or the process.
_NOT_SERVED = ("rpc", "lsp", "mcp", "ui", "service run", "auth login", "fleet watch", "chat", "ticket edit", "worker")

SERVED = {name.replace(" ", "."): each for name, each in OPERATIONS.items() if name not in _NOT_SERVED}


@dataclass(frozen=True)
class Setting:
    """What every call may say beside its operation's own params."""

    cwd: str | None = option(None, "the folder to run in")
    input: str = option("", "what it reads as standard input")
    idempotency_key: str | None = option(None, "a repeated call with this key gets the first one's result")


@dataclass(frozen=True)
class ListRequest:
    method: str | None = None


@dataclass(frozen=True)
class Description:
    method: str
    summary: str
    streams: bool
    params: dict[str, Any]
    data: dict[str, Any]


@dataclass(frozen=True)
class Descriptions:
    items: list[Description]
    cursor: None = None  # there is one page


def is_endless(method: str, params: dict[str, Any]) -> bool:
    """Whether it only watches, for as long as its caller wants."""
    return SERVED[method].streams and (method in ("fleet.attach", "code.watch") or params.get("follow") is True)


def unknown(method: str, others: list[str]) -> NotFound:
    shown = one_line(method, 80)
    if method.replace(".", " ") in _NOT_SERVED:
        return NotFound(f"`{shown}` is not served.", f"Run `cohorte {shown.replace('.', ' ')}` in a terminal.")
    return NotFound(f"There is no method `{shown}`.", did_you_mean(shown, [*SERVED, *others]) + "See docs/rpc.md.")


def describe(context: Context, request: ListRequest) -> Descriptions:
    if request.method is not None and request.method not in SERVED:
        raise unknown(request.method, [])
    return Descriptions([described(name) for name in SERVED if request.method in (None, name)])


def described(method: str) -> Description:
    operation = SERVED[method]
    request_type, function = operation.load()
    params = schema_of(request_type)
    params["properties"] |= schema_of(Setting)["properties"]
    data = _schema_of_result(get_type_hints(function)["return"])
    return Description(method, operation.summary, operation.streams, params, data)


def _schema_of_result(kind: Any) -> dict[str, Any]:
    from pydantic import ConfigDict, TypeAdapter
    from pydantic.json_schema import GenerateJsonSchema

    class Open(GenerateJsonSchema):
        def is_instance_schema(self, schema: object) -> dict[str, Any]:
            """Of a class that declares no fields."""
            return {"type": "object"}

    wrapped = cast(Any, GenericAlias(list, kind))  # a dataclass itself takes no config
    adapter = TypeAdapter[Any](wrapped, config=ConfigDict(arbitrary_types_allowed=True))
    whole = adapter.json_schema(schema_generator=Open, mode="serialization")
    return whole["items"] | {"$defs": whole.get("$defs", {})}
