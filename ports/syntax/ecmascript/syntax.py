"""Calls, and which node goes to which handler."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from tree_sitter import Node

from ....domain.code import FILE, STEM, SUPER, Binding, Facts, Import
from ..blocks import title
from ..reader import Syntax, packed
from ..routes import nest, scripts
from . import definitions, modules, variables
from .values import DEFAULT, FUNCTIONS, LINKS, ScriptReader, alias_of, arguments

_CASES = frozenset(
    {"it", "test", "describe", "context", "suite", "specify", "bench", "fit", "xit", "fdescribe", "experiment"}
)
# The grammar takes `load<typeof import("x")>()` for a comparison.
_IMPORTED_TYPE = re.compile(rb"""<typeof import\(["'][^"'\n]*["']\)>(?=\()""")
_HOOKS = frozenset({"before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"})


def _call(reader: ScriptReader, node: Node) -> None:
    callee = node.child_by_field_name("function")
    if (module := reader.required(node)) is not None:
        if node.id not in reader.claimed:
            reader.imports.append(Import(module, "", alias_of(module), FILE, node.start_point[0] + 1))
        return
    if callee is None:
        return
    chain, given = reader.chain(callee), arguments(node)
    chain = f"{SUPER}.constructor" if chain == SUPER else chain.removesuffix(".call").removesuffix(".apply")
    reader.call(callee.child_by_field_name("property") or node, chain)
    if given and given[0].type == "identifier" and chain.endswith((".map", ".flatMap", ".forEach")):
        reader.call(given[0], reader.chain(given[0]))
    if not _test(reader, node, chain, given):
        scripts.call(reader, node, callee, given)


def _test(reader: ScriptReader, node: Node, chain: str, given: list[Node]) -> bool:
    """A test is a definition, so that what it calls has a caller to name."""
    steps = chain.removeprefix("Deno.").removeprefix("lab.").split(".")
    function = next((each for each in given[:3] if each.type in FUNCTIONS), None)
    if not function or not (steps[0] in _CASES or steps[0] in _HOOKS):
        return False
    word = next(each for each in reversed(steps) if each in _CASES or each in _HOOKS)
    said = reader.string(given[0])
    if word in _CASES and (function == given[0] or (said is None and steps[0] == "context")):
        return False
    name = word if word in _HOOKS else f'{word}("{title(said or reader.text(given[0]))}")'
    name += "()" * (word in _HOOKS)
    reader.define(node, name, "function", None, signature=name, is_private=True)
    reader.claimed.add(function.id)
    return True


def _new(reader: ScriptReader, node: Node) -> None:
    reader.call(node, reader.chain(node.child_by_field_name("constructor")))


def _tag(reader: ScriptReader, node: Node) -> None:
    name = node.child_by_field_name("name")
    if name and (name.type != "identifier" or not reader.text(name)[:1].islower()):
        reader.call(node, reader.chain(name))


def _decorator(reader: ScriptReader, node: Node) -> None:
    if (inner := node.named_child(0)) and inner.type != "call_expression":
        reader.call(node, reader.chain(inner))


def _pair(reader: ScriptReader, node: Node) -> None:
    scripts.table_row(reader, node)
    variables.pair(reader, node)


def _class(reader: ScriptReader, node: Node) -> None:
    definitions.class_(reader, node)
    nest.controller(reader, node, definitions.decorators)


def _component(reader: ScriptReader, node: Node) -> None:
    """The whole file is one definition, which takes the file's name."""
    reader.bindings[Binding(DEFAULT, STEM, FILE)] = None
    reader.define(node, STEM, "component", None, signature=f"<{STEM}>")
    reader.definitions[0] = reader.definitions[0]._replace(line=1, end=reader.source.rstrip().count(b"\n") + 1)
    reader.is_component = True


_Handlers = dict[str, Callable[[Any, Node], None]]
_COMMON: _Handlers = {
    **dict.fromkeys(("function_declaration", "generator_function_declaration"), definitions.declaration),
    **dict.fromkeys(FUNCTIONS, definitions.expression),
    **dict.fromkeys(("class_declaration", "class"), _class),
    **dict.fromkeys(("for_in_statement", "catch_clause"), variables.loop),
    "method_definition": definitions.method,
    "variable_declarator": variables.declarator,
    "assignment_expression": variables.assignment,
    "pair": _pair,
    "shorthand_property_identifier": variables.shorthand,
    "import_statement": modules.import_statement,
    "export_statement": variables.export_statement,
    "call_expression": _call,
    "return_statement": definitions.returned,
    "new_expression": _new,
    "decorator": _decorator,
}
_TAGS: _Handlers = dict.fromkeys(("jsx_opening_element", "jsx_self_closing_element"), _tag)
_TYPED: _Handlers = {
    **dict.fromkeys(("interface_declaration", "type_alias_declaration", "enum_declaration"), definitions.type_),
    **dict.fromkeys(("method_signature", "abstract_method_signature"), definitions.method),
    **dict.fromkeys(("public_field_definition", "property_signature"), definitions.field),
    **dict.fromkeys(("internal_module", "module"), definitions.namespace),
    "function_signature": definitions.declaration,
    "abstract_class_declaration": _class,
}
_OWN: dict[str, _Handlers] = {
    "javascript": {**_TAGS, "field_definition": definitions.field},
    "typescript": _TYPED,
    "tsx": {**_TYPED, **_TAGS},
}


def read_script(grammar: str, source: bytes, is_component: bool = False) -> Facts:
    return _syntax_of(grammar, is_component).read(_IMPORTED_TYPE.sub(b"", source))


@cache
def _syntax_of(grammar: str, is_component: bool) -> Syntax:
    whole: _Handlers = {"program": _component} if is_component else {}
    return Syntax(packed(grammar), {**_COMMON, **_OWN[grammar], **whole}, LINKS, reader=ScriptReader)
