"""The routes of Flask, FastAPI and Django."""

import re

from tree_sitter import Node

from ....domain.code import ANY, CALL, FILE, HERE, MOUNT, PREFIX, REMOUNT
from ..reader import Reader

MAKERS = (f"Blueprint.{CALL}", f"APIRouter.{CALL}")
_DJANGO = ("path", "re_path", "url")
_ADDERS = ("add_url_rule", "add_api_route", "add_api_websocket_route", "add_resource")
CALLS = frozenset({*_DJANGO, *_ADDERS, "register_blueprint", "include_router", "mount", "register"})

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "websocket")
_ROUTER = re.compile(r"(?i)app|api|bp|blueprint|route")
_MOST_LEVELS = 40


class _Arguments:
    def __init__(self, reader: Reader, call: Node) -> None:
        listed = call.child_by_field_name("arguments")
        given = [each for each in listed.named_children if each.type != "comment"] if listed else []
        self._placed = [each for each in given if each.type != "keyword_argument"]
        self._named = {
            reader.text(each.child_by_field_name("name")): each.child_by_field_name("value")
            for each in given
            if each.type == "keyword_argument"
        }

    def get(self, place: int | None, *names: str) -> Node | None:
        if place is not None and place < len(self._placed):
            return self._placed[place]
        return next(filter(None, map(self._named.get, names)), None)


def _words(reader: Reader, node: Node | None) -> str:
    """A string's text. What is known only as the program runs stands as `${name}`."""
    if node is None or node.type == "none":
        return ""
    if node.type == "string":
        parts = node.named_children[1:-1]
        return "".join("$" * (each.type == "interpolation") + reader.text(each) for each in parts)
    if node.type in ("concatenated_string", "binary_operator") and node.end_byte - node.start_byte < 400:
        return "".join(_words(reader, each) for each in node.named_children if each.type != "comment")
    text = reader.text(node)[:80]
    constants = (each.signature for each in reader.definitions if each.name == text and each.kind == "constant")
    known = re.search(r"""= ?["']([^"']*)["']$""", next(constants, ""))
    return known[1] if known else f"${{{text}}}"


def _imported(reader: Reader, *packages: str) -> bool:
    return any(each.module.startswith(packages) for each in reader.imports)


def _methods(reader: Reader, arguments: _Arguments, usual: str = "GET") -> list[str]:
    listed = arguments.get(None, "methods")
    named = [_words(reader, each).upper() for each in listed.named_children if each.type == "string"] if listed else []
    return named or [ANY if listed else usual]


def made(reader: Reader, call: Node, variable: str) -> None:
    if call.type == "call" and (prefix := _Arguments(reader, call).get(None, "url_prefix", "prefix")):
        framework = "fastapi" if reader.chain(call).endswith(MAKERS[1]) else "flask"
        reader.route(call, framework, PREFIX, _words(reader, prefix), "", variable)


def decorated(reader: Reader, decorators: list[Node]) -> None:
    for call in decorators:
        router, _, verb = reader.chain(call).removesuffix(f".{CALL}").rpartition(".")
        if call.type != "call" or not router or verb not in (*_VERBS, "route", "api_route"):
            continue
        arguments = _Arguments(reader, call)
        rule = arguments.get(0, "rule", "path")
        pattern, is_named_so = _words(reader, rule), bool(_ROUTER.search(router))
        is_flask, is_fast = _imported(reader, "flask", "quart"), _imported(reader, "fastapi", "starlette")
        is_path = pattern[:1] in ("/", "") or (is_named_so and pattern[0] == "$")
        if rule and is_path and (is_flask or is_fast or is_named_so or verb == "route"):
            is_flask = not is_fast and (is_flask or verb == "route" or "<" in pattern or router.endswith("bp"))
            for method in [verb.upper()] if verb in _VERBS else _methods(reader, arguments):
                reader.route(call, "flask" if is_flask else "fastapi", method, pattern, HERE, router)


def called(reader: Reader, call: Node, chain: str) -> None:
    (router, _, name), arguments = chain.rpartition("."), _Arguments(reader, call)
    if name in _DJANGO:
        if router in ("", "urls", "django.urls") and _imported(reader, "django.urls", "django.conf.urls"):
            _django(reader, call, arguments)
    elif not router:
        return
    elif name in ("register_blueprint", "include_router"):
        prefix, child = arguments.get(None, "url_prefix", "prefix"), arguments.get(0, "blueprint", "router")
        framework, how = ("fastapi", MOUNT) if name == "include_router" else ("flask", REMOUNT if prefix else MOUNT)
        reader.route(call, framework, how, _words(reader, prefix), reader.chain(child), router)
    elif name == "mount" and _imported(reader, "fastapi"):
        child = reader.chain(arguments.get(1, "app"))
        reader.route(call, "fastapi", MOUNT, _words(reader, arguments.get(0, "path")), child, router)
    elif name == "register" and "router" in router.lower() and _imported(reader, "rest_framework"):
        pattern = f"{_words(reader, arguments.get(0, 'prefix'))}/"
        reader.route(call, "django", ANY, pattern, _view(reader, arguments.get(1, "viewset")), router)
    elif name == "add_resource":
        if (pattern := _words(reader, arguments.get(1))).startswith("/"):
            reader.route(call, "flask", ANY, pattern, _view(reader, arguments.get(0)), router)
    elif name in _ADDERS and (rule := arguments.get(0, "rule", "path")):
        is_flask = name == "add_url_rule"
        view = arguments.get(2, "view_func") if is_flask else arguments.get(1, "endpoint")
        usual = "WEBSOCKET" if "websocket" in name else ANY if view and view.type == "call" else "GET"
        for method in _methods(reader, arguments, usual):
            framework = "flask" if is_flask else "fastapi"
            reader.route(call, framework, method, _words(reader, rule), _view(reader, view), router)


def _view(reader: Reader, node: Node | None) -> str:
    """Without the decorators that are called on it."""
    while node and node.type == "call":
        chain = reader.chain(node.child_by_field_name("function"))
        inner = _Arguments(reader, node).get(0)
        if chain.endswith(".as_view") or not inner or inner.type not in ("call", "identifier", "attribute"):
            return chain.removesuffix(".as_view")
        node = inner
    return reader.chain(node) if node and node.type != "lambda" else ""


def _django(reader: Reader, call: Node, arguments: _Arguments) -> None:
    view = arguments.get(1, "view")
    if view is None:
        return
    pattern, variable, above = _django_pattern(reader, call), "", call
    for _ in range(_MOST_LEVELS):
        if (above := above.parent) is None:
            break
        if above.type == "call" and _callee(reader, above) in _DJANGO:
            pattern = _django_pattern(reader, above) + pattern
        elif above.type in ("assignment", "augmented_assignment"):
            variable = reader.text(above.child_by_field_name("left"))
    variable = "" if variable == "urlpatterns" and reader.scope == FILE else variable
    if view.type != "call" or _callee(reader, view) != "include":
        reader.route(call, "django", ANY, pattern, _view(reader, view), variable)
        return
    child = _Arguments(reader, view).get(0, "arg")
    child = child.named_children[0] if child and child.type == "tuple" and child.named_child_count else child
    if child and child.type == "string":
        reader.bring(call, _words(reader, child), "", alias := f"urls_at_{call.start_byte}")
        reader.route(call, "django", MOUNT, pattern, alias, variable)
    elif child and child.type != "list":
        chain = reader.chain(child).removesuffix(".urlpatterns")
        chain = chain.removesuffix(".urls") if "router" in chain.lower() else chain
        reader.route(call, "django", MOUNT, pattern, chain, variable)


def _callee(reader: Reader, call: Node) -> str:
    return reader.chain(call.child_by_field_name("function")).rpartition(".")[2]


def _django_pattern(reader: Reader, call: Node) -> str:
    pattern = _words(reader, _Arguments(reader, call).get(0, "route", "regex"))
    return pattern if _callee(reader, call) == "path" else pattern.removeprefix("^").removesuffix("$")
