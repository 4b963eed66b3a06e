"""Expressions, types and patterns as chains."""

import re
from collections.abc import Iterator
from typing import Any

from tree_sitter import Node

from ....domain.code import CALL, EXPORTED, FILE, FOREIGN, ITEM, KEY, LIST, MAP, OPAQUE, RETURNED, SUPER, Binding, Facts
from ..blocks import DEEPEST_TYPE, LONGEST_STRING, BlockReader, instance, local_name, through
from ..declarations import items
from ..reader import Syntax, fixed, named

FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
DEFAULT = "default"
_WRAPPERS = ("parenthesized_expression", "await_expression", "non_null_expression", "satisfies_expression")
_LITERALS = ("string", "template_string", "number", "regex", "true", "false", "null", "undefined")
_SAME = frozenset(
    {"Promise", "PromiseLike", "Awaited", "Readonly", "Partial", "Required", "NonNullable", "Omit", "Pick"}
)
_COLLECTIONS = frozenset({"Array", "ReadonlyArray", "Set", "ReadonlySet", "Iterable", "AsyncIterable"})
_MAPS = frozenset({"Map", "ReadonlyMap", "WeakMap", "Record"})
_EXPORTS = ("exports", "module.exports")


class ScriptReader(BlockReader):
    def __init__(self, syntax: Syntax, source: bytes) -> None:
        super().__init__(syntax, source)
        self.origins: dict[str, str] = {}  # the value of each of the file's own variables
        self.modules: dict[str, str] = {}  # where each imported name is from
        self.holders: dict[int, str] = {}  # by an object's node: the chain that leads to it
        self.owners: dict[int, str] = {}  # by an object's node: the function whose prototype it is
        self.claimed: set[int] = set()  # functions and classes that are defined already, by their name's node
        self.exported: dict[str, None] = {}
        self.inferred: set[int] = set()  # where each function starts that gives what it returns
        self.untyped: dict[str, int] = {}  # the definition of each of the file's variables that declares no type
        self.tables: dict[str, Node] = {}  # arrays that are written in place, by their variables
        self.is_component = False

    def function(self, node: Node) -> tuple[int, int]:
        """Where the innermost one around the node starts and ends, or else the file."""
        return (local.start, local.end) if (local := self.local(RETURNED, node.start_byte)) else (0, len(self.source))

    def facts(self, error_line: int) -> Facts:
        if self.exported:
            self.bindings[Binding(EXPORTED, ".".join((*self.exported, OPAQUE)), FILE)] = None
        return super().facts(error_line)

    @property
    def scope_end(self) -> int:
        return self._open[-1]

    def member(self, name: str, chain: str) -> None:
        """Of the object that is the current scope. The mark keeps it from hiding the name that it is given."""
        self.bind(f"{KEY}{name}", chain)

    def string(self, node: Node | None, depth: int = 0) -> str | None:
        """A literal, or what is plainly made of literals. What is not known of a template stays as written."""
        if node is None or depth > DEEPEST_TYPE:
            return None
        if node.type == "string":
            return self.text(node)[1:-1]
        if node.type == "template_string":
            written = self.text(node)[1:-1][:LONGEST_STRING]
            return re.sub(r"\$\{(\w+)\}", lambda found: self.strings.get(found[1], found[0]), written)[:LONGEST_STRING]
        if node.type == "binary_expression":
            left, right = (self.string(node.child_by_field_name(side), depth + 1) for side in ("left", "right"))
            return None if left is None or right is None else (left + right)[:LONGEST_STRING]
        return self.strings.get(self.text(node)) if node.type == "identifier" else None

    def required(self, node: Node | None) -> str | None:
        """The module of `require("x")` or `import("x")`."""
        callee = node.child_by_field_name("function") if node and node.type == "call_expression" else None
        if node and callee and callee.type != "member_expression" and self.text(callee) in ("require", "import"):
            return self.string(next(iter(arguments(node)), None))
        return None

    def option(self, options: Node | None, name: str) -> Node | None:
        """The value of a key of an object that is written in place."""
        for each in items(options) if options and options.type == "object" else ():
            if (
                self.text(each.child_by_field_name("key") or each.child_by_field_name("name") or each).strip("'\"")
                == name
            ):
                return each.child_by_field_name("value") or each
        return None


def arguments(call: Node) -> list[Node]:
    listed = call.child_by_field_name("arguments")
    return items(listed) if listed and listed.type == "arguments" else []


def bare(node: Node | None) -> Node | None:
    """Without parentheses, `await` and casts."""
    while node and (node.type in _WRAPPERS or node.type == "as_expression"):
        node = next(iter(items(node)), None)
    return node


def alias_of(module: str) -> str:
    """The name of a module that is required in the middle of an expression."""
    return "~" + module.replace(".", "·")


def typed(reader: ScriptReader, node: Node | None, depth: int = 0) -> str:
    """The chain of a value of this type."""
    if node is None or depth > DEEPEST_TYPE:
        return OPAQUE
    kind, inner = node.type, items(node)
    if kind in ("type_identifier", "nested_type_identifier"):
        return instance(reader.chain(node))
    if kind in ("type_annotation", "parenthesized_type", "readonly_type") and inner:
        return typed(reader, inner[0], depth + 1)
    if kind == "predefined_type":
        return OPAQUE if reader.text(node) in ("any", "unknown", "object") else FOREIGN
    if kind == "array_type":
        return f"{typed(reader, inner[0], depth + 1)}.{LIST}"
    if kind == "union_type":
        kinds = {typed(reader, each, depth + 1) for each in inner if each.type != "literal_type"}
        return kinds.pop() if len(kinds) == 1 else OPAQUE
    if kind == "generic_type":
        name, given = reader.text(inner[0]), items(inner[-1])
        if name in _SAME and given:
            return typed(reader, given[0], depth + 1)
        if (name in _COLLECTIONS or name in _MAPS) and given:
            return f"{typed(reader, given[-1], depth + 1)}.{MAP if name in _MAPS else LIST}"
        if name in ("ReturnType", "InstanceType") and given and given[0].type == "type_query":
            return instance(typed(reader, given[0], depth + 1))
        return instance(reader.chain(inner[0]))
    if kind == "this_type":
        return _this(reader, node)[1]
    return reader.chain(inner[0]) if kind == "type_query" and inner else OPAQUE


def names_in(reader: ScriptReader, pattern: Node | None, value: str) -> Iterator[tuple[str, str]]:
    """The variables of a pattern, each with its part of the value."""
    left = [(pattern, value)]
    while left:
        node, value = left.pop()
        kind = node.type if node else ""
        if node is None:
            continue
        if kind == "identifier":
            yield reader.text(node), value
        elif kind == "shorthand_property_identifier_pattern":
            yield reader.text(node), f"{value or OPAQUE}.{reader.text(node)}"
        elif kind == "pair_pattern":
            key = reader.text(node.child_by_field_name("key"))
            left.append(
                (node.child_by_field_name("value"), f"{value or OPAQUE}.{key}" if key.isidentifier() else OPAQUE)
            )
        elif kind in ("assignment_pattern", "object_assignment_pattern"):
            left.append((node.child_by_field_name("left"), value))
        elif kind in ("object_pattern", "array_pattern", "rest_pattern"):
            left += [(each, value if kind == "object_pattern" else OPAQUE) for each in reversed(items(node))]


def _this(reader: ScriptReader, node: Node) -> tuple[None, str]:
    local = reader.local("this", node.start_byte)
    return None, local.value if local else OPAQUE


def _member(reader: ScriptReader, node: Node) -> tuple[Node | None, str]:
    holder, name = node.child_by_field_name("object"), reader.text(node.child_by_field_name("property"))
    if holder and holder.end_byte - holder.start_byte < 15 and reader.text(holder) in _EXPORTS:
        return None, name
    return holder, "" if name == "prototype" else name


def _result(reader: ScriptReader, node: Node) -> tuple[Node | None, str]:
    if (module := reader.required(node)) is not None:
        return None, alias_of(module)
    callee = node.child_by_field_name("function")
    if callee and callee.type == "member_expression" and reader.text(callee.child_by_field_name("property")) == "bind":
        return callee.child_by_field_name("object"), ""
    return callee, CALL


def _made(reader: ScriptReader, node: Node) -> tuple[Node | None, str]:
    kind, given = node.child_by_field_name("constructor"), items(node.child_by_field_name("type_arguments"))
    if kind and kind.type == "identifier" and ((name := reader.text(kind)) in _MAPS or name in _COLLECTIONS):
        return None, f"{typed(reader, given[-1] if given else None)}.{MAP if name in _MAPS else LIST}"
    return kind, CALL


def _cast(reader: ScriptReader, node: Node) -> tuple[Node | None, str]:
    value, *kind = items(node)
    return (None, typed(reader, kind[0])) if kind else (value, "")


def _either(reader: ScriptReader, node: Node) -> tuple[Node | None, str]:
    """`given ?? new Default()` is of the default's kind."""
    right = node.child_by_field_name("right")
    if reader.text(node.child_by_field_name("operator")) not in ("??", "||") or not right:
        return None, OPAQUE
    return right if right.type == "new_expression" else node.child_by_field_name("left"), ""


LINKS: dict[str, Any] = {
    **dict.fromkeys(("identifier", "type_identifier", "shorthand_property_identifier"), local_name),
    **dict.fromkeys(("member_expression", "nested_identifier"), _member),
    **dict.fromkeys(_WRAPPERS, through()),
    **dict.fromkeys(_LITERALS, fixed(FOREIGN)),
    "nested_type_identifier": named,
    "generic_type": through("name"),
    "this": _this,
    "super": fixed(SUPER),
    "array": fixed(f"{OPAQUE}.{LIST}"),
    "call_expression": _result,
    "new_expression": _made,
    "as_expression": _cast,
    "binary_expression": _either,
    "assignment_expression": through("right"),
    "subscript_expression": through("object", ITEM),
}
