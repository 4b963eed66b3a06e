"""ASP.NET's attribute routes and minimal APIs, in C# and VB.NET."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from ....domain.code import ANY, FILE, HERE, MOUNT, OPAQUE, ROOT, last_step
from ..declarations import child, field, items
from ..reader import Reader
from . import annotated

_FRAMEWORK = "aspnet"
_PREFIX, _AREA = re.compile("Route|RoutePrefix"), re.compile("Area")
_ACTION = re.compile("Route|AcceptVerbs|ActionName|Http(?:Get|Post|Put|Patch|Delete|Head|Options)")
_TEMPLATE = ("", "template")
_ENDPOINTS = {f"Map{each}": each.upper() for each in ("Get", "Post", "Put", "Patch", "Delete")} | {"Map": ANY}
_WRAPPERS = ("argument", "expression", "parenthesized_expression")
_CALLS = {"invocation_expression": ("function", "expression"), "invocation": ("target", "object")}
_MOST_STEPS = 50


def controller(reader: Reader, node: Node, attributes: Sequence[Node]) -> None:
    prefixes = [each for mark in annotated.marks(reader, attributes, _PREFIX) for each in mark.said(*_TEMPLATE)]
    area = next((each for mark in annotated.marks(reader, attributes, _AREA) for each in mark.said("")), "[area]")
    annotated.controller(
        reader, node, _FRAMEWORK, [each.lstrip("~").replace("[area]", area) or "/" for each in prefixes]
    )


def action(reader: Reader, node: Node, attributes: Sequence[Node]) -> None:
    """A verb that has no template of its own applies to the method's `Route`s."""
    own: list[tuple[str, str]] = []
    verbs: list[str] = []
    templates: list[str] = []
    name = ""
    for mark in annotated.marks(reader, attributes, _ACTION):
        said = mark.said(*_TEMPLATE)
        if mark.name == "ActionName":
            name = "".join(said)
        elif mark.name == "Route":
            templates += said
        elif mark.name == "AcceptVerbs":
            verbs += map(str.upper, said)
            templates += mark.said("route")
        elif said:
            own.append((mark.name[4:].upper(), said[0]))
        else:
            verbs.append(mark.name[4:].upper())
    shared = [(verb, each) for verb in verbs or [ANY] for each in templates] or [(verb, None) for verb in verbs]
    for verb, template in (*own, *shared) if reader.scope != FILE else ():
        pattern = "" if template is None else template.lstrip("~") or "/"
        pattern = pattern.replace("[action]", name) if name else pattern
        is_absolute = bool(template and template.startswith(("/", "~/")))
        reader.route(node, _FRAMEWORK, verb, pattern, HERE, ROOT if is_absolute else "")


def endpoint(reader: Reader, node: Node, callee: str, given: Sequence[Node]) -> None:
    """Any other `Map…` is taken for a function that adds its routes to the group which it is given."""
    if not (name := last_step(callee)).startswith("Map") or name == "MapGroup":
        return
    router, prefix = _group(reader, _receiver(node))
    if name in _ENDPOINTS and len(given) == 2:
        if name != "Map" or reader.text(given[0]).startswith('"/'):
            _declare(reader, node, [_ENDPOINTS[name]], router, _joined(prefix, _text(reader, given[0])), given[1])
    elif name == "MapMethods" and len(given) == 3:
        methods = [
            (one or other).upper() for one, other in re.findall(r'"(\w+)"|HttpMethods\.(\w+)', reader.text(given[1]))
        ]
        _declare(reader, node, methods or [ANY], router, _joined(prefix, _text(reader, given[0])), given[2])
    else:
        for each in ((router, prefix), *(_group(reader, one) for one in given[:1])):
            if each[1] or _is_a_group(reader, each[0]):
                reader.route(node, _FRAMEWORK, MOUNT, each[1], callee, each[0])


def group(reader: Reader, node: Node, name: str, value: Node | None) -> None:
    """A variable that may hold a group of routes."""
    if value and b"MapGroup" in reader.source[value.start_byte : value.start_byte + 1000]:
        router, prefix = _group(reader, value)
        if prefix:
            reader.route(node, _FRAMEWORK, MOUNT, prefix, name, router)


def _is_a_group(reader: Reader, name: str) -> bool:
    """A variable that was given one, or a parameter that may be."""
    if any(each.method == MOUNT and each.handler == name for each in reader.routes):
        return True
    signature = reader.definitions[reader.scope].signature if reader.scope != FILE else ""
    return bool(name) and bool(
        re.search(rf"Route\w*Builder {re.escape(name)}\b|\b{re.escape(name)} As \w*Route", signature)
    )


def _declare(reader: Reader, node: Node, methods: list[str], router: str, pattern: str, handler: Node) -> None:
    chain = reader.chain(field(_unwrapped(handler), "operand") or handler)
    for method in methods:
        reader.route(node, _FRAMEWORK, method, pattern or "/", chain if chain[-1] not in "?!" else "", router)


def _group(reader: Reader, node: Node | None) -> tuple[str, str]:
    """The variable that a chain of calls starts from, and the prefixes of the groups on the way."""
    prefix = ""
    for _ in range(_MOST_STEPS):
        if (node := _unwrapped(node)) is None or node.type not in _CALLS:
            break
        callee = field(node, _CALLS[node.type][0])
        if reader.text(field(callee, "name") or field(callee, "member")) == "MapGroup":
            given = items(child(node, "argument_list"))
            prefix = _joined(_text(reader, given[0]) if given else "", prefix) or "/"
        node = _receiver(node)
    chain = reader.chain(node)
    return chain if OPAQUE not in chain and chain.isidentifier() else "", prefix


def _receiver(call: Node) -> Node | None:
    callee, holder = _CALLS[call.type]
    return field(field(call, callee), holder)


def _unwrapped(node: Node | None) -> Node | None:
    while node and node.type in _WRAPPERS and node.named_child_count:
        node = node.named_children[-1]
    return node


def _text(reader: Reader, node: Node) -> str:
    return annotated.spelled(reader, reader.text(_unwrapped(node))[:1000])


def _joined(prefix: str, pattern: str) -> str:
    return "/".join(filter(None, (prefix.rstrip("/"), pattern.lstrip("/") if prefix else pattern)))
