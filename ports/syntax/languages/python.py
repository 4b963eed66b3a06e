"""Python."""

from tree_sitter import Node

from ....domain.code import CALL, EVERYTHING, FOREIGN, OPAQUE, SELF, SUPER, Facts
from ..reader import Reader, Syntax, fixed, member, packed, wrapped

_LITERALS = ("string", "concatenated_string", "integer", "float", "list", "dictionary", "set", "tuple")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source, _finish)


def _finish(reader: Reader, root: Node) -> None:
    reader.purpose = _docstring(reader, root)


def _docstring(reader: Reader, body: Node | None) -> str:
    first = body and body.named_child_count and body.named_child(0)
    while first and first.type == "comment":
        first = first.next_named_sibling
    if first and first.type == "expression_statement":
        first = first.named_child(0)
    if not first or first.type != "string":
        return ""
    return "\n".join(line.strip() for line in reader.text(first).lstrip("rRuU").strip("\"'").split("\n")).strip()


def _instance(reader: Reader, annotation: Node | None) -> str:
    return f"{reader.chain(annotation)}.{CALL}" if annotation else OPAQUE


def _definition(reader: Reader, node: Node) -> None:
    name, body, parent = reader.text(node.child_by_field_name("name")), node.child_by_field_name("body"), node.parent
    outer = parent if parent and parent.type == "decorated_definition" else None
    doc, is_private = _docstring(reader, body), name.startswith("_") and not name.endswith("__")
    if node.type == "class_definition":
        listed = node.child_by_field_name("superclasses")
        bases = (
            tuple(reader.chain(each) for each in listed.named_children if each.type != "keyword_argument")
            if listed
            else ()
        )
        reader.define(node, name, "class", body, outer, doc=doc, bases=bases, is_private=is_private)
        return
    kind = ("constructor" if name == "__init__" else "method") if reader.is_in_a_type else "function"
    gives = _instance(reader, node.child_by_field_name("return_type"))
    reader.define(node, name, kind, body, outer, doc=doc, gives=gives, is_private=is_private)
    parameters = node.child_by_field_name("parameters")
    for each in parameters.named_children if parameters else ():
        word = each if each.type == "identifier" else each.named_child(0) if each.named_child_count else None
        if word and (own := reader.text(word)) not in ("self", "cls"):
            reader.bind(own, _instance(reader, each.child_by_field_name("type")))


def _assignment(reader: Reader, node: Node) -> None:
    left, declared = node.child_by_field_name("left"), node.child_by_field_name("type")
    name = reader.chain(left)
    if name != OPAQUE and name.count(".") == name.startswith(SELF):
        reader.bind(name, _instance(reader, declared) if declared else reader.chain(node.child_by_field_name("right")))


def _import(reader: Reader, node: Node) -> None:
    origin = reader.text(node.child_by_field_name("module_name"))
    if any(child.type == "wildcard_import" for child in node.children):
        reader.bring(node, origin, EVERYTHING, "")
    for each in node.children_by_field_name("name"):
        name = reader.text(each.child_by_field_name("name") or each)
        alias = reader.text(each.child_by_field_name("alias"))
        if origin:
            reader.bring(node, origin, name, alias or name)
            continue
        top = name.partition(".")[0]
        reader.bring(node, name if alias else top, "", alias or top)
        if top != name and not alias:
            reader.bring(node, name, "", "")


def _name(reader: Reader, node: Node) -> tuple[None, str]:
    name = reader.text(node)
    return None, SELF if name in ("self", "cls") else name


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    callee = node.child_by_field_name("function")
    return (
        (None, SUPER) if callee and callee.type == "identifier" and reader.text(callee) == "super" else (callee, CALL)
    )


_SYNTAX = Syntax(
    packed("python"),
    {
        "function_definition": _definition,
        "class_definition": _definition,
        "assignment": _assignment,
        "import_statement": _import,
        "import_from_statement": _import,
        "call": lambda reader, node: reader.call(node, reader.chain(node.child_by_field_name("function"))),
    },
    {
        "identifier": _name,
        "attribute": member("object", "attribute"),
        "call": _result,
        **dict.fromkeys(("parenthesized_expression", "await", "type"), wrapped),
        **dict.fromkeys(_LITERALS, fixed(FOREIGN)),
    },
)
