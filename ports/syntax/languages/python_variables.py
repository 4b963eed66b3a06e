"""Python's variables: every way of binding a name, so that each hides what it should."""

from tree_sitter import Node

from ....domain.code import CALL, EACH, EXPORTED, FILE, FOREIGN, OPAQUE, RETURNED, SELF, TYPES, Binding
from ..reader import Reader
from ..routes import python as routes
from .python_values import alternatives, annotated

_GROUPS = frozenset(
    {"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "list_splat_pattern", "as_pattern_target"}
    | {"dictionary_splat_pattern", "list_splat", "parenthesized_expression"}
)
_LONGEST_CONSTANT = 120
_COMPREHENSIONS = ("list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression")


def _targets(reader: Reader, node: Node | None) -> list[str]:
    """The variables and own fields that it assigns to."""
    found: list[str] = []
    waiting = [node] if node else []
    for each in waiting:
        if (kind := each.type) == "identifier":
            found.append(reader.text(each))
        elif kind in _GROUPS:
            waiting += each.named_children
        elif kind == "attribute" and reader.aliases.get(reader.text(each.child_by_field_name("object"))) == SELF:
            found.append(f"{SELF}.{reader.text(each.child_by_field_name('attribute'))}")
    return found


def _assign(reader: Reader, target: Node | None, value: str) -> None:
    is_whole = target is not None and target.type in ("identifier", "attribute")
    for name in _targets(reader, target):
        _bind(reader, name, value if is_whole else OPAQUE)


def _bind(reader: Reader, name: str, value: str) -> None:
    home = reader.settled.get((reader.scope, name), reader.scope)
    if home == reader.scope:
        reader.bindings[Binding(name, value, reader.scope)] = None
    elif home == FILE:
        reader.bindings[Binding(name, OPAQUE if value.startswith("@") else value, FILE)] = None


def declare(reader: Reader, name: str, annotation: Node) -> None:
    """A declared type holds, whatever is assigned later."""
    reader.bind(name, value := annotated(reader, annotation))
    if value != OPAQUE:
        reader.settled[reader.scope, name] = None


def parameter_name(parameter: Node) -> Node | None:
    node = parameter
    while node and node.type != "identifier":
        node = node.named_child(0) if node.named_child_count else None
    return node


def _assignment(reader: Reader, node: Node) -> None:
    left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
    if left is None or left.type not in ("identifier", "attribute"):
        _assign(reader, left, OPAQUE)
        return
    declared, scope = node.child_by_field_name("type"), reader.scope
    is_local = scope != FILE and reader.definitions[scope].kind not in TYPES
    for name in _targets(reader, left):
        values = [annotated(reader, declared)] if declared else []
        is_declared = values not in ([], [OPAQUE])
        values = values if is_declared else alternatives(reader, right)
        if right and values and values[0].endswith(routes.MAKERS):
            routes.made(reader, right, name)
        if name == "__all__" and scope == FILE:
            _exports(reader, right)
        elif not is_local and name.isupper() and len(name) > 1:
            _constant(reader, node, name, values[0] if len(values) == 1 else OPAQUE)
        elif declared and is_declared:
            declare(reader, name, declared)
        elif values or "." in name or reader.is_in_a_type:
            for value in values or [OPAQUE]:
                _bind(reader, name, value)


def _constant(reader: Reader, node: Node, name: str, value: str) -> None:
    if (reader.scope, name) not in reader.settled:
        reader.settled[reader.scope, name] = None
        text = reader.source[node.start_byte : min(node.end_byte, node.start_byte + _LONGEST_CONSTANT + 1)]
        signature = text[:_LONGEST_CONSTANT].decode(errors="ignore") + "…" * (len(text) > _LONGEST_CONSTANT)
        reader.define(node, name, "constant", None, signature=signature, gives=value, is_private=name[0] == "_")
        reader.leave()


def _exports(reader: Reader, listed: Node | None) -> None:
    items = [each for each in listed.named_children if each.type != "comment"] if listed else []
    is_plain = listed and listed.type in ("list", "tuple") and all(each.type == "string" for each in items)
    names = (reader.text(each).strip("\"'") for each in items)
    reader.bind(EXPORTED, ".".join((*names, FOREIGN)) if is_plain else OPAQUE)


def _augmented(reader: Reader, node: Node) -> None:
    if reader.scope == FILE and reader.text(node.child_by_field_name("left")) == "__all__":
        _exports(reader, node.child_by_field_name("right"))


def _loop(reader: Reader, node: Node) -> None:
    _assign(reader, node.child_by_field_name("left"), f"{reader.chain(node.child_by_field_name('right'))}.{EACH}")


def _renamed(reader: Reader, node: Node) -> None:
    """After `with`, `except` or `case`."""
    alias, parent = node.child_by_field_name("alias"), node.parent
    if not alias or not alias.named_child_count or not parent:
        _assign(reader, node.named_child(node.named_child_count - 1), OPAQUE)
        return
    value = reader.chain(node.named_child(0))
    entering = "__aenter__" if (up := parent.parent) and (up := up.prev_sibling) and up.prev_sibling else "__enter__"
    is_caught = parent.type.startswith("except")
    _assign(reader, alias.named_child(0), f"{value}.{CALL}" if is_caught else f"{value}.{entering}.{CALL}")


def _captured(reader: Reader, node: Node) -> None:
    """In a `case`, a name that stands alone is a new variable."""
    last = node.named_child(node.named_child_count - 1) if node.named_child_count else None
    if last and last.type in ("dotted_name", "identifier") and (name := reader.text(last)).isidentifier():
        _bind(reader, name, OPAQUE)


def _walrus(reader: Reader, node: Node) -> None:
    _assign(reader, node.child_by_field_name("name"), reader.chain(node.child_by_field_name("value")))


def _elsewhere(reader: Reader, node: Node) -> None:
    for each in node.named_children:
        reader.settled[reader.scope, reader.text(each)] = FILE if node.type == "global_statement" else None


def _lambda(reader: Reader, node: Node) -> None:
    if parameters := node.child_by_field_name("parameters"):
        reader.alias(node, {reader.text(parameter_name(each)): OPAQUE for each in parameters.named_children})


def _comprehension(reader: Reader, node: Node) -> None:
    for clause in node.named_children:
        if clause.type == "for_in_clause" and (left := clause.child_by_field_name("left")):
            source, names = reader.chain(clause.child_by_field_name("right")), _targets(reader, left)
            is_plain = left.type == "identifier" and source.partition(".")[0] not in names and source.count(".") < 8
            reader.alias(node, dict.fromkeys(names, f"{source}.{EACH}" if is_plain else OPAQUE))


def _returned(reader: Reader, node: Node) -> None:
    if reader.scope != FILE and not reader.definitions[reader.scope].gives and node.named_child_count:
        for value in alternatives(reader, node.named_child(0)):
            reader.bind(RETURNED, value)


HANDLERS = {
    "assignment": _assignment,
    "augmented_assignment": _augmented,
    "for_statement": _loop,
    "as_pattern": _renamed,
    "named_expression": _walrus,
    "lambda": _lambda,
    "return_statement": _returned,
    **dict.fromkeys(("case_pattern", "keyword_pattern", "splat_pattern"), _captured),
    **dict.fromkeys(("global_statement", "nonlocal_statement"), _elsewhere),
    **dict.fromkeys(_COMPREHENSIONS, _comprehension),
}
