"""Rust's expressions, types and patterns, as chains.

Modules, fields and methods may share a name. So a module's step ends in MODULE, and a field's begins with KEY.
What may be missing (`Option`, `Result`) is a MAP of its value, and anything else that holds values is a LIST.
"""

from collections.abc import Iterator
from typing import Any

from tree_sitter import Node

from ....domain.code import CALL, FOREIGN, ITEM, KEY, LIST, MAP, MODULE, OPAQUE
from ..blocks import DEEPEST_TYPE, BlockReader, instance, local_name, through
from ..declarations import child, field, items
from ..reader import called, fixed, wrapped

_POINTERS = frozenset({"Box", "Arc", "Rc", "Cow", "Pin", "Ref", "RefMut", "MutexGuard", "LazyLock", "Lazy"})
_EXTRACTORS = frozenset({"State", "Data", "Json", "Extension", "Form", "Query"})
_HOLDERS = "Vec VecDeque HashSet BTreeSet HashMap BTreeMap IndexMap Mutex RwLock RefCell"
_SHAPES = {"Option": MAP, "Result": MAP, **dict.fromkeys(_HOLDERS.split(), LIST)}
_PATHS = ("scoped_identifier", "scoped_type_identifier")
_LITERALS = ("string_literal", "raw_string_literal", "integer_literal", "float_literal", "boolean_literal")
_LONGEST_PATH = 12


def path_of(reader: BlockReader, node: Node | None) -> list[str]:
    """Its names as written, without type arguments. `<A as B>::c` is `A::c`."""
    names: list[str] = []
    while node and len(names) < _LONGEST_PATH:
        if node.type in _PATHS:
            names.append(reader.text(field(node, "name")))
            node = field(node, "path")
        elif node.type in ("generic_type", "generic_type_with_turbofish", "qualified_type"):
            node = field(node, "type")
        elif node.type == "bracketed_type":
            node = next(iter(items(node)), None)
        else:
            names.append(name if (name := reader.text(node)[:200]).isidentifier() else OPAQUE)
            break
    return names[::-1] if len(names) < _LONGEST_PATH else [OPAQUE]


def from_the_file(reader: BlockReader, names: list[str]) -> list[str]:
    """`self` and `super` count from the file, and not from a module that is written inside it."""
    if not names or names[0] not in ("self", "super") or not (inside := reader.namespaces()):
        return names
    rest = names[names[0] == "self" :]
    while inside and rest[:1] == ["super"]:
        inside, rest = inside[:-1], rest[1:]
    return ["self", *inside, *rest]


def chain_of(reader: BlockReader, names: list[str], position: int) -> str:
    if not names:
        return OPAQUE
    *above, name = from_the_file(reader, names) if len(names) > 1 else names
    steps = [*(each + MODULE * each[:1].islower() for each in above), name]
    if local := reader.local(steps[0], position):
        steps[0] = local.value or OPAQUE
    return ".".join(steps)


def _path(reader: BlockReader, node: Node) -> tuple[None, str]:
    return None, chain_of(reader, path_of(reader, node), node.start_byte)


def typed(reader: BlockReader, node: Node | None, depth: int = 0) -> str:
    """The chain of a value of this type."""
    if node is None or depth > DEEPEST_TYPE:
        return OPAQUE
    if node.type in ("reference_type", "pointer_type", "dynamic_type", "abstract_type"):
        return typed(reader, field(node, "type") or field(node, "trait"), depth + 1)
    if node.type in ("bounded_type", "trait_bounds"):
        return typed(reader, next(iter(items(node)), None), depth + 1)
    if node.type == "array_type":
        return f"{typed(reader, field(node, 'element'), depth + 1)}.{LIST}"
    if node.type == "generic_type":
        given = [each for each in items(field(node, "type_arguments")) if each.type != "lifetime"]
        name = "".join(path_of(reader, node)[-1:])
        if given and (name in _POINTERS or name in _SHAPES or _is_extractor(reader, name)):
            inner = typed(reader, given[1] if name.endswith("Map") and given[1:] else given[0], depth + 1)
            return f"{inner}.{_SHAPES[name]}" if name in _SHAPES else inner
    if node.type in ("type_identifier", "scoped_type_identifier", "generic_type") and reader.text(node) != "_":
        return instance(_path(reader, node)[1])
    return FOREIGN if node.type in ("primitive_type", "unit_type") else OPAQUE


def _is_extractor(reader: BlockReader, name: str) -> bool:
    """A web framework's wrapper of a handler's argument."""
    return name in _EXTRACTORS and any(each.module.startswith(("axum", "actix")) for each in reader.imports)


def names_in(reader: BlockReader, pattern: Node | None, value: str) -> Iterator[tuple[str, str]]:
    """The variables of a pattern, each with its part of the value."""
    left = [(pattern, value)] if pattern else []
    while left:
        node, value = left.pop()
        kind = field(node, "type")
        inner = [each for each in items(node) if each not in (kind, field(node, "condition"))]
        if node.type in ("identifier", "shorthand_field_identifier"):
            yield from [(name, value)] if not (name := reader.text(node))[:1].isupper() else ()
        elif node.type == "tuple_struct_pattern":
            name = "".join(path_of(reader, kind)[-1:])
            part = f"{value}.{ITEM}" if name in ("Some", "Ok") else value if name in _EXTRACTORS else OPAQUE
            left += [(each, part) for each in inner]
        elif node.type == "struct_pattern":
            whole = instance(_path(reader, kind)[1]) if kind else OPAQUE
            left += [(each, f"{whole}.{KEY}{reader.text(field(each, 'name'))}") for each in inner]
        elif node.type.endswith("_pattern"):
            left += [(each, OPAQUE if node.type in ("tuple_pattern", "slice_pattern") else value) for each in inner]


def _field(reader: BlockReader, node: Node) -> tuple[Node | None, str]:
    return field(node, "value"), KEY + reader.text(field(node, "field"))


def _indexed(_: BlockReader, node: Node) -> tuple[Node | None, str]:
    return node.named_child(0), "" if child(node, "range_expression") else ITEM


def callee_of(reader: BlockReader, call: Node) -> tuple[Node | None, str]:
    """What a method is called on, and its name; or else the function alone."""
    callee = field(call, "function")
    callee = field(callee, "function") if callee and callee.type == "generic_function" else callee
    if callee and callee.type == "field_expression":
        return field(callee, "value"), reader.text(field(callee, "field"))
    return callee, ""


def _result(reader: BlockReader, node: Node) -> tuple[Node | None, str]:
    holder, method = callee_of(reader, node)
    if not method and (given := items(field(node, "arguments"))):
        names = path_of(reader, holder)[-2:]
        if names in (["Some"], ["Ok"]):
            return given[0], MAP
        if names[1:] in (["new"], ["clone"]) and names[0] in (*_POINTERS, "Mutex", "RwLock", "RefCell"):
            return given[0], _SHAPES.get(names[0], "")
    return holder, f"{method}.{CALL}" if method else CALL


LINKS: dict[str, Any] = {
    **dict.fromkeys(("identifier", "type_identifier", "self"), local_name),
    **dict.fromkeys((*_PATHS, "generic_type", "generic_type_with_turbofish"), _path),
    **dict.fromkeys(("parenthesized_expression", "await_expression", "unary_expression"), wrapped),
    **dict.fromkeys(_LITERALS, fixed(FOREIGN)),
    "try_expression": through(step=ITEM),
    "index_expression": _indexed,
    "field_expression": _field,
    "call_expression": _result,
    "struct_expression": called("name"),
    "generic_function": through("function"),
    "reference_expression": through("value"),
}
