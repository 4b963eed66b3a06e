"""Kotlin's expressions: their chains, their calls, and what their lambdas are given."""

from tree_sitter import Node

from ....domain.code import CALL, OPAQUE, SELF, SUPER, WITHIN
from .. import declarations as d
from .. import nominal as n
from ..declarations import child, children, items
from ..reader import Link, Reader, wrapped
from ..written_types import instance_of

WRITTEN_TYPES = ("user_type", "nullable_type", "function_type", "parenthesized_type", "not_nullable_type")
_OPERATORS = ("prefix_expression", "additive_expression", "multiplicative_expression", "comparison_expression")
_GIVE_THEIR_RECEIVER = ("apply", "also", "takeIf", "takeUnless")
_HAND_OVER_THEIR_RECEIVER = ("let", "also", "use", "takeIf", "takeUnless")


def word(reader: Reader, node: Node | None) -> str:
    """A name in backticks may hold anything, but in a chain a dot ends a step."""
    return reader.text(node).strip("`").replace(".", " ")


def name_of(reader: Reader, node: Node | None) -> str:
    return word(reader, child(node, "simple_identifier", "type_identifier"))


def enter_lambda(reader: Reader, node: Node) -> None:
    call = node.parent and node.parent.parent and node.parent.parent.parent
    callee = reader.chain(_callee(call)) if call and call.type == "call_expression" else ""
    receiver, _, method = callee.rpartition(".")
    if receiver and method in ("apply", "run"):
        n.enter(reader, node, {WITHIN: receiver.removesuffix(f".{WITHIN}")})
    elif (
        call
        and "with" in callee.split(".")[-2:]
        and (given := _given(child(_callee(call), "call_suffix")) or _given(child(call, "call_suffix")))
    ):
        n.enter(reader, node, {WITHIN: reader.chain(given[0])})
    else:
        own = children(child(node, "lambda_parameters"), "variable_declaration")
        value = receiver if method in _HAND_OVER_THEIR_RECEIVER else n.handed(callee)
        chains = {name_of(reader, each): n.declared(reader, child(each, *WRITTEN_TYPES)) for each in own} or {
            "it": OPAQUE
        }
        is_handed = value and list(chains.values()) == [OPAQUE]
        n.enter(reader, node, dict.fromkeys(chains, value) if is_handed else chains)


def _given(node: Node | None) -> list[Node | None]:
    listed = items(child(node, "value_arguments"))
    return [None if child(each, "=", "spread_expression") else each for each in listed]


def _callee(node: Node) -> Node | None:
    return d.operand(next(iter(node.named_children), None), _OPERATORS)


def read_call(reader: Reader, node: Node) -> None:
    suffix, callee = child(node, "call_suffix"), _callee(node)
    given = [*_given(suffix), *n.trailing(reader, node, callee, len(children(suffix, "annotated_lambda")))]
    if reader.text(callee) not in reader.aliases if callee and callee.type == "simple_identifier" else True:
        n.call(
            reader, child(child(callee, "navigation_suffix"), "simple_identifier") or node, reader.chain(callee), given
        )


def read_infix(reader: Reader, node: Node) -> None:
    if len(parts := items(node)) == 3:
        n.call(reader, parts[1], f"{reader.chain(parts[0])}.{word(reader, parts[1])}", parts[2:])


def read_reference(reader: Reader, node: Node) -> None:
    if not child(node, "class"):
        n.call(reader, node, ".".join(word(reader, each) for each in items(node)), None)


def call_base(reader: Reader, node: Node) -> None:
    if node.type == "constructor_delegation_call":
        n.delegate(reader, node, bool(child(node, "super")), _given(node))
    elif node.parent and node.parent.type == "delegation_specifier":
        n.construct(reader, node, n.type_name(reader, child(node, "user_type")), _given(node))


def _bare(reader: Reader, node: Node) -> tuple[None, str]:
    name, within = word(reader, node), reader.aliases.get(WITHIN)
    return None, reader.aliases.get(name) or (f"{within}.{WITHIN}.{name}" if within else name)


def _member(reader: Reader, node: Node) -> tuple[Node | None, str]:
    name = name_of(reader, child(node, "navigation_suffix")) or OPAQUE
    if name in ("java", "javaClass"):
        return None, instance_of("Class")
    return _callee(node), "" if name == "Companion" else name


def _result(reader: Reader, node: Node) -> tuple[Node | None, str]:
    if (callee := _callee(node)) and name_of(reader, child(callee, "navigation_suffix")) in _GIVE_THEIR_RECEIVER:
        return _callee(callee), ""
    if callee and callee.type == "simple_identifier" and reader.text(callee) == "apply":
        return None, SELF
    return callee, "" if callee and callee.type == "call_expression" else CALL


def _this(reader: Reader, node: Node) -> tuple[None, str]:
    if label := reader.text(child(node, "type_identifier")):
        return None, instance_of(label) if label[0].isupper() else OPAQUE
    return None, reader.aliases.get(WITHIN) or SELF


def _super(reader: Reader, node: Node) -> tuple[None, str]:
    return None, n.declared(reader, base) if (base := child(node, "user_type")) else SUPER


LINKS: dict[str, Link] = {
    **dict.fromkeys(("parenthesized_expression", "postfix_expression", "elvis_expression"), wrapped),
    **dict.fromkeys(("integer_literal", "real_literal", "long_literal"), n.number),
    "simple_identifier": _bare,
    "value_argument": d.last,
    "boolean_literal": n.TRUTH,
    "character_literal": n.LETTER,
    "additive_expression": n.summed,
    "lambda_literal": n.BLOCK,
    "indexing_expression": n.indexed(_callee),
    "this_expression": _this,
    "super_expression": _super,
    "string_literal": n.TEXT,
    "navigation_expression": _member,
    "call_expression": _result,
    "as_expression": n.typed_last,
}
