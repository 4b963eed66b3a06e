"""What the readers of statically typed languages share: types as chains, parameters, and declarations."""

import re
from collections.abc import Collection
from typing import Any

from tree_sitter import Node

from ...domain.code import MANY, TYPE
from .reader import Reader

# To use one of these is to use what it holds.
_WRAPPER = re.compile(r"(?:\w+(?:::|\.))*(?:Task|ValueTask|unique_ptr|shared_ptr|scoped_refptr)\s*(?:<|\(Of )(.*)[>)]$")
_NOISE = re.compile(r"\b(?:const|volatile|struct|class|union|enum|typename|some|any|inout|ref|scoped) |@\w+|[?!*&`]")
_GENERICS = re.compile(r"<[^<>]*>|\(Of [^()]*\)")
_DOTTED = re.compile(r"[\w$]+(?:\.[\w$]+)*")
_LONGEST_TYPE = 400
_ANNOTATIONS = frozenset({"annotation", "marker_annotation", "attribute", "attribute_list", "attribute_block"})


def child(node: Node | None, *types: str) -> Node | None:
    return next((each for each in node.children if each.type in types), None) if node else None


def children(node: Node | None, *types: str) -> list[Node]:
    return [each for each in node.children if each.type in types] if node else []


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def items(node: Node | None) -> list[Node]:
    """Of a list, without the comments among them."""
    return [each for each in node.named_children if not each.is_extra] if node else []


def after(node: Node, token: str) -> Node | None:
    found = child(node, token)
    return found.next_named_sibling if found else None


def type_name(reader: Reader, node: Node | None) -> str:
    """Dotted, and without its type arguments. Empty for an array, a tuple or a function."""
    text = reader.text(node)[:_LONGEST_TYPE]
    if text.isidentifier():
        return text
    if wrapped := _WRAPPER.match(text):
        text = wrapped[1]
    while (shorter := _GENERICS.sub("", text)) != text:
        text = shorter
    text = _NOISE.sub("", text).strip().removeprefix("global::").replace("::", ".").lstrip(".")
    return text if _DOTTED.fullmatch(text) else ""


def last(_: Reader, node: Node) -> tuple[Node | None, str]:
    return (items(node) or [None])[-1], ""


def arity(count: int, optional: int = 0, is_open: bool = False) -> tuple[int, int]:
    """`count` includes a last parameter that takes any number of arguments."""
    return max(0, count - optional - is_open), MANY if is_open else count


def modifiers(reader: Reader, node: Node) -> set[str]:
    own = node.children[: next((at for at, each in enumerate(node.children) if each.type.endswith("identifier")), 9)]
    listed = (inner for each in own for inner in (each.children if each.type == "modifiers" else (each,)))
    return {reader.text(each).lower() for each in listed if each.end_byte - each.start_byte < 16}


def annotations(node: Node) -> list[Node]:
    return [each for each in (*node.children, *items(child(node, "modifiers"))) if each.type in _ANNOTATIONS]


def declare(reader: Reader, node: Node, name: str, kind: str, body: Node | None, **more: Any) -> None:
    """Its signature leaves out the annotations before it."""
    if not name:  # the parser made it up, to get past an error
        return
    start, end = node.start_byte, body.start_byte if body else node.end_byte
    for each in sorted(annotations(node), key=lambda each: each.start_byte):
        start = start if reader.source[start : each.start_byte].strip() else each.end_byte
    head = reader.source[start : min(end, start + 1600)].decode(errors="replace")
    more.setdefault("signature", head.rstrip().removesuffix("=>").rstrip("= \n"))
    if "is_private" not in more:
        more["is_private"] = not modifiers(reader, node).isdisjoint(("private", "fileprivate"))
    reader.define(node, name, kind, body, **more)


def declare_among(reader: Reader, whole: Node, own: Node, name: str, kind: str, **more: Any) -> None:
    """One of the names in a declaration such as `int a = 1, b;`. `own` is its part, which must be the node at hand."""
    more.setdefault("is_private", "private" in modifiers(reader, whole))
    start = max((each.end_byte for each in annotations(whole) if each.end_byte < own.start_byte), default=0)
    text = reader.source[max(start, whole.start_byte) : own.end_byte][:200].decode(errors="replace")
    declare(reader, own, name, kind, None, outer=whole, signature=text.strip().partition("\n")[0], **more)


def function_kind(reader: Reader) -> str:
    return "method" if reader.is_in_a_type else "function"


def construct(reader: Reader, node: Node, name: str, arguments: int) -> None:
    if name:
        reader.call(node, f"{TYPE}.{name}", arguments)


def operand(node: Node | None, operators: Collection[str]) -> Node | None:
    """Some grammars read `a + b.f()` as `(a + b).f()`. What is called there is in the last operand."""
    while node is not None and node.type in operators and node.named_child_count:
        node = node.named_children[-1]
    return node
