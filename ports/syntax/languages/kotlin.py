"""Kotlin. A companion object's members count as those of its class."""

import re
from typing import Any

from tree_sitter import Node

from ....domain.code import EVERYTHING, FILE, SELF, WITHIN, Facts, last_step
from .. import declarations as d
from .. import nominal as n
from ..declarations import child, children, field, items
from ..reader import Reader, Syntax, packed
from ..routes import spring
from ..written_types import instance_of
from .kotlin_values import (
    LINKS,
    WRITTEN_TYPES,
    call_base,
    enter_lambda,
    name_of,
    read_call,
    read_infix,
    read_reference,
    word,
)

_BODIES = ("class_body", "enum_class_body")
# The grammar loses a class whose constructor starts on a line of its own, and takes the body after `by x` for a lambda.
_CONSTRUCTOR = re.compile(
    rb"(\bclass \w+(?:<[^\n(){}]*>)?)"
    rb"((?:\s+@\w+)*[ \t]*\n[ \t]*(?:@\w+ )*(?:(?:private|internal|protected|public) )?constructor)\("
)
_DELEGATION = re.compile(rb"(?:\)|class \w+|object|object \w+) ?:\s[^(){}=]{1,200}?( by [\w.]+)(?= \{)")


def read(source: bytes) -> Facts:
    joined = _CONSTRUCTOR.sub(lambda found: found[1] + b"(" + re.sub(rb"[^\n]", b" ", found[2]), source)
    return _SYNTAX.read(n.blanked(_DELEGATION, joined))


def _dotted(reader: Reader, node: Node) -> str:
    return ".".join(word(reader, each) for each in items(child(node, "identifier")))


def _package(reader: Reader, node: Node) -> None:
    reader.package = _dotted(reader, node)


def _import(reader: Reader, node: Node) -> None:
    module, _, name = (whole := _dotted(reader, node)).rpartition(".")
    if child(node, "wildcard_import"):
        reader.bring(node, whole, EVERYTHING, "")
    else:
        module = module.removesuffix(".Companion")
        reader.bring(node, module, name, name_of(reader, child(node, "import_alias")) or name)


def _parameters(reader: Reader, listed: Node | None) -> dict[str, Any]:
    if listed is None:
        return {}
    own = children(listed, "parameter", "class_parameter")
    optional = sum(len(children(each, "=")) for each in (listed, *own))
    is_open = "vararg " in reader.text(listed)
    takes = () if is_open else tuple(n.declared(reader, child(each, *WRITTEN_TYPES)) for each in own)
    return {"arity": d.arity(len(own), optional, is_open), "takes": takes}


def _bases(reader: Reader, node: Node | None) -> tuple[str, ...]:
    """The class, which alone is constructed, comes before the interfaces."""
    listed = [each.named_children[0] for each in children(node, "delegation_specifier") if each.named_child_count]
    listed.sort(key=lambda each: each.type != "constructor_invocation")
    return n.type_names(reader, (each if each.type == "user_type" else child(each, "user_type") for each in listed))


def _type(reader: Reader, node: Node) -> None:
    kind = "interface" if child(node, "interface") else "enum" if child(node, "enum") else "class"
    more = _parameters(reader, child(node, "primary_constructor"))
    d.declare(reader, node, name_of(reader, node), kind, child(node, *_BODIES), bases=_bases(reader, node), **more)
    spring.controller(reader, node)


def _body(reader: Reader, node: Node) -> None:
    if node.parent and node.parent.type == "object_literal":
        name = " ".join(("object", *map(last_step, (bases := _bases(reader, node.parent))[:1])))
        d.declare(reader, node, name, "class", None, bases=bases, signature=name, is_private=True)
    if WITHIN in reader.aliases:
        n.enter(reader, node, {WITHIN: ""})


def _type_parameter(reader: Reader, node: Node) -> None:
    n.bind_type(reader, child(node, "type_identifier"), child(node, *WRITTEN_TYPES))


def _alias(reader: Reader, node: Node) -> None:
    d.declare(reader, node, name_of(reader, node), "type", None, bases=n.type_names(reader, [d.after(node, "=")]))


def _is_a_member(node: Node) -> bool:
    holder = node.parent
    holder = holder.parent if holder and holder.type == "ERROR" else holder
    return bool(holder and holder.type in _BODIES)


def _function(reader: Reader, node: Node) -> None:
    body, more = child(node, "function_body", "{"), _parameters(reader, child(node, "function_value_parameters"))
    if node.type == "secondary_constructor":
        name = reader.definitions[reader.scope].name if reader.scope != FILE else "constructor"
        d.declare(reader, node, name, "constructor", body, **more)
        return
    gives = n.held(reader, child(node, *WRITTEN_TYPES), d.after(body, "=") if body else None)
    _declare(
        reader, node, name_of(reader, node), "method" if _is_a_member(node) else "function", body, gives=gives, **more
    )
    spring.mappings(reader, node)


def _declare(reader: Reader, node: Node, name: str, kind: str, body: Node | None, **more: Any) -> None:
    """In an extension, `this` is what it extends."""
    receiver = n.declared(reader, written) if (written := field(node, "receiver")) else ""
    d.declare(reader, node, name, kind, body, receiver=receiver, **more)
    if receiver and name:
        reader.bind(SELF, receiver)


def _held(reader: Reader, variable: Node, whole: Node) -> str:
    value = d.after(whole, "=")
    if reader.text(delegated := child(whole, "property_delegate")).startswith("by lazy"):
        block = child(
            child(child(child(delegated, "call_expression"), "call_suffix"), "annotated_lambda"), "lambda_literal"
        )
        value = (items(child(block, "statements")) or [None])[-1]
    return n.held(reader, child(variable, *WRITTEN_TYPES), value)


def _property(reader: Reader, node: Node) -> None:
    if (variable := child(node, "variable_declaration") if node.type == "property_declaration" else node) is None:
        return
    name, value = name_of(reader, variable), _held(reader, variable, node)
    is_top = bool(node.parent and node.parent.type == "source_file")
    if is_top or _is_a_member(node) or (variable is node and child(node, "binding_pattern_kind")):
        kind = "constant" if "const" in d.modifiers(reader, node) else "variable" if is_top else "property"
        body = child(node, "=", "getter", "property_delegate")
        _declare(reader, node, name, kind, body, gives=value)
        while name and (after := node.next_named_sibling) and after.type in ("getter", "setter"):
            reader.stretch(node := after)
    else:
        n.bind(reader, name, value)


def _variable(reader: Reader, node: Node) -> None:
    name, written, holder = name_of(reader, node), child(node, *WRITTEN_TYPES), node.parent
    if holder and holder.type == "for_statement":
        n.bind_each(reader, name, written, node.next_named_sibling)
    elif holder and holder.type == "when_subject":
        n.bind(reader, name, n.held(reader, written, node.next_named_sibling))
    elif not (holder and holder.type in ("property_declaration", "lambda_parameters", "function_type_parameters")):
        is_open = (before := node.prev_named_sibling) and "vararg" in reader.text(before)[-20:].split()
        n.bind(reader, name, instance_of("Array") if is_open else n.declared(reader, written))


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, name_of(reader, node), "constant", child(node, *_BODIES), gives=SELF)


_SYNTAX = Syntax(
    packed("kotlin"),
    {
        **dict.fromkeys(("class_declaration", "object_declaration"), _type),
        **dict.fromkeys(("function_declaration", "secondary_constructor"), _function),
        **dict.fromkeys(("property_declaration", "class_parameter"), _property),
        **dict.fromkeys(("variable_declaration", "parameter", "catch_block"), _variable),
        **dict.fromkeys(("constructor_invocation", "constructor_delegation_call"), call_base),
        "package_header": _package,
        "import_header": _import,
        "type_alias": _alias,
        "class_body": _body,
        "type_parameter": _type_parameter,
        "lambda_literal": enter_lambda,
        "enum_entry": _enumerator,
        "call_expression": read_call,
        "infix_expression": read_infix,
        "callable_reference": read_reference,
    },
    LINKS,
    ("line_comment", "multiline_comment"),
)
