"""Swift. An extension is a prototype of its type."""

import re

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, FILE, ITEM, OPAQUE, SELF, SUPER, TYPES, Facts
from .. import declarations as d
from .. import nominal as n
from ..declarations import child, children, field, items
from ..reader import Reader, Syntax, fixed, packed, wrapped
from ..written_types import instance_of, list_of

_KINDS = {"actor": "class", "protocol": "interface", "extension": "type"}
_FUNCTIONS = {
    "function_declaration": "",
    "protocol_function_declaration": "",
    "init_declaration": "init",
    "deinit_declaration": "deinit",
    "subscript_declaration": "subscript",
}
_BODIES = ("class_body", "enum_class_body", "protocol_body")
_CONDITION = re.compile(
    rb"(?m)^[ \t]*(#(?:if|elseif|else|endif|error|warning)\b.*)"
)  # the grammar takes one only in some places
_OPERATORS = frozenset(
    f"{each}_expression"
    for each in ("additive", "multiplicative", "comparison", "equality", "conjunction", "disjunction", "ternary")
) | {"nil_coalescing_expression", "infix_expression", "range_expression", "bitwise_operation"}


def read(source: bytes) -> Facts:
    source = re.sub(rb"(?<=\w)\(\(\)\)", b"(nil)", source)  # the grammar takes no empty tuple as an argument
    return _SYNTAX.read(n.blanked(_CONDITION, source))


def _word(reader: Reader, node: Node | None) -> str:
    return reader.text(node).strip("`")


def _import(reader: Reader, node: Node) -> None:
    reader.bring(node, reader.text(child(node, "identifier")).partition(".")[0], EVERYTHING, "")


def _type(reader: Reader, node: Node) -> None:
    word, name = reader.text(field(node, "declaration_kind")), n.type_name(reader, field(node, "name")) or "Array"
    bases = n.type_names(reader, children(node, "inheritance_specifier"))
    owner, _, name = name.rpartition(".")
    more = {"bases": bases, "owner": owner, "is_prototype": word == "extension"}
    if word in _KINDS or word in TYPES:
        d.declare(reader, node, name, _KINDS.get(word, word), field(node, "body"), **more)


def _type_parameter(reader: Reader, node: Node) -> None:
    n.bind_type(reader, child(node, "type_identifier"), d.after(node, ":"))


def _alias(reader: Reader, node: Node) -> None:
    name = _word(reader, child(node, "type_identifier"))
    d.declare(reader, node, name, "type", None, bases=n.type_names(reader, [d.after(node, ":") or d.after(node, "=")]))


def _is_a_member(node: Node) -> bool:
    return bool(node.parent and node.parent.type in _BODIES)


def _function(reader: Reader, node: Node) -> None:
    name, own = _FUNCTIONS[node.type] or _word(reader, field(node, "name")), children(node, "parameter")
    kind = "constructor" if name == "init" else "method" if _is_a_member(node) else "function"
    arity = d.arity(len(own), len(children(node, "=")), any(child(each, "...") for each in own))
    gives = SELF if reader.text(returns := d.after(node, "->")) == "Self" else n.declared(reader, returns)
    more = {"gives": gives, "arity": arity, "labels": tuple(_label(reader, each) for each in own)}
    takes = tuple(_taken(reader, each) for each in own)
    d.declare(reader, node, name, kind, child(node, "function_body", "computed_property"), takes=takes, **more)


def _label(reader: Reader, parameter: Node) -> str:
    has_default = child(parameter, "...") or (parameter.next_sibling and parameter.next_sibling.type == "=")
    return _word(reader, child(parameter, "simple_identifier")) + "=" * bool(has_default)


def _taken(reader: Reader, parameter: Node) -> str:
    written = d.after(parameter, ":")
    return n.declared(
        reader, written.next_named_sibling if written and written.type == "parameter_modifiers" else written
    )


def _parameter(reader: Reader, node: Node) -> None:
    if names := children(node, "simple_identifier"):
        value = _taken(reader, node)
        n.bind(reader, _word(reader, names[-1]), list_of(value) if child(node, "...") else value)


def _lambda(reader: Reader, node: Node) -> None:
    own = children(child(field(node, "type"), "lambda_function_type_parameters"), "lambda_parameter")
    call = node.parent and node.parent.parent
    value = n.handed(reader.chain(_callee(call))) if call and call.type == "call_expression" else OPAQUE
    chains = {_word(reader, child(each, "simple_identifier")): _taken(reader, each) for each in own} or {"$0": OPAQUE}
    n.enter(reader, node, dict.fromkeys(chains, value) if list(chains.values()) == [OPAQUE] else chains)


def _held(reader: Reader, name: Node) -> str:
    """By what follows the name: a type, or `=` and a value. `if let a` keeps the outer `a`."""
    following = name.next_sibling
    if following and following.type == "type_annotation":
        return n.declared(reader, d.after(following, ":"))
    return reader.chain(following.next_named_sibling) if following and following.type == "=" else OPAQUE


def _pattern(reader: Reader, node: Node) -> None:
    name, whole = _word(reader, child(node, "simple_identifier")), node.parent or node
    is_declared = whole.type in ("property_declaration", "protocol_property_declaration")
    is_top = bool(whole.parent and whole.parent.type == "source_file")
    if is_declared and (is_top or _is_a_member(whole)):
        kind, value = "variable" if is_top else "property", _held(reader, node)
        if len(children(whole, "pattern")) > 1:
            d.declare_among(reader, whole, node, name, kind, gives=value)
        else:
            d.declare(reader, whole, name, kind, child(whole, "=", "computed_property"), gives=value)
    elif whole.type == "for_statement":
        n.bind_each(reader, name, None, field(whole, "collection"))
    elif not child(node, "."):  # that would be the name of a case
        n.bind(reader, name, _held(reader, node) if is_declared else OPAQUE)


def _condition(reader: Reader, node: Node) -> None:
    for name in node.children_by_field_name("bound_identifier"):
        value, own = _held(reader, name), _word(reader, name)
        if name.next_sibling and name.next_sibling.type in ("=", "type_annotation") and own != "self":
            n.bind(reader, own, value)


def _enumerator(reader: Reader, node: Node) -> None:
    names = node.children_by_field_name("name")
    for name in names:
        own = node if len(names) == 1 else name
        reader.reach(own.start_byte)
        d.declare(reader, own, _word(reader, name), "constant", None, gives=SELF, signature=reader.text(node)[:400])


def _callee(node: Node) -> Node | None:
    found = d.operand(next(iter(node.named_children), None), _OPERATORS)
    while found and found.type in ("prefix_expression", "try_expression", "await_expression") and not child(found, "."):
        found = d.operand((found.named_children or [None])[-1], _OPERATORS)
    return found


def _is_a_subscript(node: Node) -> bool:
    return bool(child(child(child(node, "call_suffix"), "value_arguments"), "["))


def _call(reader: Reader, node: Node) -> None:
    suffix, target = d.last(reader, node)[0] or node, _callee(node)
    listed = items(child(suffix, "value_arguments"))
    labels = [_word(reader, field(each, "name")) or "_" for each in listed]
    given: list[Node | None] = [field(each, "value") for each in listed]
    given += n.trailing(reader, node, target, len(children(suffix, "lambda_literal")))
    callee = reader.chain(target)
    if node.type == "constructor_expression":
        n.construct(reader, node, n.type_name(reader, field(node, "constructed_type")), given, labels)
    elif callee in (f"{SELF}.init", f"{SUPER}.init", SELF):
        n.delegate(reader, node, callee.startswith(SUPER), given, labels)
    elif not _is_a_subscript(node) and not (
        target and target.type == "simple_identifier" and reader.text(target) in reader.aliases
    ):
        n.call(reader, suffix, callee.removesuffix(".init"), given, labels)


def _member(reader: Reader, node: Node) -> tuple[Node | None, str]:
    name = _word(reader, field(field(node, "suffix"), "suffix"))
    return (None, instance_of("Type")) if name == "self" else (_callee(node), name or OPAQUE)


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    callee = _callee(node)
    if _is_a_subscript(node):
        return callee, ITEM
    if callee and callee.type == "navigation_expression" and _member(reader, callee)[1] == "init":
        return _callee(callee), CALL
    return callee, "" if callee and callee.type == "call_expression" else CALL


def _name(reader: Reader, node: Node) -> tuple[None, str]:
    name = _word(reader, node)
    own = SELF if name == "Self" and reader.scope != FILE else OPAQUE if name.startswith("$") else name
    return None, reader.aliases.get(name, own)


def _implied(reader: Reader, node: Node) -> tuple[None, str]:
    """`.name` is a member of whichever type is wanted there."""
    return None, f"{OPAQUE}.{_word(reader, field(node, 'target'))}" if child(node, ".") else OPAQUE


_SYNTAX = Syntax(
    packed("swift"),
    {
        **dict.fromkeys(("class_declaration", "protocol_declaration"), _type),
        **dict.fromkeys(("typealias_declaration", "associatedtype_declaration"), _alias),
        **dict.fromkeys(_FUNCTIONS, _function),
        **dict.fromkeys(("if_statement", "guard_statement", "while_statement"), _condition),
        **dict.fromkeys(("call_expression", "constructor_expression"), _call),
        "import_declaration": _import,
        "pattern": _pattern,
        "parameter": _parameter,
        "type_parameter": _type_parameter,
        "lambda_literal": _lambda,
        "enum_entry": _enumerator,
    },
    {
        **dict.fromkeys(("integer_literal", "real_literal"), n.number),
        **dict.fromkeys(("try_expression", "await_expression"), d.last),
        "postfix_expression": wrapped,
        "tuple_expression": lambda reader, node: wrapped(reader, node) if len(items(node)) == 1 else (None, OPAQUE),
        "simple_identifier": _name,
        "boolean_literal": n.TRUTH,
        "lambda_literal": n.BLOCK,
        "user_type": lambda reader, node: (None, n.type_name(reader, node) or OPAQUE),
        "self_expression": fixed(SELF),
        "super_expression": fixed(SUPER),
        "line_string_literal": n.TEXT,
        "navigation_expression": _member,
        "call_expression": _result,
        "prefix_expression": _implied,
        "constructor_expression": n.typed("constructed_type"),
        "as_expression": n.typed_last,
    },
    ("comment", "multiline_comment"),
)
