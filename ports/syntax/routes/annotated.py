"""Controllers whose classes and methods are marked with their routes."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from ....domain.code import FILE, HERE, MOUNT, ROOT
from ..reader import Reader

_LONGEST, _MOST_HOPS = 2000, 4
_MARK = re.compile(r"@?(?:[\w.]+\.)?(\w+)\s*(?:\((.*)\))?", re.S)
_TOKEN = re.compile(r'@?"(?:\\.|[^"\\])*"|\w+\s*(?::=|=|:)|[\w.]+|[,{}\[\]()]')
_INSERTED = re.compile(r"\$\{(\w+)\}|\$(\w+)")


class Mark(NamedTuple):
    """An annotation or an attribute. Arguments without a name are under the empty one."""

    name: str
    arguments: dict[str, list[str]]

    def said(self, *names: str) -> list[str]:
        return [each for name in names for each in self.arguments.get(name, ())]


def marks(reader: Reader, nodes: Iterable[Node], wanted: re.Pattern[str]) -> Iterator[Mark]:
    for node in nodes:
        found = _MARK.fullmatch(reader.text(node)[:_LONGEST])
        if found and wanted.fullmatch(name := found[1].removesuffix("Attribute")):
            yield Mark(name, _arguments(reader, found[2] or ""))


def _arguments(reader: Reader, text: str) -> dict[str, list[str]]:
    """An array gives several values, and a sum of texts one."""
    found: dict[str, list[str]] = {}
    name, depth, is_new = "", 0, True
    for token in _TOKEN.findall(text):
        depth += (token in "{[(") - (token in "}])")
        if token == ",":
            name, is_new = name if depth else "", True
        elif token[-1] in "=:":
            name = token.rstrip(":= \n").lower()
        elif token not in "{[()]}" and token != "arrayOf":
            values = found.setdefault(name, [])
            values.append(("" if is_new or not values else values.pop()) + _piece(reader, token, 0))
            is_new = False
    return found


def spelled(reader: Reader, expression: str, hops: int = 0) -> str:
    """A sum of literals and constants. One that this file does not define is shown by its name."""
    return "".join(_piece(reader, each, hops) for each in _TOKEN.findall(expression) if each not in ",{}[]()")


def _piece(reader: Reader, token: str, hops: int) -> str:
    if token.endswith('"'):
        text = token[2:-1] if token[0] == "@" else re.sub(r"\\(.)", r"\1", token[1:-1])
        return _INSERTED.sub(lambda found: _constant(reader, found[1] or found[2], hops) or found[0], text)
    return _constant(reader, token, hops) or f"${{{token}}}"


def _constant(reader: Reader, dotted: str, hops: int) -> str:
    holder, _, name = dotted.rpartition(".")
    if hops > _MOST_HOPS or (holder and all(each.name != holder for each in reader.definitions)):
        return ""
    pattern = rb"\b(?:val|[sS]tring|Const) %s\b[\w :]*= *([^;\n]{1,200})" % re.escape(name.encode())
    values = set(re.findall(pattern, reader.source))
    text = values.pop().decode(errors="replace") if len(values) == 1 else ""
    return spelled(reader, text, hops + 1)[:_LONGEST] if '"' in text and "(" not in text else ""


def controller(reader: Reader, node: Node, framework: str, prefixes: list[str]) -> None:
    """For the class that was just defined. With no prefix of its own, it has that of its base."""
    for prefix in prefixes:
        reader.route(node, framework, MOUNT, prefix, HERE, ROOT)
    if not prefixes and reader.scope != FILE:
        own = reader.definitions[reader.scope]
        for base in own.bases if own.name.endswith(("Controller", "ControllerBase", "Resource")) else ():
            reader.route(node, framework, MOUNT, "", HERE, base)
