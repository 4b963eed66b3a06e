"""Laravel's routes. Each takes its prefix and its controller from the groups around it."""

import re

from tree_sitter import Node

from ....domain.code import ANY, CALL, MOUNT
from ..reader import Reader
from .resources import path_of, singular

_VERBS = {verb: verb.upper() for verb in ("get", "post", "put", "patch", "delete", "options")}
_METHODS = {**_VERBS, "any": ANY, "view": "GET", "redirect": ANY, "permanentRedirect": ANY}
CALLS = frozenset({*_METHODS, "match", "resource", "apiResource", "resources", "apiResources", "group", "withRouting"})

_ACTIONS = (
    ("index", "GET", ""),
    ("create", "GET", "create"),
    ("store", "POST", ""),
    ("show", "GET", "{}"),
    ("edit", "GET", "{}/edit"),
    ("update", "PUT", "{}"),
    ("update", "PATCH", "{}"),
    ("destroy", "DELETE", "{}"),
)
_MOST_LEVELS = 100


def _arguments(call: Node) -> list[Node]:
    listed = call.child_by_field_name("arguments")
    return [each.named_children[-1] for each in listed.named_children if each.named_child_count] if listed else []


def _items(node: Node | None) -> list[list[Node]]:
    """Of an array: each value, with its key before it if it has one."""
    is_array = node and node.type == "array_creation_expression"
    return [each.named_children for each in node.named_children if each.named_child_count] if node and is_array else []


def _text(reader: Reader, node: Node | None) -> str:
    if node is None:
        return ""
    return reader.text(node)[1:-1] if node.type.endswith("string") else f"${{{reader.text(node)[:80].lstrip('$')}}}"


def _texts(reader: Reader, nodes: list[Node]) -> list[str]:
    return [_text(reader, item[-1]) for node in nodes for item in _items(node) or [[node]]]


def _options(reader: Reader, call: Node) -> dict[str, list[Node]] | None:
    """What the calls before and after it in its chain say, and its array of options. None if it is no route's."""
    found: dict[str, list[Node]] = {}
    while (after := call.parent) and after.type == "member_call_expression":
        call = after
    while True:
        name, given = reader.text(call.child_by_field_name("name")), _arguments(call)
        found[name] = given
        for each in given if name in ("group", "resource", "apiResource") else ():
            found.update((_text(reader, item[0]), item[1:]) for item in _items(each) if len(item) == 2)
        holder = call.child_by_field_name("object") or call.child_by_field_name("scope")
        if holder is None or not holder.type.endswith("call_expression"):
            return found if reader.text(holder).rpartition("\\")[2] in ("Route", "$router") else None
        call = holder


def _around(reader: Reader, call: Node) -> tuple[str, Node | None]:
    prefix, controller, above = "", None, call
    for _ in range(_MOST_LEVELS):
        if (above := above.parent) is None:
            break
        group = above.parent if above.type == "arguments" else None
        if group and reader.text(group.child_by_field_name("name")) == "group" and (said := _options(reader, group)):
            prefix = path_of(*_texts(reader, said.get("prefix", [])), prefix)
            controller = controller or next(iter(said.get("controller", ())), None)
    return prefix, controller


def _controller(reader: Reader, node: Node) -> str:
    return _text(reader, node).rpartition("\\")[2] if node.type.endswith("string") else reader.chain(node)


def _handler(reader: Reader, node: Node | None, controller: Node | None) -> str:
    items = _items(node)
    if len(items) == 2 and len(items[0]) == 1:
        return f"{_controller(reader, items[0][0])}.{CALL}.{_text(reader, items[1][-1])}"
    node = next((item[-1] for item in items if _text(reader, item[0]) == "uses"), node)
    if node and node.type.endswith("string"):
        kind, _, action = _controller(reader, node).rpartition("@")
        kind = kind or (_controller(reader, controller) if controller else "")
        return f"{kind}.{CALL}.{action}" if kind else f"{action}.{CALL}.__invoke"
    is_class = node and node.type == "class_constant_access_expression"
    return f"{reader.chain(node)}.{CALL}.__invoke" if is_class else ""


def _mount(reader: Reader, node: Node, prefix: str) -> None:
    if not node.type.endswith("function") and (file := re.search(r"""["']/?([^"']+\.php)["']""", reader.text(node))):
        reader.bring(node, f"./{file[1]}", "", alias := f"routes_at_{node.start_byte}")
        reader.route(node, "laravel", MOUNT, prefix, alias)


def called(reader: Reader, call: Node, name: str) -> None:
    given = _arguments(call)
    if name == "withRouting":
        named = {reader.text(each.parent and each.parent.child_by_field_name("name")): each for each in given}
        if "api" in named:
            _mount(reader, named["api"], _text(reader, named.get("apiPrefix")) or "api")
    if not given or (said := _options(reader, call)) is None:
        return
    prefix, controller = _around(reader, call)
    prefix = path_of(prefix, *_texts(reader, said.get("prefix", [])))
    if name == "group":
        _mount(reader, given[-1], prefix)
    elif name in _METHODS or name == "match":
        methods = [each.upper() for each in _texts(reader, [given.pop(0)])] if name == "match" else [_METHODS[name]]
        handler = _handler(reader, given[1], controller) if given[1:] and name in (*_VERBS, "any", "match") else ""
        for method in methods if given else ():
            reader.route(call, "laravel", method, path_of(prefix, _text(reader, given[0])), handler)
    else:
        left_out = _texts(reader, said.get("except", [])) + ["create", "edit"] * name.startswith("api")
        wanted = set(_texts(reader, said.get("only", [])) or (each[0] for each in _ACTIONS)).difference(left_out)
        for pair in _items(given[0]) or [given]:
            if len(pair) > 1:
                _resource(reader, call, prefix, pair, wanted)


def _resource(reader: Reader, call: Node, prefix: str, pair: list[Node], wanted: set[str]) -> None:
    *parents, own = _text(reader, pair[0]).split(".")
    base = path_of(prefix, *(f"{each}/{_parameter(each)}" for each in parents), own)
    for action, method, ending in _ACTIONS:
        if action in wanted:
            handler = f"{_controller(reader, pair[1])}.{CALL}.{action}"
            reader.route(call, "laravel", method, path_of(base, ending.format(_parameter(own))), handler)


def _parameter(resource: str) -> str:
    return "{" + singular(resource.rpartition("/")[2]).replace("-", "_") + "}"
