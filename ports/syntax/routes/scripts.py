"""Express, Koa, Fastify and Hapi."""

import re

from tree_sitter import Node

from ....domain.code import ANY, CALL, EVERYWHERE, ITEM, MOUNT, PREFIX
from ..blocks import LONGEST_BUILDER
from ..declarations import items
from ..ecmascript.values import FUNCTIONS, ScriptReader, arguments, bare

_PACKAGES = {
    **dict.fromkeys(("express", "express-promise-router"), "express"),
    **dict.fromkeys(("koa", "koa-router", "@koa/router"), "koa"),
    **dict.fromkeys(("fastify", "fastify-plugin"), "fastify"),
    **dict.fromkeys(("hapi", "@hapi/hapi"), "hapi"),
}
_METHODS = {"all": ANY, "del": "DELETE"} | {
    each: each.upper() for each in ("get", "post", "put", "patch", "delete", "options", "head")
}
_SURELY = re.compile(r"(?i)(?:\A|\.)_?(?:app|fastify|\w*router)\Z")
_MAYBE = re.compile(r"(?i)(?:app|server|instance|routes?|api)\Z")
_FIRST_PARAMETER = re.compile(r"[^(]*\(\s*_?(?:req|request|ctx)\b|(?:async\s+)?ctx\s*=>")
_NOT_ROUTERS = re.compile(r"Request|Response|Reply|Context|\.(?:request|response|inject|locals)\b")


def call(reader: ScriptReader, node: Node, callee: Node, given: list[Node]) -> None:
    if not given:
        return
    name = reader.text(callee.child_by_field_name("property"))
    holder = callee.child_by_field_name("object") if callee.type == "member_expression" else None
    if holder and name in _METHODS:
        _route(reader, node, holder, _METHODS[name], given)
    elif holder and name in ("use", "register", "prefix"):
        root, _ = _root(reader, holder)
        if framework := _framework(reader, root) or _presumed(reader, root, node, is_sure=name == "register"):
            _mount(reader, node, framework, name, reader.handle(root), given)
    elif name == "setGlobalPrefix" and (prefix := reader.string(given[0])):
        reader.route(node, "nestjs", EVERYWHERE, prefix, "")
    elif given[0].type == "identifier" and _SURELY.search(reader.text(given[0])) and _framework(reader, given[0]):
        reader.route(node, "", MOUNT, "", reader.chain(callee), reader.handle(given[0]))  # `addRoutes(router)`


def variable(reader: ScriptReader, name: Node, value: Node | None) -> None:
    """`new Router({prefix: "/x"})`, or what may be a table of mounts."""
    if value and value.type == "array":
        reader.tables[f"{reader.chain(name)}.{ITEM}"] = value
    options = arguments(value) if value and value.type in ("new_expression", "call_expression") else ()
    if options and (prefix := reader.string(reader.option(options[0], "prefix"))) and _framework(reader, name) == "koa":
        reader.route(name, "koa", PREFIX, prefix, "", reader.handle(name))


def table_row(reader: ScriptReader, pair: Node) -> None:
    """An object with a method, a path and a handler. Hapi's often stand in a file of their own."""
    if not reader.source.startswith(b"method", pair.start_byte) or not (row := pair.parent):
        return
    path, url = reader.option(row, "path"), reader.option(row, "url")
    options = reader.option(row, "options") or reader.option(row, "config")
    handler = reader.option(row, "handler") or reader.option(options, "handler")
    around = (listed := row.parent) and (listed.parent if listed.type == "array" else listed)
    callee = around.parent.child_by_field_name("function") if around and around.parent else None
    is_given = callee and reader.text(callee.child_by_field_name("property")) == "route"
    holder = callee.child_by_field_name("object") if callee and is_given else None
    handler = handler or (options if holder else None)
    framework = (holder and _framework(reader, holder)) or ("fastify" if url else "hapi")
    for method in _strings(reader, pair.child_by_field_name("value")) if handler else ():
        for pattern in _strings(reader, path or url):
            if handler and pattern.startswith(("/", "*")):
                verb = ANY if method == "*" else method.upper()
                _serve(reader, row, framework, verb, pattern, handler, reader.handle(holder) if holder else "")


def _route(reader: ScriptReader, node: Node, holder: Node, method: str, given: list[Node]) -> None:
    root, shared = _root(reader, holder)
    if not shared and len(given) < 2:
        return
    is_named = len(given) > 2 and reader.string(given[1]) is not None  # Koa takes a name first
    patterns = [each for each in _strings(reader, shared or given[is_named]) if not each or each[0] in "/*$^:"]
    handler = reader.option(given[-1], "handler") or given[-1]
    while handler.type == "array" and (inner := items(handler)):
        handler = inner[-1]
    if not patterns or handler.type in ("object", "string", "number", "template_string"):
        return
    is_sure = bool(shared or (handler.type in FUNCTIONS and _FIRST_PARAMETER.match(_start(reader, handler))))
    if framework := _framework(reader, root) or _presumed(reader, root, node, is_sure):
        where = (callee := node.child_by_field_name("function")) and callee.child_by_field_name("property")
        for pattern in patterns:
            _serve(reader, where or node, framework, method, pattern, handler, reader.handle(root))


def _serve(
    reader: ScriptReader, node: Node, framework: str, method: str, path: str, handler: Node, router: str
) -> None:
    """`guarded(handler)` stands for the handler."""
    while handler.type == "call_expression" and (given := arguments(handler)) and reader.required(handler) is None:
        if given[-1].type not in (*FUNCTIONS, "identifier", "member_expression") or ".bind(" in reader.text(handler):
            break
        handler = given[-1]
    if handler.type in (*FUNCTIONS, "method_definition"):
        reader.serve(node, framework, method, path, handler, router)
    else:
        chain = reader.chain(handler)
        reader.route(node, framework, method, path, chain, router)


def _mount(reader: ScriptReader, node: Node, framework: str, how: str, router: str, given: list[Node]) -> None:
    prefixes, children = _strings(reader, given[0]), given
    if how == "prefix":
        for prefix in prefixes:
            reader.route(node, framework, PREFIX, prefix, "", router)
        return
    if table := reader.tables.get(reader.chain(given[0]).rpartition(".")[0]):  # `use(each.path, each.router)`
        keys = [reader.chain(each).rpartition(".")[2] for each in given]
        for row in items(table):
            cells = [cell for key in keys if (cell := reader.option(row, key))]
            if len(cells) == len(keys) and reader.string(cells[0]) is not None:
                _mount(reader, node, framework, how, router, cells)
        return
    if how == "register":
        options = (reader.option(each, "routes") or each for each in given)
        prefixes = [prefix for each in options for prefix in _strings(reader, reader.option(each, "prefix"))]
        children = [reader.option(given[0], "plugin") or given[0]]
    for prefix in prefixes or [""]:
        for child in filter(None, map(bare, children)):
            if child.type in FUNCTIONS and how == "register":
                _plugin(reader, node, framework, prefix, child, router)
            elif child.type.endswith(("identifier", "member_expression", "call_expression")):
                callee = child.child_by_field_name("function")
                is_koa = callee and reader.text(callee.child_by_field_name("property")) in ("routes", "middleware")
                own = callee.child_by_field_name("object") if callee and is_koa else child
                reader.route(node, framework, MOUNT, prefix, reader.handle(own or child), router)


def _plugin(reader: ScriptReader, node: Node, framework: str, prefix: str, function: Node, router: str) -> None:
    """Its first parameter is a router under the prefix."""
    first = function.child_by_field_name("parameter") or next(
        iter(items(function.child_by_field_name("parameters"))), None
    )
    if first:
        own = f"{reader.text(first.child_by_field_name('pattern') or first)}~{function.start_byte}"
        reader.bind(own)
        reader.routers[own] = framework
        reader.route(node, framework, MOUNT, prefix, own, router)


def _root(reader: ScriptReader, holder: Node) -> tuple[Node, Node | None]:
    """The router at the start of `router.route("/x").get(…)`, and that path."""
    path = None
    for _ in range(LONGEST_BUILDER):
        if not (callee := holder.child_by_field_name("function")):
            break
        name, inner = reader.text(callee.child_by_field_name("property")), callee.child_by_field_name("object")
        if not inner or not (name in _METHODS or name in ("route", "use", "register")):
            break
        path, holder = path or (next(iter(arguments(holder)), None) if name == "route" else None), inner
    return holder, path


def _origin(reader: ScriptReader, node: Node) -> tuple[str, str]:
    """The module that a value comes from, if the file shows it, and the value's chain."""
    chain = reader.chain(node)
    for _ in range(4):
        head, dot, rest = chain.partition(".")
        if head in reader.modules or head.startswith("~"):
            return reader.modules.get(head, head[1:].replace("·", ".")), chain
        if not reader.origins.get(head):
            break
        chain = reader.origins[head] + dot + rest
    return "", chain


def _framework(reader: ScriptReader, node: Node) -> str:
    module, chain = _origin(reader, node)
    if module in _PACKAGES and chain.endswith(CALL) and not _NOT_ROUTERS.search(chain):
        return _PACKAGES[module]
    local = reader.local(reader.text(node), node.start_byte) if node.type == "identifier" else None
    return reader.routers.get(f"{reader.text(node)}~{local.start}", "") if local else ""


def _presumed(reader: ScriptReader, holder: Node, node: Node, is_sure: bool) -> str:
    """For a router that is handed in: by its name, and by a call whose result is not used."""
    name, (module, _) = reader.text(holder)[-60:], _origin(reader, holder)
    if module and not module.startswith((".", "@/", "~/", "#")):
        return ""
    if not (_SURELY.search(name) or (is_sure and _MAYBE.search(name))) or not (parent := node.parent):
        return ""
    goes_on = reader.text(parent.child_by_field_name("property")) in (*_METHODS, "use", "register", "route")
    if not (goes_on or parent.type == "expression_statement" or (is_sure and parent.type != "member_expression")):
        return ""
    if own := next((_PACKAGES[each] for each in reader.modules.values() if each in _PACKAGES), ""):
        return own
    text = _start(reader, node)
    return "fastify" if re.search(r"fastify|\breply\b|\.register\(", text) else "koa" if "ctx" in text else "express"


def _start(reader: ScriptReader, node: Node) -> str:
    return reader.source[node.start_byte : min(node.end_byte, node.start_byte + 200)].decode(errors="ignore")


def _strings(reader: ScriptReader, node: Node | None) -> list[str]:
    listed = items(node) if node and node.type == "array" else [node] if node else []
    found = (reader.text(each) if each.type == "regex" else reader.string(each) for each in listed)
    return [each for each in found if each is not None]
