"""Kotlin. A companion object's members count as those of its class."""

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, FILE, OPAQUE, SELF, SUPER, Facts
from .. import declarations as d
from ..declarations import child, children, field, items
from ..reader import Reader, Syntax, fixed, packed, wrapped
from ..routes import spring

_WRITTEN_TYPES = ("user_type", "nullable_type", "function_type", "parenthesized_type", "not_nullable_type")
_BODIES = ("class_body", "enum_class_body")
_OPERATORS = ("prefix_expression", "additive_expression", "multiplicative_expression", "comparison_expression")
_GIVE_THEIR_RECEIVER = ("apply", "also", "takeIf", "takeUnless")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source)


def _word(reader: Reader, node: Node | None) -> str:
    """A name in backticks may hold anything, but in a chain a dot ends a step."""
    return reader.text(node).strip("`").replace(".", " ")


def _name(reader: Reader, node: Node | None) -> str:
    return _word(reader, child(node, "simple_identifier", "type_identifier"))


def _dotted(reader: Reader, node: Node) -> str:
    return ".".join(_word(reader, each) for each in items(child(node, "identifier")))


def _package(reader: Reader, node: Node) -> None:
    reader.package = _dotted(reader, node)


def _import(reader: Reader, node: Node) -> None:
    module, _, name = (whole := _dotted(reader, node)).rpartition(".")
    if child(node, "wildcard_import"):
        reader.bring(node, whole, EVERYTHING, "")
    else:
        module = module.removesuffix(".Companion")
        reader.bring(node, module, name, _name(reader, child(node, "import_alias")) or name)


def _arity(reader: Reader, listed: Node | None) -> tuple[int, ...]:
    if listed is None:
        return ()
    own = children(listed, "parameter", "class_parameter")
    optional = sum(len(children(each, "=")) for each in (listed, *own))
    return d.arity(len(own), optional, "vararg " in reader.text(listed))


def _type(reader: Reader, node: Node) -> None:
    kind = "interface" if child(node, "interface") else "enum" if child(node, "enum") else "class"
    listed = (each.named_children[0] for each in children(node, "delegation_specifier") if each.named_child_count)
    bases = d.type_names(reader, (each if each.type == "user_type" else child(each, "user_type") for each in listed))
    arity = _arity(reader, child(node, "primary_constructor"))
    d.declare(reader, node, _name(reader, node), kind, child(node, *_BODIES), bases=bases, arity=arity)


def _alias(reader: Reader, node: Node) -> None:
    d.declare(reader, node, _name(reader, node), "type", None, bases=d.type_names(reader, [d.after(node, "=")]))


def _is_a_member(node: Node) -> bool:
    holder = node.parent
    holder = holder.parent if holder and holder.type == "ERROR" else holder
    return bool(holder and holder.type in _BODIES)


def _function(reader: Reader, node: Node) -> None:
    body, arity = child(node, "function_body", "{"), _arity(reader, child(node, "function_value_parameters"))
    if node.type == "secondary_constructor":
        name = reader.definitions[reader.scope].name if reader.scope != FILE else "constructor"
        d.declare(reader, node, name, "constructor", body, arity=arity)
        return
    gives = d.held(reader, child(node, *_WRITTEN_TYPES), d.after(body, "=") if body else None)
    kind, receiver = "method" if _is_a_member(node) else "function", _receiver(reader, node)
    d.declare(reader, node, _name(reader, node), kind, body, gives=gives, arity=arity, receiver=receiver)
    spring.mappings(reader, node)


def _receiver(reader: Reader, node: Node) -> str:
    return (d.type_name(reader, written) or "Any") if (written := field(node, "receiver")) else ""


def _held(reader: Reader, variable: Node, whole: Node) -> str:
    value = d.after(whole, "=")
    if reader.text(delegated := child(whole, "property_delegate")).startswith("by lazy"):
        block = child(
            child(child(child(delegated, "call_expression"), "call_suffix"), "annotated_lambda"), "lambda_literal"
        )
        value = (items(child(block, "statements")) or [None])[-1]
    return d.held(reader, child(variable, *_WRITTEN_TYPES), value)


def _property(reader: Reader, node: Node) -> None:
    if (variable := child(node, "variable_declaration") if node.type == "property_declaration" else node) is None:
        return
    name, value = _name(reader, variable), _held(reader, variable, node)
    is_top = bool(node.parent and node.parent.type == "source_file")
    if is_top or _is_a_member(node) or (variable is node and child(node, "binding_pattern_kind")):
        kind = "constant" if "const" in d.modifiers(reader, node) else "variable" if is_top else "property"
        body = child(node, "=", "getter", "property_delegate")
        d.declare(reader, node, name, kind, body, gives=value, receiver=_receiver(reader, node))
    else:
        reader.bind(name, value)


def _variable(reader: Reader, node: Node) -> None:
    if not (node.parent and node.parent.type == "property_declaration"):
        reader.bind(_name(reader, node), d.instance(reader, child(node, *_WRITTEN_TYPES)))


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, _name(reader, node), "constant", child(node, *_BODIES), gives=SELF)


def _count(node: Node | None) -> int:
    return len(items(child(node, "value_arguments"))) + bool(child(node, "annotated_lambda"))


def _callee(node: Node) -> Node | None:
    return d.operand(node.named_child(0), _OPERATORS)


def _call(reader: Reader, node: Node) -> None:
    count, outer = _count(child(node, "call_suffix")), node.parent
    if outer and outer.type == "call_expression":  # `f(a) { }` may be read as two calls
        count += bool(child(child(outer, "call_suffix"), "annotated_lambda"))
    callee = _callee(node)
    reader.call(child(child(callee, "navigation_suffix"), "simple_identifier") or node, reader.chain(callee), count)


def _infix(reader: Reader, node: Node) -> None:
    if len(parts := items(node)) == 3:
        reader.call(parts[1], f"{reader.chain(parts[0])}.{_word(reader, parts[1])}", 1)


def _reference(reader: Reader, node: Node) -> None:
    reader.call(node, ".".join(_word(reader, each) for each in items(node)) if not child(node, "class") else OPAQUE)


def _base(reader: Reader, node: Node) -> None:
    if node.type == "constructor_delegation_call":
        d.delegate(reader, node, bool(child(node, "super")), _count(node))
    elif node.parent and node.parent.type == "delegation_specifier":
        d.construct(reader, node, d.type_name(reader, child(node, "user_type")), _count(node))


def _member(reader: Reader, node: Node) -> tuple[Node | None, str]:
    name = _name(reader, child(node, "navigation_suffix")) or OPAQUE
    return _callee(node), "" if name == "Companion" else name


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    if (callee := _callee(node)) and _name(reader, child(callee, "navigation_suffix")) in _GIVE_THEIR_RECEIVER:
        return _callee(callee), ""
    return callee, "" if callee and callee.type == "call_expression" else CALL


def _this(reader: Reader, node: Node) -> tuple[None, str]:
    label = child(node, "type_identifier")
    return None, SELF if label is None else d.instance(reader, label)


_SYNTAX = Syntax(
    packed("kotlin"),
    {
        **dict.fromkeys(("class_declaration", "object_declaration"), _type),
        **dict.fromkeys(("function_declaration", "secondary_constructor"), _function),
        **dict.fromkeys(("property_declaration", "class_parameter"), _property),
        **dict.fromkeys(("variable_declaration", "parameter", "catch_block"), _variable),
        **dict.fromkeys(("constructor_invocation", "constructor_delegation_call"), _base),
        "package_header": _package,
        "import_header": _import,
        "type_alias": _alias,
        "enum_entry": _enumerator,
        "call_expression": _call,
        "infix_expression": _infix,
        "callable_reference": _reference,
    },
    {
        **dict.fromkeys(("parenthesized_expression", "postfix_expression", "elvis_expression"), wrapped),
        "simple_identifier": lambda reader, node: (None, _word(reader, node)),
        "this_expression": _this,
        "super_expression": fixed(SUPER),
        "string_literal": fixed(d.STRING),
        "navigation_expression": _member,
        "call_expression": _result,
        "as_expression": lambda reader, node: (None, d.instance(reader, node.named_children[-1])),
    },
    ("line_comment", "multiline_comment"),
)
