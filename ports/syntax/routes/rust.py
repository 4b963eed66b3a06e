"""Actix and Axum. A router is a chain of calls, and is known by where that begins."""

from tree_sitter import Node

from ....domain.code import ANY, HERE, MOUNT, PREFIX
from ..blocks import LONGEST_BUILDER, BlockReader
from ..declarations import child, field, items
from ..languages.rust_values import callee_of, path_of

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "connect")
_METHODS = {each: each.upper() for each in _VERBS} | {"any": ANY}
_MOUNTS = {"nest": "axum", "merge": "axum", "service": "actix", "configure": "actix"}
_STARTS = (["Router", "new"], ["App", "new"], ["web", "scope"], ["web", "resource"], ["scope"], ["resource"])


def attributed(reader: BlockReader, attributes: list[Node]) -> None:
    """`#[get("/x")]`, and `#[route("/x", method = "GET")]`. Rocket's look the same."""
    for each in attributes:
        attribute = child(each, "attribute")
        name = "".join(path_of(reader, next(iter(items(attribute)), None))[-1:])
        given = items(field(attribute, "arguments"))
        if (name in _METHODS or name == "route") and given and (pattern := _string(reader, given[0])) is not None:
            told = [text for one in given[1:] if (text := _string(reader, one) or "").lower() in _VERBS]
            framework = "rocket" if b"rocket" in reader.source and b"actix" not in reader.source else "actix"
            for method in told if name == "route" else [_METHODS[name]]:
                reader.route(each, framework, method, pattern, HERE)


def call(reader: BlockReader, node: Node) -> None:
    (holder, name), given = callee_of(reader, node), items(field(node, "arguments"))
    if not holder or not given:
        return
    path, where = _string(reader, given[0]), field(field(node, "function"), "field") or node
    if not name and path is not None and path_of(reader, holder)[-2:] in _STARTS[2:] and b"actix" in reader.source:
        reader.route(node, "actix", PREFIX, path, "", reader.unnamed(node.start_byte))
    elif name == "route" and (path is not None or len(given) == 1):
        for framework, method, handler in _handlers(reader, given[-1]):
            _serve(reader, where, framework, method, path or "", handler, _router(reader, holder))
    elif name == "to" and path_of(reader, field(_start(reader, holder), "function"))[-1:] == ["resource"]:
        _serve(reader, where, "actix", ANY, "", given[0], _router(reader, holder))
    elif name in _MOUNTS and (_MOUNTS[name].encode() in reader.source or built(reader, holder)):
        reader.route(node, _MOUNTS[name], MOUNT, path or "", _router(reader, given[-1]), _router(reader, holder))


def built(reader: BlockReader, node: Node | None) -> str:
    """The router that these calls add to, if it is plain that there is one."""
    if (start := node and _start(reader, node)) is None:
        return ""
    if start.type == "identifier":
        return local.router if (local := reader.local(reader.text(start), start.start_byte)) else ""
    is_new = start.type == "call_expression" and path_of(reader, field(start, "function"))[-2:] in _STARTS
    return reader.unnamed(start.start_byte) if is_new else ""


def _router(reader: BlockReader, node: Node) -> str:
    return built(reader, node) or reader.handle(_start(reader, node))


def _start(reader: BlockReader, node: Node) -> Node:
    for _ in range(LONGEST_BUILDER):
        holder, method = callee_of(reader, node)
        if node.type != "call_expression" or not holder or not method:
            break
        node = holder
    return node


def _handlers(reader: BlockReader, node: Node | None) -> list[tuple[str, str, Node]]:
    """`get(list).post(create)`, or `web::get().to(list)`."""
    found: list[tuple[str, str, Node]] = []
    target = None
    while node and node.type == "call_expression":
        (holder, method), given = callee_of(reader, node), items(field(node, "arguments"))
        name = method or "".join(path_of(reader, holder)[-1:])
        if name in _METHODS and given:
            found.append(("axum", _METHODS[name], given[0]))
        elif name == "to" and given:
            target = given[0]
        if target and not method:
            found.append(("actix", _METHODS.get(name, ANY), target))
        node = holder if method else None
    return found


def _serve(reader: BlockReader, node: Node, framework: str, method: str, path: str, handler: Node, router: str) -> None:
    if handler.type == "closure_expression":
        reader.serve(node, framework, method, path, handler, router)
    else:
        reader.route(node, framework, method, path, reader.chain(_start(reader, handler)), router)


def _string(reader: BlockReader, node: Node) -> str | None:
    return reader.text(child(node, "string_content")) if node.type.endswith("string_literal") else None
