"""NestJS controllers."""

from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from ....domain.code import ANY, HERE
from ..declarations import items
from ..ecmascript.values import ScriptReader, arguments

_METHODS = {"All": ANY, "Sse": "GET"} | {
    each: each.upper() for each in ("Get", "Post", "Put", "Patch", "Delete", "Options", "Head", "Search")
}


def controller(reader: ScriptReader, node: Node, decorators: Callable[[Node], list[Node]]) -> None:
    prefixes = next((paths for name, paths in _said(reader, decorators(node)) if name == "Controller"), ())
    for method in items(node.child_by_field_name("body")) if prefixes else ():
        if method.type == "method_definition":
            said = [(_METHODS[name], paths) for name, paths in _said(reader, decorators(method)) if name in _METHODS]
            found = [(verb, _joined(one, path)) for verb, paths in said for one in prefixes for path in paths]
            reader.later[method.id] = partial(_declare, reader, method, found)


def _declare(reader: ScriptReader, method: Node, found: list[tuple[str, str]]) -> None:
    for verb, pattern in found:
        reader.route(method, "nestjs", verb, pattern, HERE)


def _joined(prefix: str, path: str) -> str:
    return "/" + "/".join(filter(None, (prefix.strip("/"), path.strip("/"))))


def _said(reader: ScriptReader, decorators: list[Node]) -> list[tuple[str, list[str]]]:
    calls = (call for each in decorators if (call := each.named_child(0)) and call.type == "call_expression")
    return [(reader.text(call.child_by_field_name("function")), _paths(reader, arguments(call))) for call in calls]


def _paths(reader: ScriptReader, given: list[Node]) -> list[str]:
    """A path that is not a literal is shown as it is written."""
    path = given[0] if given else None
    path = reader.option(path, "path") if path and path.type == "object" else path
    listed = items(path) if path and path.type == "array" else [path] if path else []
    return [f"${{{reader.text(each)}}}" if (text := reader.string(each)) is None else text for each in listed] or [""]
