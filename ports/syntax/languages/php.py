"""PHP. A name with a namespace is made whole here, and imported under that whole name."""

import re

from tree_sitter import Node

from ....domain.code import (
    CALL,
    EACH,
    EVERYTHING,
    FILE,
    FOREIGN,
    ITEM,
    LIST,
    OPAQUE,
    OWN_TYPE,
    RETURNED,
    SELF,
    SUPER,
    Facts,
)
from ..reader import Reader, Syntax, fixed, packed, wrapped
from ..routes import laravel

_KINDS = {f"{kind}_declaration": kind for kind in ("class", "interface", "trait", "enum")}
_NAMES = ("name", "qualified_name", "relative_scope")
_OWN = {"self": OWN_TYPE, "static": OWN_TYPE, "parent": SUPER}
_PLAIN = {
    **dict.fromkeys(["array", "string", "int", "float", "bool", "void", "never", "iterable", "callable"], FOREIGN),
    **dict.fromkeys(("mixed", "object", "T"), OPAQUE),
    **dict.fromkeys(("self", "static", "$this"), SELF),
}
_LISTED = re.compile(r"([\w\\]+)\[\]|(?:array|list|iterable)<(?:\w+, ?)?([\w\\]+)>")
_CLASS_NAME = re.compile(r"\\?\w+(?:\\\w+)*")
_MEMBER_CALLS = ("member_call_expression", "nullsafe_member_call_expression", "scoped_call_expression")
_INCLUDES = tuple(f"{word}{once}_expression" for word in ("require", "include") for once in ("", "_once"))


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source)


def _field(reader: Reader, node: Node, name: str) -> str:
    return reader.text(node.child_by_field_name(name))


def _chain_of(reader: Reader, node: Node, name: str) -> str:
    if "\\" not in name:
        return _OWN.get(name, name)
    first, _, rest = name.partition("\\")
    used = next((each.module for each in reader.imports if each.alias == first), "") if first else ""
    whole = "\\".join(filter(None, (used, rest) if used or not first else (reader.package, name)))
    if (FILE, whole) not in reader.settled:
        reader.settled[FILE, whole] = None
        reader.bring(node, whole, "", f"\\{whole}")
        reader.imports[-1] = reader.imports[-1]._replace(scope=FILE)
    return f"\\{whole}." + whole.rpartition("\\")[2]


def _declared(reader: Reader, node: Node, written: str) -> str:
    """A value of a type that is declared, in the code or in a doc comment."""
    options = [each for each in written.replace(" ", "").lstrip("?").split("|") if each not in ("null", "false")]
    if len(options) != 1:
        return OPAQUE
    if listed := _LISTED.fullmatch(options[0]):
        return f"{_declared(reader, node, listed[1] or listed[2])}.{LIST}"
    name = options[0].partition("<")[0]
    return _PLAIN.get(name) or (f"{_chain_of(reader, node, name)}.{CALL}" if _CLASS_NAME.fullmatch(name) else OPAQUE)


def _typed(reader: Reader, node: Node, field: str, doc: str, tag: str) -> str:
    """Empty if it has no type. A doc comment may say what an array holds."""
    written = _field(reader, node, field)
    said = re.search(tag, doc) if doc and written.lstrip("?") in ("", "array", "iterable") else None
    return _declared(reader, node, said[1] if said else written) if said or written else ""


def _namespace(reader: Reader, node: Node) -> None:
    reader.package = reader.package or _field(reader, node, "name")


def _use(reader: Reader, node: Node) -> None:
    group = node.child_by_field_name("body")
    prefix = next((reader.text(each) + "\\" for each in node.named_children if each.type == "namespace_name"), "")
    for clause in (group or node).named_children:
        if clause.type == "namespace_use_clause" and clause.named_child_count:
            whole = (prefix + reader.text(clause.named_child(0))).lstrip("\\")
            name = whole.rpartition("\\")[2]
            reader.bring(clause, whole, name, _field(reader, clause, "alias") or name)


def _include(reader: Reader, node: Node) -> None:
    if found := re.search(r"""["']([^"'$]+\.php)["']""", reader.text(node)[:400]):
        reader.bring(
            node, "./" + "../" * ("dirname(__DIR__)" in reader.text(node)) + found[1].lstrip("/"), EVERYTHING, ""
        )


def _define(reader: Reader, node: Node, name: str, kind: str, bases: tuple[str, ...] = ()) -> None:
    body, start = node.child_by_field_name("body"), node.child_by_field_name("attributes")
    head = reader.source[start.end_byte if start else node.start_byte : body.start_byte if body else node.end_byte]
    signature = head[:1600].decode(errors="replace")
    is_private = "private" in signature.partition("(")[0].split()
    reader.define(node, name, kind, body, signature=signature, is_private=is_private, bases=bases)


def _type(reader: Reader, node: Node) -> None:
    body = node.child_by_field_name("body")
    lists = [each for each in body.named_children if each.type == "use_declaration"] if body else []
    lists += (each for each in node.named_children if each.type in ("base_clause", "class_interface_clause"))
    bases = tuple(reader.chain(each) for listed in lists for each in listed.named_children if each.type in _NAMES)
    name = _field(reader, node, "name") or "class@anonymous"
    _define(reader, node, name, _KINDS.get(node.type, "class"), bases=bases)
    for kind, field in re.findall(r"@property(?:-read)? +(\S+) +(\$\w+)", reader.definitions[-1].doc):
        reader.bind(field, _declared(reader, node, kind))


def _function(reader: Reader, node: Node) -> None:
    name = _field(reader, node, "name")
    kind = "function" if node.type == "function_definition" else "constructor" if name == "__construct" else "method"
    _define(reader, node, name, kind)
    own = reader.definitions[-1]
    reader.definitions[-1] = own._replace(gives=_typed(reader, node, "return_type", own.doc, r"@return +(\S+)"))
    for name, value, is_field in _parameters(reader, node, own.doc):
        reader.bind(name, value)
        if value != OPAQUE:
            reader.settled[reader.scope, name] = None
        if is_field:
            reader.bind(f"{SELF}.{name}", value)


def _parameters(reader: Reader, node: Node, doc: str) -> list[tuple[str, str, bool]]:
    found: list[tuple[str, str, bool]] = []
    listed = node.child_by_field_name("parameters")
    for each in listed.named_children if listed else ():
        if name := _field(reader, each, "name").lstrip("&"):
            value = _typed(reader, each, "type", doc, rf"@param +(\S+) +{re.escape(name)}\b") or OPAQUE
            value = f"{value}.{LIST}" if each.type == "variadic_parameter" else value
            found.append((name, value, each.type == "property_promotion_parameter"))
    return found


def _closure(reader: Reader, node: Node) -> None:
    reader.alias(node, {RETURNED: OPAQUE, **{name: value for name, value, _ in _parameters(reader, node, "")}})


def _property(reader: Reader, node: Node) -> None:
    before = node.prev_named_sibling
    doc = reader.text(before) if before and before.type == "comment" else ""
    for each in node.named_children:
        if each.type == "property_element":
            reader.bind(_field(reader, each, "name"), _typed(reader, node, "type", doc, r"@var +(\S+)") or OPAQUE)


def _constant(reader: Reader, node: Node) -> None:
    name = _field(reader, node, "name") or reader.text(next(iter(node.named_children), None))
    is_case = node.type == "enum_case"
    signature = reader.text(node).partition("\n")[0][:120]
    reader.define(node, name, "constant", None, signature=signature, gives=SELF if is_case else FOREIGN)
    reader.leave()


def _assign(reader: Reader, target: Node | None, value: str) -> None:
    if target and target.type in ("list_literal", "by_ref"):
        for name in re.findall(r"\$\w+", reader.text(target)):
            reader.bind(name)
    elif (
        re.fullmatch(r"(?:@self\.)?\$\w+", name := reader.chain(target)) and (reader.scope, name) not in reader.settled
    ):
        reader.bind(name, value)


def _assignment(reader: Reader, node: Node) -> None:
    if (right := node.child_by_field_name("right")) and right.type != "null":
        _assign(reader, node.child_by_field_name("left"), reader.chain(right))


def _loop(reader: Reader, node: Node) -> None:
    if len(parts := node.named_children) > 1:
        target = parts[1].named_children[-1] if parts[1].type == "pair" and parts[1].named_child_count else parts[1]
        _assign(reader, target, f"{reader.chain(parts[0])}.{EACH}")


def _catch(reader: Reader, node: Node) -> None:
    reader.alias(node, {_field(reader, node, "name"): _declared(reader, node, _field(reader, node, "type"))})


def _return(reader: Reader, node: Node) -> None:
    is_untyped = reader.scope != FILE and not reader.definitions[reader.scope].gives and RETURNED not in reader.aliases
    if is_untyped and node.named_child_count and node.named_children[0].type != "null":
        reader.bind(RETURNED, reader.chain(node.named_child(0)))


def _call(reader: Reader, node: Node) -> None:
    chain = reader.chain(node).removesuffix(f".{CALL}")
    if node.type == "function_call_expression":
        chain = reader.chain(node.child_by_field_name("function"))
    if (name := chain.rpartition(".")[2]).isidentifier() or name == OWN_TYPE:
        reader.call(node.child_by_field_name("name") or node, chain)
    if node.type in _MEMBER_CALLS and name in laravel.CALLS:
        laravel.called(reader, node, name)


def _variable(reader: Reader, node: Node) -> tuple[None, str]:
    name = reader.text(node)
    return None, SELF if name == "$this" else reader.aliases.get(name, name)


def _member(reader: Reader, node: Node) -> tuple[Node | None, str]:
    holder, name = node.child_by_field_name("object") or node.child_by_field_name("scope"), _field(reader, node, "name")
    if node.type == "scoped_property_access_expression":
        name = name.removeprefix("$")
    if not name.isidentifier():
        return None, OPAQUE
    return holder, f"{name}.{CALL}" if node.type in _MEMBER_CALLS else f"${name}"


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    made = (
        re.fullmatch(r"(?:app|resolve)\(([\w\\]+)::class\)", reader.text(node))
        if node.end_byte - node.start_byte < 200
        else None
    )
    return (None, _declared(reader, node, made[1])) if made else (node.child_by_field_name("function"), CALL)


def _of_class(reader: Reader, node: Node) -> tuple[Node | None, str]:
    parts = node.named_children
    name = reader.text(parts[-1]) if len(parts) == 2 else OPAQUE
    return next(iter(parts), None), "" if name == "class" else name


_SYNTAX = Syntax(
    packed("php"),
    {
        **dict.fromkeys((*_KINDS, "anonymous_class"), _type),
        **dict.fromkeys(("function_definition", "method_declaration"), _function),
        **dict.fromkeys(("anonymous_function", "arrow_function"), _closure),
        **dict.fromkeys(("const_element", "enum_case"), _constant),
        **dict.fromkeys((*_MEMBER_CALLS, "function_call_expression", "object_creation_expression"), _call),
        **dict.fromkeys(_INCLUDES, _include),
        "namespace_definition": _namespace,
        "namespace_use_declaration": _use,
        "property_declaration": _property,
        "assignment_expression": _assignment,
        "foreach_statement": _loop,
        "catch_clause": _catch,
        "return_statement": _return,
    },
    {
        **dict.fromkeys(_NAMES, lambda reader, node: (None, _chain_of(reader, node, reader.text(node)))),
        **dict.fromkeys((*_MEMBER_CALLS, "member_access_expression", "nullsafe_member_access_expression"), _member),
        "scoped_property_access_expression": _member,
        "variable_name": _variable,
        "function_call_expression": _result,
        "class_constant_access_expression": _of_class,
        "object_creation_expression": lambda _, node: (next(iter(node.named_children), None), CALL),
        "subscript_expression": lambda _, node: (next(iter(node.named_children), None), ITEM),
        **dict.fromkeys(("parenthesized_expression", "clone_expression"), wrapped),
        **dict.fromkeys(("string", "encapsed_string", "integer", "array_creation_expression"), fixed(FOREIGN)),
    },
)
