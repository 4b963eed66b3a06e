"""VB.NET."""

from tree_sitter import Language, Node

from ....domain.code import CALL, EVERYTHING, OPAQUE, SELF, SUPER, Facts
from .. import declarations as d
from ..declarations import child, children, field, items
from ..dotnet import plain_docs
from ..reader import Reader, Syntax, called, member, wrapped
from ..routes import aspnet

_TYPES = {
    "class_block": "class",
    "module_block": "class",
    "structure_block": "struct",
    "interface_block": "interface",
    "enum_block": "enum",
    "delegate_declaration": "type",
}
_MEMBERS = {
    "property_declaration": "property",
    "event_declaration": "property",
    "const_declaration": "constant",
    "enum_member": "constant",
}
_OWN = {"me": SELF, "myclass": SELF, "mybase": SUPER}
_CASTS = ("ctype", "directcast", "trycast")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source if source.endswith(b"\n") else source + b"\n", plain_docs)


def _grammar() -> Language:
    import tree_sitter_vb_dotnet

    return Language(tree_sitter_vb_dotnet.language())


def _word(reader: Reader, node: Node | None) -> str:
    return reader.text(node).strip("[]")


def _imports(reader: Reader, node: Node) -> None:
    alias = reader.text(field(node, "alias"))
    for each in node.children_by_field_name("namespace"):
        module, _, name = reader.text(each).rpartition(".")
        reader.bring(node, *((module, name, alias) if alias else (reader.text(each), EVERYTHING, "")))


def _declare(reader: Reader, node: Node, name: str, kind: str, **more: object) -> None:
    """A signature ends with its line. A type's attributes stand before it, outside its node."""
    marks, outer = aspnet.attributes(node), node
    start = max((each.end_byte for each in marks if each.start_byte >= node.start_byte), default=node.start_byte)
    listed = child(node, "parameter_list")
    end = reader.source.find(b"\n", listed.end_byte if listed else (field(node, "name") or node).start_byte)
    signature = reader.source[start : max(start, end)][:1600].decode(errors="replace").lstrip(" _\n")
    outer = min((node, *marks), key=lambda each: each.start_byte)
    d.declare(reader, node, name, kind, None, outer=outer, signature=signature, **more)


def _namespace(reader: Reader, node: Node) -> None:
    _declare(reader, node, reader.text(field(node, "name")).removeprefix("Global."), "namespace")


def _type(reader: Reader, node: Node) -> None:
    listed = (each for clause in children(node, "inherits_clause", "implements_clause") for each in items(clause))
    _declare(reader, node, _word(reader, field(node, "name")), _TYPES[node.type], bases=d.type_names(reader, listed))
    aspnet.controller(reader, node)


def _declared(clause: Node | None) -> Node | None:
    """In `As New T()`, the brackets are read as those of an array."""
    written = field(clause, "type")
    array = child(written, "array_type")
    return array.named_child(0) if array and _is_new(clause) else written


def _is_new(clause: Node | None) -> bool:
    return bool(clause and clause.text and clause.text.lower().split()[1:2] == [b"new"])


def _method(reader: Reader, node: Node) -> None:
    own = children(field(node, "parameters"), "parameter")
    is_open = bool(own) and "paramarray " in reader.text(own[-1]).lower()
    is_extension = own and any("extension" in reader.text(each).lower() for each in d.annotations(node))
    _declare(
        reader,
        node,
        _word(reader, field(node, "name")) or "New",
        "constructor" if node.type == "constructor_declaration" else "method",
        gives=d.instance(reader, field(node, "return_type")),
        arity=d.arity(len(own), sum(bool(field(each, "default_value")) for each in own), is_open),
        receiver=(d.type_name(reader, _declared(child(own[0], "as_clause"))) or "Array") if is_extension else "",
    )
    aspnet.action(reader, node)


def _member(reader: Reader, node: Node) -> None:
    name = _word(reader, field(node, "name"))
    if reader.is_in_a_type:
        _declare(reader, node, name, _MEMBERS[node.type], gives=d.instance(reader, _declared(child(node, "as_clause"))))
    else:
        reader.bind(name)


def _variable(reader: Reader, node: Node) -> None:
    """In `Dim a, b As T`, each name has the next type."""
    for name in children(node, "identifier"):
        rest = name.next_named_sibling
        while rest and rest.type in ("identifier", "array_rank_specifier"):
            rest = rest.next_named_sibling
        declared = _declared(rest) if rest and rest.type == "as_clause" else None
        is_made = rest and node.type not in ("for_each_statement", "lambda_parameter")
        value = d.held(reader, declared, rest if is_made else None)
        if node.parent and node.parent.type == "field_declaration":
            d.declare_among(reader, node.parent, node, _word(reader, name), "property", gives=value)
            return
        reader.bind(_word(reader, name), value)


def _new(reader: Reader, node: Node) -> None:
    if node.type == "new_expression" or _is_new(node):
        d.construct(reader, node, d.type_name(reader, _made(node)), len(items(child(node, "argument_list"))))


def _made(node: Node) -> Node | None:
    written = field(node, "type")
    return array.named_child(0) if (array := child(written, "array_type")) else written


def _call(reader: Reader, node: Node) -> None:
    callee, given = reader.chain(field(node, "target")), items(field(node, "arguments"))
    if callee.lower() in (f"{SELF}.new", f"{SUPER}.new"):
        d.delegate(reader, node, callee.startswith(SUPER), len(given))
    else:
        reader.call(node, callee, len(given))
        aspnet.endpoint(reader, node, callee, given)


def _bare_call(reader: Reader, node: Node) -> None:
    """A call with no brackets, or an `AddressOf`."""
    is_address = reader.text(node)[:9].lower() == "addressof"
    if (is_address or node.type == "call_statement") and node.named_child_count:
        reader.call(node, reader.chain(node.named_child(0)), -1 if is_address else 0)


def _name(reader: Reader, node: Node) -> tuple[None, str]:
    return None, _OWN.get(reader.text(node).lower()) or _word(reader, node)


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    if reader.text(field(node, "target")).lower() in _CASTS and (given := items(field(node, "arguments"))):
        return None, d.instance(reader, given[-1])
    return field(node, "target"), CALL


def _access(reader: Reader, node: Node) -> tuple[Node | None, str]:
    """Inside `With`, there is nothing before the dot."""
    holder, name = member("object", "member")(reader, node)
    return holder, name if holder else f"{OPAQUE}.{name}"


_SYNTAX = Syntax(
    _grammar,
    {
        **dict.fromkeys(_TYPES, _type),
        **dict.fromkeys(_MEMBERS, _member),
        **dict.fromkeys(("method_declaration", "constructor_declaration"), _method),
        **dict.fromkeys(("variable_declarator", "dim_statement", "parameter", "lambda_parameter"), _variable),
        **dict.fromkeys(("for_each_statement", "using_statement"), _variable),
        **dict.fromkeys(("new_expression", "as_clause"), _new),
        **dict.fromkeys(("call_statement", "unary_expression"), _bare_call),
        "imports_statement": _imports,
        "namespace_block": _namespace,
        "invocation": _call,
    },
    {
        **dict.fromkeys(("expression", "argument", "await_expression", "parenthesized_expression"), wrapped),
        "identifier": _name,
        "member_access": _access,
        "invocation": _result,
        "element_access": called("object"),
        "new_expression": lambda reader, node: (None, d.instance(reader, _made(node))),
    },
)
