"""Imports and exports, in ES modules and CommonJS. An export under another name is an import from the file itself."""

from tree_sitter import Node

from ....domain.code import EVERYTHING, FILE, OPAQUE, Binding, Import
from ..declarations import items
from .values import DEFAULT, ScriptReader, arguments, bare, names_in

ITSELF = ""  # as a module


def bring(reader: ScriptReader, node: Node, module: str, name: str, alias: str) -> None:
    reader.bring(node, module, name, alias)
    reader.modules[alias] = module


def import_statement(reader: ScriptReader, node: Node) -> None:
    clause = next((each for each in items(node) if each.type.endswith("_clause")), None)
    module = reader.string(node.child_by_field_name("source") or (clause and clause.child_by_field_name("source")))
    if module and not clause:
        reader.bring(node, module, "", "")
    if not module or not clause:
        return
    for each in items(clause):
        if each.type == "identifier":
            bring(reader, node, module, DEFAULT if clause.type == "import_clause" else "", reader.text(each))
        elif each.type == "namespace_import":
            bring(reader, node, module, "", reader.text(each.named_child(0)))
        elif each.type == "named_imports":
            for name, alias in _specifiers(reader, each):
                bring(reader, node, module, name, alias)


def export_statement(reader: ScriptReader, node: Node) -> None:
    """Declarations, and values that are definitions, are read when they are reached."""
    module, inner = reader.string(node.child_by_field_name("source")), items(node)
    first = inner[0] if inner else node
    if first.type == "export_clause":
        for name, alias in _specifiers(reader, first):
            reader.exported[alias] = None
            if module:
                reader.bring(node, module, name, alias)
            else:
                export(reader, node, alias, name)
    elif module and first.type == "namespace_export":
        reader.bring(node, module, "", alias := reader.text(first.named_child(0)))
        reader.exported[alias] = None
    elif module:
        reader.bring(node, module, EVERYTHING, "")
    elif (declared := node.child_by_field_name("declaration")) and is_default(node):
        export(reader, node, DEFAULT, reader.text(declared.child_by_field_name("name")))
    elif declared:
        names = (each.child_by_field_name("name") for each in (declared, *items(declared)))
        for name in filter(None, names):
            listed = [reader.text(name)] if name.type == "type_identifier" else dict(names_in(reader, name, OPAQUE))
            reader.exported.update(dict.fromkeys(listed))


def is_default(export: Node) -> bool:
    return any(each.type in (DEFAULT, "=") for each in export.children)


def export(reader: ScriptReader, node: Node, alias: str, chain: str) -> None:
    if alias == chain or reader.is_component:
        return
    if "." in chain or chain == OPAQUE:
        reader.bindings[Binding(alias, chain, FILE)] = None
    else:
        reader.imports.append(Import(ITSELF, chain, alias, FILE, node.start_point[0] + 1))


def export_value(reader: ScriptReader, node: Node, value: Node) -> None:
    """`memo(Page)` and `connect(…)(Page)` stand for what they wrap."""
    inner = value
    while inner.type == "call_expression" and (given := arguments(inner)):
        inner = given[0]
    name = reader.text(inner) if inner.type == "identifier" else ""
    is_own = name and any(each.name == name for each in reader.definitions)
    if (module := reader.required(value)) is not None:
        reader.bring(node, module, EVERYTHING, "")
        reader.bring(node, module, DEFAULT, DEFAULT)
    else:
        export(reader, node, DEFAULT, name if is_own else reader.chain(value))


def require(reader: ScriptReader, node: Node, pattern: Node, value: Node | None) -> list[str]:
    """The names that a declaration brings from a module. None, if it is no such declaration."""
    value, member = bare(value), ""
    if value and value.type == "member_expression":
        value, member = bare(value.child_by_field_name("object")), reader.text(value.child_by_field_name("property"))
    if (module := reader.required(value)) is None:
        return []
    found = [(alias, chain.partition(".")[2]) for alias, chain in names_in(reader, pattern, f"~.{member}".rstrip("."))]
    if any("." in name for _, name in found):
        return []
    for alias, name in found:
        bring(reader, node, module, name, alias)
    reader.claimed.update([value.id] if value else ())
    return [alias for alias, _ in found]


def _specifiers(reader: ScriptReader, listed: Node) -> list[tuple[str, str]]:
    pairs = ((each.child_by_field_name("name"), each.child_by_field_name("alias")) for each in items(listed))
    return [(reader.text(name).strip("'\""), reader.text(alias or name).strip("'\"")) for name, alias in pairs]
