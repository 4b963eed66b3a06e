"""Solidity. Using a modifier, emitting an event and reverting with an error all call them."""

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, SELF, SUPER, USING, Facts
from .. import declarations as d
from .. import nominal as n
from ..declarations import child, children, field, items
from ..reader import Reader, Syntax, packed, wrapped

_TYPES = {
    "contract_declaration": "contract",
    "library_declaration": "contract",
    "interface_declaration": "interface",
    "struct_declaration": "struct",
    "enum_declaration": "enum",
    "user_defined_type_definition": "type",
    "event_definition": "type",
    "error_declaration": "type",
}
_FUNCTIONS = ("function_definition", "modifier_definition", "constructor_definition", "fallback_receive_definition")
_VARIABLES = ("state_variable_declaration", "constant_variable_declaration", "struct_member")
_OPERATORS = ("expression", "binary_expression", "unary_expression", "ternary_expression")
_OWN = {"this": SELF, "super": SUPER}


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source)


def _import(reader: Reader, node: Node) -> None:
    module, names = reader.text(field(node, "source")).strip("\"'"), node.children_by_field_name("import_name")
    for name in names:
        alias = name.next_named_sibling if name.next_sibling and name.next_sibling.type == "as" else name
        reader.bring(node, module, reader.text(name), reader.text(alias))
    if not names:
        alias = reader.text(field(node, "alias"))
        reader.bring(node, module, "" if alias else EVERYTHING, alias)


def _using(reader: Reader, node: Node) -> None:
    for each in children(node, "type_alias", "using_alias"):
        n.bind(reader, USING, reader.text(each).partition(" ")[0])


def _type(reader: Reader, node: Node) -> None:
    """The base that is listed last is asked first."""
    listed = (field(each, "ancestor") for each in reversed(children(node, "inheritance_specifier")))
    name, bases = reader.text(field(node, "name")), n.type_names(reader, listed)
    d.declare(reader, node, name, _TYPES[node.type], field(node, "body"), bases=bases)


def _is_private(reader: Reader, node: Node) -> bool:
    return reader.text(child(node, "visibility")) == "private"


def _function(reader: Reader, node: Node) -> None:
    own, holder = children(node, "parameter"), node.parent and node.parent.parent
    is_free = not reader.is_in_a_type or bool(holder and holder.type == "library_declaration")
    takes = tuple(n.declared(reader, field(each, "type")) for each in own)
    d.declare(
        reader,
        node,
        reader.text(field(node, "name") or node.children[0]),
        "constructor" if node.type == "constructor_definition" else d.function_kind(reader),
        field(node, "body"),
        gives=n.declared(reader, field(child(field(node, "return_type"), "parameter"), "type")),
        arity=d.arity(len(own)),
        takes=takes,
        receiver=takes[0] if own and is_free else "",
        is_private=_is_private(reader, node),
    )


def _variable(reader: Reader, node: Node) -> None:
    name, value = reader.text(field(node, "name")), n.declared(reader, field(node, "type"))
    if node.type not in _VARIABLES:
        n.bind(reader, name, value)
        return
    kind = "constant" if child(node, "constant") else "property"
    d.declare(reader, node, name, kind, child(node, "="), gives=value, is_private=_is_private(reader, node))


def _enumerator(reader: Reader, node: Node) -> None:
    d.declare(reader, node, reader.text(node), "constant", None, gives=SELF)


def _callee(node: Node) -> Node | None:
    return d.operand(next(iter(node.named_children), None), _OPERATORS)


def _call(reader: Reader, node: Node) -> None:
    listed = children(child(node, "revert_arguments") or node, "call_argument")
    given: list[Node | None] = [None] * len(children(listed[0], "call_struct_argument")) if listed else []
    given = given or [*listed]
    name = ".".join(map(reader.text, children(node, "identifier")))
    if node.type == "inheritance_specifier":
        n.construct(reader, node, n.type_name(reader, field(node, "ancestor")) if given else "", given)
    elif node.type != "modifier_invocation":
        n.call(reader, field(_callee(node), "property") or node, reader.chain(_callee(node)), given)
    elif name[:1].isupper() and node.parent and node.parent.type == "constructor_definition":
        n.construct(reader, node, name, given)
    else:
        n.call(reader, node, name, given)


def _cast(reader: Reader, node: Node) -> tuple[None, str]:
    return None, n.declared(reader, next(iter(items(node)), None))


def _new(reader: Reader, node: Node) -> tuple[None, str]:
    return None, n.declared(reader, field(node, "name")).removesuffix(f".{CALL}")


_SYNTAX = Syntax(
    packed("solidity"),
    {
        **dict.fromkeys(_TYPES, _type),
        **dict.fromkeys(_FUNCTIONS, _function),
        **dict.fromkeys((*_VARIABLES, "parameter", "variable_declaration"), _variable),
        **dict.fromkeys(("call_expression", "emit_statement", "revert_statement"), _call),
        **dict.fromkeys(("modifier_invocation", "inheritance_specifier"), _call),
        "import_directive": _import,
        "using_directive": _using,
        "enum_value": _enumerator,
    },
    {
        **dict.fromkeys(("expression", "parenthesized_expression", "struct_expression", "call_argument"), wrapped),
        "identifier": lambda reader, node: (None, _OWN.get(name := reader.text(node), name)),
        "member_expression": lambda reader, node: (_callee(node), reader.text(field(node, "property"))),
        "call_expression": lambda _, node: (_callee(node), CALL),
        "type_cast_expression": _cast,
        "array_access": n.indexed(_callee),
        "string_literal": n.TEXT,
        "boolean_literal": n.TRUTH,
        "new_expression": _new,
    },
)
