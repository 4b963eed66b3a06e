"""Gin, Echo, Fiber, Chi and `net/http`."""

import re

from tree_sitter import Node

from ....domain.code import ANY, MOUNT
from ..blocks import LONGEST_BUILDER, BlockReader, Local
from ..declarations import field, items
from ..languages.go_values import string

_PACKAGES = {"gin-gonic/gin": "gin", "labstack/echo": "echo", "gofiber/fiber": "fiber", "go-chi/chi": "chi"}
_VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "CONNECT", "TRACE")
_METHODS = {spelled: verb for verb in _VERBS for spelled in (verb, verb.title())} | {"Any": ANY, "All": ANY}
_TOLD_THE_METHOD = ("Handle", "Add", "Method", "MethodFunc")
_ROUTER = re.compile(
    r"(?:gin|echo|fiber|chi)\.(?:Engine|RouterGroup|IRoute\w*|Echo|Group|App|Router|Mux|New\w*|Default)\.\(\)"
)
_HANDLERS = ("func_literal", "identifier", "selector_expression", "call_expression")


def parameter(reader: BlockReader, name: str, value: str, number: int, body: Node) -> None:
    """A router that is handed in hangs under whatever a caller passes in that position."""
    if _ROUTER.fullmatch(value) and (local := reader.local(name, body.start_byte)):
        local.router = f"~{number}"
        reader.bind(local.router)


def variable(reader: BlockReader, local: Local, value: Node | None) -> None:
    if value and (_is_group(reader, value) or (_name(reader, value) == "With" and _framework(reader))):
        local.router = _router(reader, value)


def assignment(reader: BlockReader, target: Node, value: Node | None) -> None:
    if value and _is_group(reader, value):
        if local := reader.local(reader.text(target), target.start_byte):
            variable(reader, local, value)
        else:
            reader.route(value, "", MOUNT, "", reader.chain(target), _router(reader, value))


def call(reader: BlockReader, node: Node, callee: Node) -> None:
    if not (given := items(field(node, "arguments"))):
        return
    name, holder, path = _name(reader, node), field(callee, "operand"), string(reader, given[0])
    if holder and _is_group(reader, node):
        own, framework = _router(reader, node), _framework(reader)
        written = "" if given[0].type == "func_literal" else f"${{{reader.text(given[0])}}}"
        reader.route(node, framework, MOUNT, written if path is None else path, own, _router(reader, holder))
        if framework in ("chi", "fiber"):
            _fill(reader, given[-1], own, is_named=name == "Route" or len(given) == 1)
    elif holder and name in ("Mount", "Use") and path is not None and (framework := _framework(reader)):
        reader.route(node, framework, MOUNT, path, _router(reader, given[-1]), _router(reader, holder))
    elif holder and (name in _METHODS or name in _TOLD_THE_METHOD or name == "HandleFunc") and len(given) > 1:
        _route(reader, node, holder, name, given)
    else:
        for number, each in enumerate(given):
            if _is_router(reader, each):
                reader.route(node, "", MOUNT, "", f"{reader.chain(callee)}.~{number}", _router(reader, each))


def _fill(reader: BlockReader, function: Node, router: str, is_named: bool) -> None:
    """The function gets the router as its first argument."""
    first, body = next(iter(items(field(function, "parameters"))), None), field(function, "body")
    if function.type == "func_literal" and first and body:
        reader.given_routers[reader.text(field(first, "name")), body.start_byte] = router
    elif is_named and function.type in ("identifier", "selector_expression"):
        reader.route(function, "", MOUNT, "", f"{reader.chain(function)}.~0", router)


def _route(reader: BlockReader, node: Node, holder: Node, name: str, given: list[Node]) -> None:
    method, framework = _METHODS.get(name, ANY), _framework(reader)
    told = (string(reader, given[0]) or reader.text(given[0]).removeprefix("http.Method")).upper()
    if name in _TOLD_THE_METHOD and told in _VERBS and len(given) > 2:
        method, given = told, given[1:]
    elif name in ("Handle", "HandleFunc"):
        is_standard = any(each.module == "net/http" for each in reader.imports) and framework != "chi"
        framework = "net/http" if is_standard else framework
    elif name not in _METHODS:
        return
    pattern = string(reader, given[0])
    if pattern and method == ANY and pattern.partition(" ")[0] in _VERBS:
        method, _, pattern = pattern.partition(" ")
    framework = framework or ("go" if name in _VERBS else "")  # a file need not import its router's package
    is_path = pattern is not None and (pattern[:1] in "/*:" or name in _VERBS or _is_router(reader, holder))
    handler = given[1 if framework == "echo" else -1]
    is_used = node.parent and node.parent.type not in ("expression_statement", "selector_expression")
    if not framework or pattern is None or not is_path or handler.type not in _HANDLERS or is_used:
        return
    while len(inner := items(field(handler, "arguments"))) == 1 and _wraps(reader, handler, inner[0]):
        handler = inner[0]
    if handler.type == "func_literal":
        reader.serve(node, framework, method, pattern, handler, _router(reader, holder))
    else:
        reader.route(node, framework, method, pattern, reader.chain(handler), _router(reader, holder))


def _wraps(reader: BlockReader, call: Node, argument: Node) -> bool:
    return argument.type == "func_literal" or _name(reader, call) in ("HandlerFunc", "WrapF", "WrapH", "WrapHandler")


def _name(reader: BlockReader, call: Node) -> str:
    return reader.text(field(field(call, "function"), "field"))


def _framework(reader: BlockReader) -> str:
    return next((name for each in reader.imports for key, name in _PACKAGES.items() if key in each.module), "")


def _is_group(reader: BlockReader, node: Node) -> bool:
    if _name(reader, node) not in ("Group", "Route"):
        return False
    path = string(reader, next(iter(items(field(node, "arguments"))), None)) or ""
    return path.startswith("/") or bool(_framework(reader))


def _is_router(reader: BlockReader, node: Node) -> bool:
    if node.type != "identifier":
        return _is_group(reader, node)
    local = reader.local(reader.text(node), node.start_byte)
    return bool(local and (local.router or _ROUTER.fullmatch(local.value)))


def _router(reader: BlockReader, node: Node) -> str:
    """A group is known by where its call ends."""
    for _ in range(LONGEST_BUILDER):
        name, holder = _name(reader, node), field(field(node, "function"), "operand")
        if name in ("Group", "Route"):
            return reader.unnamed(node.end_byte)
        if not holder or not (name in ("With", "Use", "Name") or name in _METHODS):
            break
        node = holder
    return reader.handle(node)
