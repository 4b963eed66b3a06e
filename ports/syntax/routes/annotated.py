"""Controllers whose classes and methods are marked with their routes."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from ....domain.code import FILE, HERE, MOUNT, ROOT
from ..reader import Reader

_LONGEST, _MOST_HOPS = 2000, 4
_MARK = re.compile(r"@?(?:[\w.]+\.)?(\w+)\s*(?:\((.*)\))?", re.S)
_TOKEN = re.compile(r'@?"(?:\\.|[^"\\])*"|\w+\s*(?::=|=|:)|[\w.]+|[,{}\[\]()]')
_TERM = r'(?:"[^"\n]{0,200}"|[\w.]{1,200})'
_DECLARED = re.compile(
    r"\b(?:[cC]lass|interface|object) (\w+)"
    rf"|\b(?:const val|final String|const string|Const) (\w+)[\w :]{{0,20}}= *({_TERM}(?: *[+&] *{_TERM})*)"
)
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
            values.append(("" if is_new or not values else values.pop()) + spelled(reader, token))
            is_new = False
    return found


def spelled(reader: Reader, expression: str) -> str:
    """A sum of literals and constants. One that this file does not define is shown by its name."""
    return _sum(expression, _constants(reader.source))


def _sum(expression: str, constants: dict[str, str]) -> str:
    pieces: list[str] = []
    for token in _TOKEN.findall(expression):
        if token.endswith('"'):
            text = token[2:-1] if token[0] == "@" else re.sub(r"\\(.)", r"\1", token[1:-1])
            pieces.append(_INSERTED.sub(lambda found: constants.get(found[1] or found[2], found[0]), text))
        elif token not in ",{}[]()":
            pieces.append(constants.get(token, f"${{{token}}}"))
    return "".join(pieces)[:_LONGEST]


@lru_cache(maxsize=1)
def _constants(source: bytes) -> dict[str, str]:
    """Each by its own name, and with that of the type before it. A name that has two values has none."""
    written: dict[str, set[str]] = {}
    holder = ""
    for kind, name, value in _DECLARED.findall(source.decode(errors="replace")):
        holder = kind or holder
        for each in (name, f"{holder}.{name}") if name else ():
            written.setdefault(each, set()).add(value)
    found: dict[str, str] = {}
    for _ in range(_MOST_HOPS):
        found = {name: _sum(min(values), found) for name, values in written.items() if len(values) == 1}
    return found


def controller(reader: Reader, node: Node, framework: str, prefixes: list[str]) -> None:
    """For the class that was just defined. With no prefix of its own, it has that of its base."""
    for prefix in prefixes:
        reader.route(node, framework, MOUNT, prefix, HERE, ROOT)
    if not prefixes and reader.scope != FILE:
        own = reader.definitions[reader.scope]
        for base in own.bases if own.name.endswith(("Controller", "ControllerBase", "Resource")) else ():
            reader.route(node, framework, MOUNT, "", HERE, base)
