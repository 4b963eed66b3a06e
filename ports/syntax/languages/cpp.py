"""C++."""

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, ITEM, OPAQUE, ROOT, SELF, SUPER, TYPE, Call, Facts, last_step
from .. import declarations as d
from .. import preprocessor
from ..c_types import argument, instance, split, type_name
from ..declarations import child, field, items
from ..reader import Reader, Syntax, fixed, packed
from . import c

_CASTS = ("static_cast", "dynamic_cast", "reinterpret_cast", "const_cast")
_MAKERS = ("make_unique", "make_shared")
_CLASS_NAMES = ("type_identifier", "qualified_identifier", "template_type")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(preprocessor.prepared(source))


def _namespace(reader: Reader, node: Node) -> None:
    """What an unnamed or an inline one holds is named as if it stood outside."""
    if not field(node, "name"):
        reader.alias(node, {c.UNNAMED: ""})
    elif not child(node, "inline"):
        d.declare(reader, node, d.type_name(reader, field(node, "name")), "namespace", field(node, "body"))


def _access(reader: Reader, node: Node) -> None:
    if (body := node.parent) and body.type == "field_declaration_list":
        reader.alias(body, {c.ACCESS: reader.text(node)})


def _using(reader: Reader, node: Node) -> None:
    module, _, name = (whole := d.type_name(reader, (items(node) or [None])[-1])).rpartition(".")
    if not whole:
        return
    if node.type == "using_declaration" and child(node, "namespace"):
        reader.bring(node, f"::{whole}", EVERYTHING, "")
    elif not reader.is_in_a_type:
        reader.bring(node, f"::{module}", name, reader.text(field(node, "name")) or name)


def _alias(reader: Reader, node: Node) -> None:
    bases = (type_name(reader, field(node, "type")) or OPAQUE,)
    d.declare(reader, node, reader.text(field(node, "name")), "type", None, outer=c.outermost(node), bases=bases)


def _template(reader: Reader, node: Node) -> None:
    """Its parameters hide any type of their names."""
    listed = items(field(node, "parameters"))
    names = (field(each, "name") or field(each, "declarator") or child(each, "type_identifier") for each in listed)
    reader.alias(node, {reader.text(each): OPAQUE for each in names if each})


def _note(reader: Reader, node: Node, callee: str, given: Node | None) -> None:
    """A call, with what tells overloads apart."""
    if callee.rpartition(".")[2] not in (OPAQUE, CALL, ITEM):
        values = tuple(argument(reader, each) for each in items(given))
        line, known = node.start_point[0] + 1, values if set(values) != {OPAQUE} else ()
        reader.calls.append(Call(callee, reader.scope, line, len(values), values=known))


def _construct(reader: Reader, node: Node, written: Node | None, given: Node | None) -> None:
    if name := type_name(reader, written):
        _note(reader, node, f"{TYPE}.{name}", given)


def _declaration(reader: Reader, node: Node) -> None:
    """`T a;`, `T a(b);` and `T a{b};` each construct a T."""
    written = field(node, "type")
    if c.is_local(reader) and written and written.type in _CLASS_NAMES:
        for each in node.children_by_field_name("declarator"):
            given = field(each, "value") or field(each, "parameters") or field(node, "value")
            is_plain = (field(each, "declarator") or each).type == "identifier"
            if is_plain and (not given or given.type.endswith("_list")) and "_ptr<" not in reader.text(written):
                _construct(reader, each, written, given)
    c.declaration(reader, node)


def _new(reader: Reader, node: Node) -> None:
    given = field(node, "arguments") or field(node, "value")
    _construct(reader, node, field(node, "type"), given)


def _initializer(reader: Reader, node: Node) -> None:
    """Of a base, of the class itself, or of a field, which leads nowhere."""
    if (parts := items(node)) and (name := type_name(reader, parts[0])):
        _note(reader, node, f"{SUPER}.{last_step(name)}", parts[-1])


def _type_argument(reader: Reader, node: Node, of: tuple[str, ...]) -> Node | None:
    function = field(node, "function")
    function = field(function, "name") if function and function.type == "qualified_identifier" else function
    given = items(field(function, "arguments")) if function and function.type == "template_function" else []
    return given[0] if given and reader.text(field(function, "name")) in of else None


def _call(reader: Reader, node: Node) -> None:
    if made := _type_argument(reader, node, _MAKERS):
        _construct(reader, node, made, field(node, "arguments"))
    elif not _is_defaulted(reader, node):
        function = field(node, "function")
        _note(reader, field(function, "field") or node, reader.chain(function), field(node, "arguments"))


def _is_defaulted(reader: Reader, node: Node) -> bool:
    """The grammar takes `A::A() = default;` for an assignment."""
    return not c.is_local(reader) and reader.source[node.end_byte : node.end_byte + 20].lstrip().startswith(b"= de")


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    written = _type_argument(reader, node, _CASTS + _MAKERS)
    return (None, instance(reader, written)) if written else (field(node, "function"), CALL)


def _qualified(reader: Reader, node: Node) -> tuple[None, str]:
    owner, name = split(reader, node)
    if owner.partition(".")[0] in reader.aliases:
        return None, f"{OPAQUE}.{name}"
    return None, ".".join(filter(None, (ROOT * reader.text(node).startswith("::"), owner, name))) or OPAQUE


_SYNTAX = Syntax(
    packed("cpp"),
    {
        **c.HANDLERS,
        **dict.fromkeys(("using_declaration", "namespace_alias_definition"), _using),
        **dict.fromkeys(("optional_parameter_declaration", "for_range_loop"), c.bind),
        **dict.fromkeys(("new_expression", "compound_literal_expression"), _new),
        "template_declaration": _template,
        "access_specifier": _access,
        "class_specifier": c.define_type,
        "namespace_definition": _namespace,
        "alias_declaration": _alias,
        "declaration": _declaration,
        "field_initializer": _initializer,
        "call_expression": _call,
    },
    {
        **c.LINKS,
        **dict.fromkeys(("qualified_identifier", "template_function"), _qualified),
        **dict.fromkeys(("new_expression", "compound_literal_expression"), c.LINKS["cast_expression"]),
        "this": fixed(SELF),
        "call_expression": _result,
    },
)
