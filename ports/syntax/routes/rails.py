"""The routes of Rails. They nest in blocks, so they are walked from the top."""

import re
from typing import NamedTuple

from tree_sitter import Node

from ....domain.code import ANY, CALL
from ..reader import Reader
from ..ruby_calls import Arguments, words_of
from .resources import camel, path_of, plural, singular

_VERBS = ("get", "post", "put", "patch", "delete", "options", "head")
_RAILS = re.compile(rb"""routes\.draw\b|^ *resources :\w|^ *(?:get|post) .{,200}(?:to:|=>) ["'][\w/]+#\w""", re.M)
# Each action's method, whether it is of one member, and what follows in its path.
_ACTIONS = (
    ("index", "GET", False, ""),
    ("create", "POST", False, ""),
    ("new", "GET", False, "new"),
    ("show", "GET", True, ""),
    ("edit", "GET", True, "edit"),
    ("update", "PATCH", True, ""),
    ("update", "PUT", True, ""),
    ("destroy", "DELETE", True, ""),
)
_DEEPEST = 60
_MOST_ROUTES = 20_000  # and calls around them


class _Place(NamedTuple):
    path: str = ""
    module: str = ""
    controller: str = ""
    collection: str = ""  # the paths of the resource around it
    member: str = ""
    shallow_path: str = ""  # the path without the resources around it
    is_shallow: bool = False


def finish(reader: Reader, root: Node) -> None:
    if _RAILS.search(reader.source):
        _Rails(reader).walk(root, _Place(), 0)


def _calls(node: Node) -> list[Node]:
    """The outermost ones under it, in the order of the text."""
    found: list[Node] = []
    waiting = node.named_children[::-1]
    while waiting:
        if (each := waiting.pop()).type == "call":
            found.append(each)
        elif each.type not in ("method", "singleton_method"):
            waiting += each.named_children[::-1]
    return found


def _verb(reader: Reader, call: Node) -> str:
    return "" if call.child_by_field_name("receiver") else reader.text(call.child_by_field_name("method"))


class _Rails:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._concerns, self._left = reader, dict[str, Node](), _MOST_ROUTES

    def walk(self, node: Node | None, place: _Place, depth: int) -> None:
        for call in _calls(node) if node and depth < _DEEPEST and self._left > 0 else ():
            self._left -= 1
            verb, block = _verb(self._reader, call), call.child_by_field_name("block")
            given = Arguments(self._reader, call)
            if verb in (*_VERBS, "match", "root"):
                self._plain(call, verb, given, place)
            elif verb == "mount":
                pair = next(iter(given.pairs), None)
                at = given.word("at") or "".join(words_of(self._reader, pair and pair.child_by_field_name("value")))
                app = given.placed[0] if given.placed else pair and pair.child_by_field_name("key")
                self._reader.route(call, "rails", ANY, path_of(place.path, at), self._reader.chain(app))
            elif verb == "concern" and block:
                self._concerns[given.first] = block
            elif verb in ("resources", "resource"):
                for name in given.words:
                    inner = self._resource(call, name, verb == "resources", given, place)
                    for each in (block, *map(self._concerns.get, given.all("concerns"))):
                        self.walk(each, inner, depth + 1)
            else:
                for each in map(self._concerns.get, given.words) if verb == "concerns" else (block,):
                    self.walk(each, _inside(verb, given, place), depth + 1)

    def _add(self, call: Node, method: str, path: str, place: _Place, target: str) -> None:
        self._left -= 1
        controller, _, action = target.partition("#")
        whole = controller if controller.startswith("/") else f"{place.module}/{controller}"
        handler = f"{camel(whole)}Controller.{CALL}.{action}" if controller and action else ""
        self._reader.route(call, "rails", method, path, handler)

    def _plain(self, call: Node, verb: str, given: Arguments, place: _Place) -> None:
        if verb == "root":
            self._add(call, "GET", path_of(place.path), place, given.word("to") or given.first)
            return
        base = {"member": place.member, "collection": place.collection}.get(given.word("on"), place.path)
        holder, _, last = given.first.strip("/").rpartition("/")
        controller, to = given.word("controller") or place.controller or holder, given.word("to")
        action = given.word("action") or to or ("" if "to" in given.named else last.replace("-", "_"))
        target = to if "#" in to else f"{controller}#{action * action.isidentifier()}"
        for method in (given.all("via") or ["all"]) if verb == "match" else [verb]:
            path = path_of(base, given.word("path") or given.first)
            self._add(call, ANY if method == "all" else method.upper(), path, place, target)

    def _resource(self, call: Node, name: str, is_many: bool, given: Arguments, place: _Place) -> _Place:
        word = given.word("path") if "path" in given.named else name
        key, collection = given.word("param") or "id", path_of(place.path, word)
        is_shallow = place.is_shallow or "shallow" in given.named
        own = path_of(place.shallow_path, word) if is_shallow and is_many else collection
        member, nested = (path_of(own, f":{key}"), path_of(own, f":{singular(name)}_{key}")) if is_many else (own, own)
        controller = given.word("controller") or (name if is_many else plural(name))
        module = f"{place.module}/{given.word('module')}"
        inner = _Place(nested, module, controller, collection, member, place.shallow_path, is_shallow)
        for action, method, is_member, ending in _ACTIONS[not is_many :]:
            if ("only" not in given.named or action in given.all("only")) and action not in given.all("except"):
                path = path_of(member if is_member else collection, ending)
                self._add(call, method, path, inner, f"{controller}#{action}")
        return inner


def _inside(verb: str, given: Arguments, place: _Place) -> _Place:
    if verb in ("member", "collection"):
        return place._replace(path=place.member if verb == "member" else place.collection)
    if verb == "controller":
        return place._replace(controller=given.first)
    if verb not in ("namespace", "scope"):
        return place._replace(is_shallow=place.is_shallow or verb == "shallow")
    word = given.word("path") if "path" in given.named else given.first
    return place._replace(
        path=path_of(place.path, word),
        shallow_path=path_of(place.shallow_path, word),
        module=f"{place.module}/{given.word('module') or given.first * (verb == 'namespace')}",
        controller=given.word("controller") or place.controller,
    )
