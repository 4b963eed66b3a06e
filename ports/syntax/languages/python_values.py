"""Python's expressions and annotations, as chains."""

import re

from tree_sitter import Node

from ....domain.code import CALL, EACH, FOREIGN, ITEM, LIST, MAP, OPAQUE, OWN_TYPE, SELF, SUPER
from ..reader import Link, Reader, fixed, wrapped

_LITERALS = """string concatenated_string integer float list dictionary set tuple true false list_comprehension
dictionary_comprehension set_comprehension generator_expression comparison_operator not_operator"""
_GIVE_THEIR_FIRST = frozenset({"cast", "get_object_or_404", "ForeignKey", "OneToOneField"})  # as an instance
_KEEP_THEIR_ITEMS = frozenset({"sorted", "reversed", "list", "tuple", "set", "iter"})

_WORDS = re.compile(r"[\w.]+|[\[\],|]")
_LISTS = "list set frozenset sequence iterable iterator collection deque generator asynciterator queryset"
_MAPS = "dict mapping mutablemapping defaultdict ordereddict"
_SHAPES = {**dict.fromkeys(_LISTS.split(), LIST), **dict.fromkeys(_MAPS.split(), MAP)}
_TRANSPARENT = frozenset({"Optional", "Annotated", "Final", "ClassVar", "Required", "NotRequired", "Mapped"})
_PLAIN = {
    **dict.fromkeys(("str", "int", "float", "bool", "bytes", "list", "dict", "set", "tuple"), FOREIGN),
    **dict.fromkeys(("Any", "object", "Final", "TypeAlias", "T"), OPAQUE),
    "Self": SELF,
    "None": "",
}
_LONGEST_ANNOTATION = 300


def annotated(reader: Reader, annotation: Node) -> str:
    """It is read from its text, so that one in quotes reads as any other does."""
    text = reader.text(annotation)
    if text.isidentifier():
        return _PLAIN.get(text, f"{text}.{CALL}") or FOREIGN
    return (_union(_WORDS.findall(text)[::-1]) or FOREIGN) if len(text) < _LONGEST_ANNOTATION else OPAQUE


def _union(words: list[str]) -> str:
    """The words are taken from the end of the list. Empty for `None`."""
    options = [_single(words)]
    while words and words[-1] == "|":
        words.pop()
        options.append(_single(words))
    return _either(options)


def _either(options: list[str]) -> str:
    kinds = set(options) - {""}
    return OPAQUE if len(kinds) > 1 else next(iter(kinds), "")


def _single(words: list[str]) -> str:
    name = words.pop() if words and words[-1] not in "[],|" else OPAQUE
    last, inner = name.rpartition(".")[2], list[str]()
    if words and words[-1] == "[":
        while words and words.pop() != "]":
            inner.append(_union(words))
    if not inner or name == OPAQUE:
        return _PLAIN.get(last, f"{name}.{CALL}") if last.isidentifier() else OPAQUE
    if last in _TRANSPARENT:
        return inner[0]
    if last == "Union":
        return _either(inner)
    if last in ("type", "Type"):
        return inner[0].removesuffix(f".{CALL}")
    if shape := _SHAPES.get(last.lower()):
        return f"{inner[-1 if shape == MAP else 0] or FOREIGN}.{shape}"
    return _PLAIN.get(last) or f"{name}.{CALL}"


def alternatives(reader: Reader, node: Node | None) -> list[str]:
    """The chains of what an expression may give, but for `None`."""
    found: list[str] = []
    waiting = [node]
    while waiting:
        node = waiting.pop()
        kind = node.type if node else ""
        if node and kind in ("conditional_expression", "boolean_operator"):
            waiting += (node.named_child(0), node.named_child(node.named_child_count - 1))
        elif node and kind == "assignment":
            waiting.append(node.child_by_field_name("right"))
        elif kind != "none":
            found.append(reader.chain(node))
    return found


def _name(reader: Reader, node: Node) -> tuple[None, str]:
    name = reader.text(node)
    return None, reader.aliases.get(name, name)


def _attribute(reader: Reader, node: Node) -> tuple[Node | None, str]:
    holder, name = node.child_by_field_name("object"), reader.text(node.child_by_field_name("attribute"))
    if name == "__class__" and reader.aliases.get(reader.text(holder)) == SELF:
        return None, OWN_TYPE
    return holder, name or OPAQUE


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    callee = node.child_by_field_name("function")
    word = callee and (callee.child_by_field_name("attribute") or callee)
    name = reader.text(word) if word and word.type == "identifier" else ""
    if name == "super" and word is callee:
        return None, SUPER
    if name in _GIVE_THEIR_FIRST or (word is callee and (name == "type" or name in _KEEP_THEIR_ITEMS)):
        arguments = node.child_by_field_name("arguments")
        if first := arguments and arguments.type == "argument_list" and next(iter(arguments.named_children), None):
            if name == "type":
                return None, OWN_TYPE if reader.aliases.get(reader.text(first)) == SELF else OPAQUE
            if name in _KEEP_THEIR_ITEMS:
                return first, f"{EACH}.{LIST}"
            if word is callee or name != "cast" or reader.text(callee) in ("t.cast", "typing.cast"):
                return None, annotated(reader, first)
    return callee, CALL


def _subscript(_: Reader, node: Node) -> tuple[Node | None, str]:
    index = node.child_by_field_name("subscript")
    return node.child_by_field_name("value"), "" if index and index.type == "slice" else ITEM


def _operation(_: Reader, node: Node) -> tuple[None, str]:
    left = node.child_by_field_name("left")
    return None, FOREIGN if left and left.type in ("string", "list") else OPAQUE


LINKS: dict[str, Link] = {
    "identifier": _name,
    "attribute": _attribute,
    "call": _result,
    "subscript": _subscript,
    "binary_operator": _operation,
    **dict.fromkeys(("parenthesized_expression", "await", "list_splat"), wrapped),
    **dict.fromkeys(_LITERALS.split(), fixed(FOREIGN)),
}
