"""Swift. An extension is a namespace with its type's name."""

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, FILE, OPAQUE, SELF, SUPER, Facts
from .. import declarations as d
from ..declarations import child, children, field, items
from ..reader import Reader, Syntax, fixed, packed, wrapped

_KINDS = {"actor": "class", "protocol": "interface", "extension": "namespace"}
_FUNCTIONS = {
    "function_declaration": "",
    "protocol_function_declaration": "",
    "init_declaration": "init",
    "deinit_declaration": "deinit",
    "subscript_declaration": "subscript",
}
_BODIES = ("class_body", "enum_class_body", "protocol_body")
_OPERATORS = frozenset(
    f"{each}_expression"
    for each in ("additive", "multiplicative", "comparison", "equality", "conjunction", "disjunction", "ternary")
) | {"nil_coalescing_expression", "infix_expression", "range_expression", "bitwise_operation"}


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source)


def _word(reader: Reader, node: Node | None) -> str:
    return reader.text(node).strip("`")


def _import(reader: Reader, node: Node) -> None:
    reader.bring(node, reader.text(child(node, "identifier")).partition(".")[0], EVERYTHING, "")


def _type(reader: Reader, node: Node) -> None:
    word, name = reader.text(field(node, "declaration_kind")), d.type_name(reader, field(node, "name")) or "Array"
    bases = d.type_names(reader, children(node, "inheritance_specifier"))
    d.declare(reader, node, name, _KINDS.get(word, word), field(node, "body"), bases=bases)


def _alias(reader: Reader, node: Node) -> None:
    name = _word(reader, child(node, "type_identifier"))
    d.declare(reader, node, name, "type", None, bases=d.type_names(reader, [d.after(node, "=")]))


def _is_a_member(node: Node) -> bool:
    return bool(node.parent and node.parent.type in _BODIES)


def _function(reader: Reader, node: Node) -> None:
    name, own = _FUNCTIONS[node.type] or _word(reader, field(node, "name")), children(node, "parameter")
    kind = "constructor" if name == "init" else "method" if _is_a_member(node) else "function"
    arity = d.arity(len(own), len(children(node, "=")), any(child(each, "...") for each in own))
    gives = SELF if reader.text(returns := d.after(node, "->")) == "Self" else d.instance(reader, returns)
    d.declare(reader, node, name, kind, child(node, "function_body", "computed_property"), gives=gives, arity=arity)


def _parameter(reader: Reader, node: Node) -> None:
    if names := children(node, "simple_identifier"):
        declared = d.after(node, ":")
        declared = declared.next_named_sibling if declared and declared.type == "parameter_modifiers" else declared
        reader.bind(_word(reader, names[-1]), d.instance(reader, declared))


def _held(reader: Reader, name: Node) -> str:
    """By what follows the name: a type, or `=` and a value. `if let a` keeps the outer `a`."""
    following = name.next_sibling
    if following and following.type == "type_annotation":
        return d.instance(reader, d.after(following, ":"))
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
    elif name:
        reader.bind(name, _held(reader, node) if is_declared else OPAQUE)


def _condition(reader: Reader, node: Node) -> None:
    for name in node.children_by_field_name("bound_identifier"):
        value, own = _held(reader, name), _word(reader, name)
        if name.next_sibling and name.next_sibling.type in ("=", "type_annotation") and value != own:
            reader.bind(own, value)


def _enumerator(reader: Reader, node: Node) -> None:
    names = node.children_by_field_name("name")
    for name in names:
        own = node if len(names) == 1 else name
        reader.reach(own.start_byte)
        d.declare(reader, own, _word(reader, name), "constant", None, gives=SELF, signature=reader.text(node))


def _callee(node: Node) -> Node | None:
    found = d.operand(node.named_child(0), _OPERATORS)
    while found and found.type in ("prefix_expression", "try_expression", "await_expression") and not child(found, "."):
        found = d.operand(found.named_children[-1], _OPERATORS)
    return found


def _is_a_subscript(node: Node) -> bool:
    return bool(child(child(child(node, "call_suffix"), "value_arguments"), "["))


def _call(reader: Reader, node: Node) -> None:
    suffix, before = node.named_children[-1], len(reader.calls)
    given = items(child(suffix, "value_arguments"))
    count = len(given) + len(children(suffix, "lambda_literal"))
    if node.parent and node.parent.type == "call_expression":  # `f(a) { }` may be read as two calls
        count += len(children(node.parent.named_children[-1], "lambda_literal"))
    callee = reader.chain(_callee(node))
    if node.type == "constructor_expression":
        d.construct(reader, node, d.type_name(reader, field(node, "constructed_type")), count)
    elif callee in (f"{SELF}.init", f"{SUPER}.init", SELF):
        d.delegate(reader, node, callee.startswith(SUPER), count)
    elif not _is_a_subscript(node):
        reader.call(suffix, callee.removesuffix(".init"), count)
    if len(reader.calls) > before:
        labels = tuple(_word(reader, field(each, "name")) or "_" for each in given)
        reader.calls[-1] = reader.calls[-1]._replace(labels=labels)


def _member(reader: Reader, node: Node) -> tuple[Node | None, str]:
    name = _word(reader, field(field(node, "suffix"), "suffix"))
    return _callee(node), "" if name == "self" else name or OPAQUE


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    callee = _callee(node)
    if _is_a_subscript(node):
        return None, OPAQUE
    if callee and callee.type == "navigation_expression" and _member(reader, callee)[1] == "init":
        return _callee(callee), CALL
    return callee, "" if callee and callee.type == "call_expression" else CALL


def _name(reader: Reader, node: Node) -> tuple[None, str]:
    name = _word(reader, node)
    return None, SELF if name == "Self" and reader.scope != FILE else OPAQUE if name.startswith("$") else name


def _implied(reader: Reader, node: Node) -> tuple[None, str]:
    """`.name` is a member of whichever type is wanted there."""
    return None, f"{OPAQUE}.{_word(reader, field(node, 'target'))}" if child(node, ".") else OPAQUE


_SYNTAX = Syntax(
    packed("swift"),
    {
        **dict.fromkeys(("class_declaration", "protocol_declaration"), _type),
        **dict.fromkeys(("typealias_declaration", "associatedtype_declaration"), _alias),
        **dict.fromkeys(_FUNCTIONS, _function),
        **dict.fromkeys(("parameter", "lambda_parameter"), _parameter),
        **dict.fromkeys(("if_statement", "guard_statement", "while_statement"), _condition),
        **dict.fromkeys(("call_expression", "constructor_expression"), _call),
        "import_declaration": _import,
        "pattern": _pattern,
        "enum_entry": _enumerator,
    },
    {
        **dict.fromkeys(("try_expression", "await_expression"), d.last),
        **dict.fromkeys(("tuple_expression", "postfix_expression"), wrapped),
        "simple_identifier": _name,
        "user_type": lambda reader, node: (None, d.type_name(reader, node) or OPAQUE),
        "self_expression": fixed(SELF),
        "super_expression": fixed(SUPER),
        "line_string_literal": fixed(d.STRING),
        "navigation_expression": _member,
        "call_expression": _result,
        "prefix_expression": _implied,
        "constructor_expression": d.typed("constructed_type"),
        "as_expression": lambda reader, node: (None, d.instance(reader, node.named_children[-1])),
    },
    ("comment", "multiline_comment"),
)
