"""Python: its definitions, imports and calls."""

from tree_sitter import Node

from ....domain.code import EVERYTHING, EXPORTED, FILE, ITEM, OPAQUE, OWN_TYPE, SELF, Call, Facts
from ..reader import Reader, Syntax, packed
from ..routes import python as routes
from . import python_variables as variables
from .python_values import LINKS, annotated

_PROPERTIES = frozenset({"property", "cached_property", "abstractproperty", "setter", "getter", "deleter"})
_TAKE_THE_CLASS = ("__new__", "__init_subclass__", "__class_getitem__")
_ADD_NO_MEMBERS = frozenset({"object", "ABC", "Generic", "Protocol"})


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
    text = reader.text(first).lstrip("rRuU")
    quotes = 3 if text.startswith(('"""', "'''")) else 1
    return "\n".join(map(str.strip, text[quotes:-quotes].split("\n"))).strip() if text[0] in "\"'" else ""


def _define(reader: Reader, node: Node, outer: Node | None, name: str, kind: str, **more: object) -> None:
    body, is_private = node.child_by_field_name("body"), name.startswith("_") and not name.endswith("__")
    colon = body and body.prev_sibling
    while colon and colon.type == "comment":
        colon = colon.prev_sibling
    reader.define(node, name, kind, colon, outer, doc=_docstring(reader, body), is_private=is_private, **more)
    reader.body_start = body.start_byte if body else 0


def _decorated(node: Node) -> tuple[Node | None, list[Node]]:
    before = node.prev_sibling
    outer = node.parent if before and before.type in ("decorator", "comment") else None
    if outer is None or outer.type != "decorated_definition":
        return None, []
    marks = (each for each in outer.named_children if each.type == "decorator" and each.named_child_count)
    return outer, [each.named_children[0] for each in marks]


def _class(reader: Reader, node: Node) -> None:
    listed, (outer, decorators) = node.child_by_field_name("superclasses"), _decorated(node)
    written = (
        [each for each in listed.named_children if each.type not in ("keyword_argument", "comment")] if listed else []
    )
    chains = (reader.chain(each).removesuffix(f".{ITEM}") for each in written)
    bases = tuple(chain for chain in chains if chain.rpartition(".")[2] not in _ADD_NO_MEMBERS)
    _define(reader, node, outer, reader.text(node.child_by_field_name("name")), "class", bases=bases)
    reader.alias(node, {name: OPAQUE for name, chain in reader.aliases.items() if chain in (SELF, OWN_TYPE)})
    routes.decorated(reader, decorators)


def _function(reader: Reader, node: Node) -> None:
    name, (outer, decorators) = reader.text(node.child_by_field_name("name")), _decorated(node)
    marks = {reader.text(each).rpartition(".")[2] for each in decorators}
    is_method, kind = reader.is_in_a_type, "function"
    if is_method:
        kind = "constructor" if name == "__init__" else "method" if _PROPERTIES.isdisjoint(marks) else "property"
    returns = node.child_by_field_name("return_type")
    gives = annotated(reader, returns) if returns else ""
    _define(reader, node, outer, name, kind, gives=gives, is_prototype="overload" in marks)
    receiver = "" if not is_method or "staticmethod" in marks else SELF
    _parameters(
        reader, node, OWN_TYPE if receiver and ("classmethod" in marks or name in _TAKE_THE_CLASS) else receiver
    )
    routes.decorated(reader, decorators)


def _parameters(reader: Reader, node: Node, receiver: str) -> None:
    listed = node.child_by_field_name("parameters")
    aliases = {"self": SELF} if receiver == OWN_TYPE else {}  # as in `self = object.__new__(cls)`
    for each in listed.named_children if listed else ():
        if not (name := reader.text(variables.parameter_name(each))):
            continue
        is_several = reader.source[each.start_byte] == ord("*")
        if receiver and not is_several:
            aliases[name] = receiver
        else:
            if name in reader.aliases or name in aliases:
                aliases[name] = name
            if not is_several and (declared := each.child_by_field_name("type")):
                variables.declare(reader, name, declared)
            else:
                reader.bind(name)
        receiver = ""
    reader.alias(node, aliases)


def _import(reader: Reader, node: Node) -> None:
    origin = "".join(reader.text(node.child_by_field_name("module_name")).split())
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


def _call(reader: Reader, node: Node) -> None:
    """A decorator is called too. Defaults and bases are worked out in the scope around their definition."""
    is_call = node.type == "call"
    callee = node.child_by_field_name("function") if is_call else next(iter(node.named_children), None)
    if callee is None:
        return
    chain, scope = reader.chain(callee).removesuffix(f".{ITEM}" if callee.type == "subscript" else ""), reader.scope
    name = chain.rpartition(".")[2]
    if (name.isidentifier() and (callee.type != "subscript" or name[0].isupper())) or name == OWN_TYPE:
        scope = reader.definitions[scope].scope if scope != FILE and node.start_byte < reader.body_start else scope
        reader.calls.append(Call(chain, scope, callee.end_point[0] + 1))
        if name in routes.CALLS and is_call:
            routes.called(reader, node, chain)
        elif scope == FILE and chain.startswith("__all__."):
            reader.bind(EXPORTED)


_SYNTAX = Syntax(
    packed("python"),
    {
        "function_definition": _function,
        "class_definition": _class,
        **dict.fromkeys(("import_statement", "import_from_statement"), _import),
        **dict.fromkeys(("call", "decorator"), _call),
        **variables.HANDLERS,
    },
    LINKS,
)
