"""Declarators and types in C and C++, as chains."""

import re

from tree_sitter import Node

from ...domain.code import CALL, LIST, OPAQUE, TYPE, last_step
from . import declarations as d
from .declarations import field, items
from .reader import Reader

_INDIRECT = ("pointer_declarator", "array_declarator", "abstract_pointer_declarator", "abstract_array_declarator")
_AROUND_A_NAME = frozenset(
    f"{each}_declarator"
    for each in ("pointer", "reference", "array", "init", "function", "parenthesized", "attributed", "variadic")
)
_BUILT_IN = ("primitive_type", "sized_type_specifier")
_SEQUENCE = re.compile(r"(?:std::)?(?:vector|deque|list|set|unordered_set|span)<")
_LITERALS = {"string_literal": "char*", "char_literal": "char", "true": "bool", "false": "bool"}


def unwrap(declarator: Node | None) -> tuple[Node | None, Node | None]:
    """The name, and its parameters if it is a function's. A pointer to a function is a variable."""
    listed = None
    while declarator and declarator.type in _AROUND_A_NAME:
        if declarator.type == "function_declarator":
            listed = field(declarator, "parameters")
        elif declarator.type in ("pointer_declarator", "reference_declarator", "array_declarator"):
            listed = None
        declarator = field(declarator, "declarator") or (items(declarator) or [None])[-1]
    if declarator and declarator.type == "operator_cast":
        listed = field(field(declarator, "declarator"), "parameters")
    return declarator, listed


def split(reader: Reader, name: Node | None) -> tuple[str, str]:
    """`a::B<T>::f` is `f`, of `a.B`."""
    scopes: list[str] = []
    while name and name.type == "qualified_identifier":
        scopes.append(d.type_name(reader, field(name, "scope")))
        name = field(name, "name")
    if name and name.type.startswith("template_"):
        name = field(name, "name")
    text = reader.text(name)[:200]
    text = text.partition("(")[0] if name and name.type == "operator_cast" else text
    return ".".join(filter(None, scopes)), " ".join(text.replace(".", " ").split())


def type_name(reader: Reader, written: Node | None) -> str:
    """Empty for a template's parameter, whatever else has its name."""
    if written and field(written, "body"):
        written = field(written, "name")
    name = d.type_name(reader, written)
    return "" if name.partition(".")[0] in reader.aliases or name == "auto" else name


def instance(reader: Reader, written: Node | None, declarator: Node | None = None) -> str:
    """A pointer to a class stands for the class. One to a built-in type is another type."""
    if written and written.type == "type_descriptor":
        written, declarator = field(written, "type"), field(written, "declarator")
    if written is None:
        return OPAQUE
    if written.type in _BUILT_IN:
        return f"{TYPE}.{'_'.join(reader.text(written).split())}{'*' * _indirections(declarator)}.{CALL}"
    if _SEQUENCE.match(reader.text(written)):
        held = items(field(written, "arguments") or field(field(written, "name"), "arguments"))
        name = type_name(reader, held[0]) if held else ""
        return f"{TYPE}.{name}.{CALL}.{LIST}" if name else f"{TYPE}.std.{CALL}"
    if not (name := type_name(reader, written)):
        return OPAQUE
    return f"{TYPE}.{name}.{CALL}" + f".{LIST}" * bool(declarator and declarator.type == "array_declarator")


def _indirections(declarator: Node | None) -> int:
    count = 0
    while declarator:
        count, declarator = count + (declarator.type in _INDIRECT), field(declarator, "declarator")
    return count


def taken(reader: Reader, parameter: Node) -> str:
    """A parameter's type, spelled alike in a prototype and in its body. `^` is a pointer to a class."""
    written, declarator = field(parameter, "type"), field(parameter, "declarator")
    if written and written.type in _BUILT_IN:
        return instance(reader, written, declarator).split(".")[1]
    is_moved = reader.text(declarator).startswith("&&")
    return (last_step(type_name(reader, written)) or OPAQUE) + "^" * _indirections(declarator) + "&&" * is_moved


def argument(reader: Reader, node: Node) -> str:
    """Its chain, as far as that tells its type."""
    if node.type == "parameter_declaration":  # the grammar takes `T a(b);` for a prototype
        return text if (text := reader.text(node)).isidentifier() else OPAQUE
    name = "int" if node.type == "number_literal" and reader.text(node).isdecimal() else _LITERALS.get(node.type)
    return f"{TYPE}.{name}.{CALL}" if name else OPAQUE if node.type == "pointer_expression" else reader.chain(node)
