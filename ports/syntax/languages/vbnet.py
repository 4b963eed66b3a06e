"""VB.NET."""

from tree_sitter import Language, Node

from ....domain.code import CALL, EVERYTHING, OPAQUE, SELF, SUPER, Facts
from .. import declarations as d
from .. import nominal as n
from ..declarations import child, children, field, items
from ..dotnet import SERVICE_GETTERS, placed_arguments, plain_docs
from ..reader import Reader, Syntax, called, fixed, wrapped
from ..routes import aspnet
from .vbnet_mending import mended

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
_WITH = "."  # the alias of what a `With` block is about
_CASTS = ("ctype", "directcast", "trycast")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(mended(source), plain_docs)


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


def _blocks(node: Node) -> list[Node]:
    """Of attributes. A type's may stand before it, outside its node."""
    found, outer = children(node, "attribute_block"), node.parent
    before = outer.prev_named_sibling if outer and outer.type == "type_declaration" else None
    while before and before.type == "attribute_block":
        found.append(before)
        before = before.prev_named_sibling
    return found + children(outer if outer and outer.type == "type_declaration" else None, "attribute_block")


def _attributes(node: Node) -> list[Node]:
    return [each for block in _blocks(node) for each in children(block, "attribute")]


def _declare(reader: Reader, node: Node, name: str, kind: str, **more: object) -> None:
    """A signature ends with its line."""
    marks = _blocks(node)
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
    _declare(reader, node, _word(reader, field(node, "name")), _TYPES[node.type], bases=n.type_names(reader, listed))
    aspnet.controller(reader, node, _attributes(node))


def _declared(clause: Node | None) -> Node | None:
    """In `As New T()`, the brackets are read as those of an array."""
    written = field(clause, "type")
    array = child(written, "array_type")
    return array.named_children[0] if array and _is_new(clause) else written


def _is_new(clause: Node | None) -> bool:
    return bool(clause and clause.text and clause.text.lower().split()[1:2] == [b"new"])


def _method(reader: Reader, node: Node) -> None:
    own = children(field(node, "parameters"), "parameter")
    is_open = bool(own) and "paramarray " in reader.text(own[-1]).lower()
    is_extension = own and any("extension" in reader.text(each).lower() for each in d.annotations(node))
    takes = tuple(n.declared(reader, _declared(child(each, "as_clause"))) for each in own)
    _declare(
        reader,
        node,
        _word(reader, field(node, "name")) or "New",
        "constructor" if node.type == "constructor_declaration" else "method",
        gives=n.declared(reader, field(node, "return_type")),
        arity=d.arity(len(own), sum(bool(field(each, "default_value")) for each in own), is_open),
        takes=takes[: len(own) - is_open],
        receiver=takes[0] if is_extension else "",
    )
    aspnet.action(reader, node, _attributes(node))


def _member(reader: Reader, node: Node) -> None:
    name = _word(reader, field(node, "name"))
    if reader.is_in_a_type:
        _declare(reader, node, name, _MEMBERS[node.type], gives=n.declared(reader, _declared(child(node, "as_clause"))))
    else:
        n.bind(reader, name)


def _variable(reader: Reader, node: Node) -> None:
    """In `Dim a, b As T`, each name has the next type."""
    for name in children(node, "identifier"):
        rest = name.next_named_sibling
        while rest and rest.type in ("identifier", "array_rank_specifier"):
            rest = rest.next_named_sibling
        declared = _declared(rest) if rest and rest.type == "as_clause" else None
        if node.type == "for_each_statement":
            n.bind_each(reader, _word(reader, name), declared, field(node, "collection"))
            return
        value = n.held(reader, declared, rest)
        if node.parent and node.parent.type == "field_declaration":
            d.declare_among(reader, node.parent, node, _word(reader, name), "property", gives=value)
            return
        if declared or node.type != "lambda_parameter":
            n.bind(reader, _word(reader, name), value)
            aspnet.group(reader, node, _word(reader, name), rest)


def _lambda(reader: Reader, node: Node) -> None:
    call, own = node, children(node, "lambda_parameter")
    for _ in range(4):
        call = call.parent or call
    names = [_word(reader, field(each, "name")).lower() for each in own if not child(each, "as_clause")]
    n.enter_with(reader, node, names, reader.chain(field(call, "target")))


def _with(reader: Reader, node: Node) -> None:
    n.enter(reader, node, {_WITH: reader.chain(field(node, "target"))})


def _new(reader: Reader, node: Node) -> None:
    if node.type == "new_expression" or _is_new(node):
        n.construct(reader, node, n.type_name(reader, _made(node)), placed_arguments(child(node, "argument_list")))


def _made(node: Node) -> Node | None:
    written = field(node, "type")
    return array.named_child(0) if (array := child(written, "array_type")) else written


def _call(reader: Reader, node: Node) -> None:
    callee, given = reader.chain(field(node, "target")), items(field(node, "arguments"))
    if callee.lower() in (f"{SELF}.new", f"{SUPER}.new"):
        n.delegate(reader, node, callee.startswith(SUPER), placed_arguments(field(node, "arguments")))
    else:
        n.call(reader, node, callee, placed_arguments(field(node, "arguments")))
        aspnet.endpoint(reader, node, callee, given)


def _bare_call(reader: Reader, node: Node) -> None:
    """A call with no brackets, or an `AddressOf`."""
    is_address = reader.source[node.start_byte : node.start_byte + 9].lower() == b"addressof"
    if (is_address or node.type == "call_statement") and node.named_child_count:
        n.call(reader, node, reader.chain(node.named_child(0)), None if is_address else ())


def _name(reader: Reader, node: Node) -> tuple[None, str]:
    return None, _OWN.get(word := reader.text(node).lower()) or reader.aliases.get(word) or _word(reader, node)


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    if reader.text(field(node, "target")).lower() in _CASTS and (given := items(field(node, "arguments"))):
        return None, n.declared(reader, given[-1])
    target = field(node, "target")
    if reader.text(field(target, "member") or target) in SERVICE_GETTERS and (
        given := items(child(node, "type_argument_list"))
    ):
        return None, n.declared(reader, given[0])
    return target, CALL


def _access(reader: Reader, node: Node) -> tuple[Node | None, str]:
    """Inside `With`, there is nothing before the dot."""
    holder, name = field(node, "object"), _word(reader, field(node, "member")) or OPAQUE
    return holder, name if holder else f"{reader.aliases.get(_WITH, OPAQUE)}.{name}"


def _literal(reader: Reader, node: Node) -> tuple[Node | None, str]:
    kind = node.named_children[0].type if node.named_child_count else ""
    return {"string_literal": n.TEXT, "boolean_literal": n.TRUTH}.get(kind, fixed(OPAQUE))(reader, node)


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
        "lambda_expression": _lambda,
        "with_statement": _with,
        "type_parameter": lambda reader, node: n.bind_type(reader, field(node, "name")),
    },
    {
        **dict.fromkeys(("expression", "await_expression", "parenthesized_expression"), wrapped),
        "identifier": _name,
        "argument": d.last,
        **dict.fromkeys(("member_access", "with_member_access"), _access),
        "literal": _literal,
        "invocation": _result,
        "element_access": called("object"),
        "new_expression": lambda reader, node: (None, n.declared(reader, _made(node))),
    },
)
