"""Erlang. A function's clauses are one definition, and each arity is another function."""

import re

from tree_sitter import Node

from ....domain.code import A_MACRO, EVERYTHING, FILE, OPAQUE, ROOT, Facts, Import
from .. import declarations as d
from ..declarations import child, children, field, items
from ..reader import Reader, Syntax, packed

_TYPES = {"record_decl": "struct", "type_alias": "type", "opaque": "type"}
# Each takes a module, a name and a list of arguments.
_STARTER = re.compile(r"(?:erlang:|proc_lib:)?(?:apply|hibernate|spawn(?:_link|_monitor)?)|proc_lib:start(?:_link)?")
_NOT_RUN = {"is_run": ""}  # in a type or a pattern, nothing is called or made
_PATTERNS = {
    **dict.fromkeys(("function_clause", "fun_clause"), "args"),
    **dict.fromkeys(("cr_clause", "catch_clause"), "pat"),
    **dict.fromkeys(("match_expr", "cond_match_expr", "generator"), "lhs"),
}


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source, _finish)


def _atom(reader: Reader, node: Node | None) -> str:
    if node and node.type == "macro_call_expr" and reader.text(node) == "?MODULE":
        return reader.package or OPAQUE
    return reader.text(node).strip("'").replace(".", " ") if node and node.type == "atom" else OPAQUE


def _named(reader: Reader, node: Node) -> tuple[str, int]:
    """Of `name/2`."""
    digits = reader.text(field(field(node, "arity"), "value"))
    return _atom(reader, field(node, "fun")), int(digits) if digits.isdecimal() and len(digits) < 4 else -1


def _finish(reader: Reader, root: Node) -> None:
    """A function is private unless it is exported."""
    if not reader.package or any("export_all" in reader.text(it) for it in children(root, "compile_options_attribute")):
        return
    exported = {
        _named(reader, each) for listed in children(root, "export_attribute") for each in children(listed, "fa")
    }
    for number, each in enumerate(reader.definitions):
        if each.kind == "function" and not each.is_prototype and (each.name, each.arity[0]) not in exported:
            reader.definitions[number] = each._replace(is_private=True)


def _module(reader: Reader, node: Node) -> None:
    reader.package = _atom(reader, field(node, "name"))


def _import(reader: Reader, node: Node) -> None:
    for name, count in (_named(reader, each) for each in children(node, "fa")):
        reader.bring(node, _atom(reader, field(node, "module")), name, f"{name}/{count}")


def _behaviour(reader: Reader, node: Node) -> None:
    reader.bring(node, _atom(reader, field(node, "name")), "", "")


def _include(reader: Reader, node: Node) -> None:
    reader.bring(node, reader.text(field(node, "file")).strip('"'), EVERYTHING, "")


def _doc(reader: Reader, node: Node) -> str:
    """The text of a `-doc` or `-moduledoc`."""
    return reader.text(child(field(node, "value"), "string") or child(node, "string")).strip('"').strip()


def _attribute(reader: Reader, node: Node) -> None:
    if reader.text(node).startswith("-moduledoc"):
        reader.purpose = _doc(reader, node)


def _form_before(node: Node) -> Node | None:
    before = node.prev_named_sibling
    while before and before.type == "comment":
        before = before.prev_named_sibling
    return before


def _function(reader: Reader, node: Node) -> None:
    if (clause := child(node, "function_clause")) is None:
        return
    name, count = _atom(reader, field(clause, "name")), len(items(field(clause, "args")))
    latest = reader.definitions[-1] if reader.definitions else None
    is_same = latest and (latest.name, latest.kind, latest.arity) == (name, "function", (count, count))
    if is_same and (before := _form_before(node)) and before.type == "fun_decl":
        reader.resume(node)
        return
    outer, signature, doc = node, "", ""
    while (before := outer.prev_named_sibling) and (before.type == "spec" or reader.text(before).startswith("-doc")):
        if before.type == "spec" and _atom(reader, field(before, "fun")) != name:
            break
        outer, doc = before, doc or _doc(reader, before)
        signature = reader.text(before).removeprefix("-spec").rstrip(".") if before.type == "spec" else signature
    body = field(clause, "body")
    reader.define(node, name, "function", body, outer, signature=signature, doc=doc, arity=(count, count))


def _callback(reader: Reader, node: Node) -> None:
    count = len(items(field(field(node, "sigs"), "args")))
    reader.define(node, _atom(reader, field(node, "fun")), "function", None, arity=(count, count), is_prototype=True)
    reader.alias(node, _NOT_RUN)


def _type(reader: Reader, node: Node) -> None:
    name = field(node, "name")
    reader.define(node, _atom(reader, field(name, "name") or name), _TYPES[node.type], None)
    reader.alias(node, _NOT_RUN if node.type != "record_decl" else {})


def _macro(reader: Reader, node: Node) -> None:
    listed = field(head := field(node, "lhs"), "args")
    arity = d.arity(len(items(listed))) if listed else ()
    d.declare(reader, node, reader.text(field(head, "name")), "macro", None, arity=arity, is_private=False)


def _pattern(reader: Reader, node: Node) -> None:
    if pattern := field(node, _PATTERNS[node.type]):
        reader.alias(pattern, _NOT_RUN)


def _remote(reader: Reader, node: Node, module: Node | None, name: Node | None, count: int) -> None:
    holder, function = _atom(reader, module), _atom(reader, name)
    reader.call(node, f"{OPAQUE}.{function}" if holder == OPAQUE else f"{ROOT}.{holder}.{function}", count)
    if holder not in (OPAQUE, reader.package) and (FILE, holder) not in reader.settled:
        reader.settled[FILE, holder] = None
        reader.imports.append(Import(holder, "", "", FILE, node.start_point[0] + 1))


def _call(reader: Reader, node: Node) -> None:
    if "is_run" in reader.aliases or (callee := field(node, "expr")) is None:
        return
    given = items(field(node, "args"))
    if callee.type == "remote":
        _remote(reader, node, field(field(callee, "module"), "module"), field(callee, "fun"), len(given))
    else:
        reader.call(node, _atom(reader, callee), len(given))
    if len(given) == 3 and given[2].type == "list" and _STARTER.fullmatch(reader.text(callee)):
        _remote(reader, node, given[0], given[1], -1 if child(given[2], "pipe") else len(items(given[2])))


def _reference(reader: Reader, node: Node) -> None:
    name, count = _named(reader, node)
    if module := field(node, "module"):
        _remote(reader, node, field(module, "name"), field(node, "fun"), count)
    else:
        reader.call(node, name, count)


def _use_macro(reader: Reader, node: Node) -> None:
    name, given = reader.text(field(node, "name")), field(node, "args")
    if given and name.isidentifier():
        reader.call(node, f"{A_MACRO}.{name}", len(items(given)))


def _record(reader: Reader, node: Node) -> None:
    if reader.scope != FILE and "is_run" not in reader.aliases:
        d.construct(reader, node, _atom(reader, field(field(node, "name"), "name")), -1)


_SYNTAX = Syntax(
    packed("erlang"),
    {
        **dict.fromkeys(_TYPES, _type),
        **dict.fromkeys(("pp_include", "pp_include_lib"), _include),
        **dict.fromkeys(("internal_fun", "external_fun"), _reference),
        **dict.fromkeys(_PATTERNS, _pattern),
        **dict.fromkeys(("spec", "field_type"), lambda reader, node: reader.alias(node, _NOT_RUN)),
        "module_attribute": _module,
        "import_attribute": _import,
        "behaviour_attribute": _behaviour,
        "wild_attribute": _attribute,
        "fun_decl": _function,
        "callback": _callback,
        "pp_define": _macro,
        "call": _call,
        "macro_call_expr": _use_macro,
        "record_expr": _record,
    },
    {},
)
