"""Rust's calls, and the variables that they are made on."""

from tree_sitter import Node

from ....domain.code import CALL, EACH, FOREIGN, KEY, MACRO, OPAQUE
from ..blocks import BlockReader
from ..declarations import field, items
from ..routes import rust as routes
from .rust_values import callee_of, chain_of, names_in, path_of, typed

_BUILTIN = frozenset({"Some", "Ok", "Err"})
_VISITS = frozenset({"map", "for_each", "filter", "filter_map", "flat_map", "find", "any", "all", "and_then"})
_WORDS = ("identifier", "self", "crate", "super", "default", "union", "gen")
_KEYWORDS = frozenset({"fn", "struct", "enum", "$", "#", "'"})
_DEEPEST_MACRO, _LONGEST_CHAIN = 20, 12


def call(reader: BlockReader, node: Node) -> None:
    holder, method = callee_of(reader, node)
    if (chain := reader.chain(holder)) not in _BUILTIN or method:
        reader.call(field(field(node, "function"), "field") or node, f"{chain}.{method}" if method else chain)
    given = items(field(node, "arguments"))
    if method in _VISITS and given and given[0].type == "closure_expression":
        reader.visited[given[0].id] = f"{chain}.{EACH}"
    elif method in _VISITS and given and given[0].type == "scoped_identifier":  # `.map(Cart::total)`
        reader.call(given[0], reader.chain(given[0]))
    routes.call(reader, node)


def construct(reader: BlockReader, node: Node) -> None:
    reader.call(node, reader.chain(field(node, "name")))


def macro(reader: BlockReader, node: Node) -> None:
    """Its arguments are only tokens. What reads as a call among them is taken for one."""
    name = "".join(path_of(reader, field(node, "macro"))[-1:])
    reader.call(node, name + MACRO)
    left = [(each, 0) for each in items(node) if each.type == "token_tree" and not name.startswith("quote")]
    while left:
        tree, depth = left.pop()
        tokens = tree.children
        left += [(each, depth + 1) for each in tokens if each.type == "token_tree" and depth < _DEEPEST_MACRO]
        _scan(reader, tokens if not reader.source.endswith(b"#", 0, tree.start_byte) else [])


def _scan(reader: BlockReader, tokens: list[Node]) -> None:
    path: list[str] = []
    chain = before = ""
    hidden = set[str]()  # the parameters of closures
    is_in_bars = False
    for token in tokens:
        text = reader.source[token.start_byte : token.start_byte + 1].decode(errors="replace")
        text = text if token.type == "token_tree" else reader.text(token)
        is_in_bars = is_in_bars != (text == "|")
        if token.type in _WORDS and before == ".":
            chain, path = f"{chain or OPAQUE}.{KEY}{text}", []
        elif token.type in _WORDS and before not in _KEYWORDS and (path or before != "::"):
            hidden.update([text] * is_in_bars)
            path = [*path[:_LONGEST_CHAIN], text] if before == "::" else [text]
            chain = OPAQUE if path[0] in hidden else chain_of(reader, path, token.start_byte)
        elif text == "(" and token.type == "token_tree" and chain and chain not in _BUILTIN:
            holder, dot, name = chain.rpartition(".")
            reader.call(token, chain := f"{holder}{dot}{name.removeprefix(KEY)}")
            chain, path = f"{chain}.{CALL}" if chain.count(".") < _LONGEST_CHAIN else OPAQUE, []
        elif text not in (".", "::"):
            chain, path = FOREIGN * token.type.endswith("_literal"), []
        before = text


def parameters(reader: BlockReader, node: Node, first: str = OPAQUE) -> None:
    for number, each in enumerate(items(field(node, "parameters"))):
        declared = field(each, "type") if each.type == "parameter" else None
        value = typed(reader, declared) if declared else OPAQUE if number else first
        _bind(reader, field(each, "pattern") if declared else each, value, node.start_byte, node.end_byte)


def closure(reader: BlockReader, node: Node) -> None:
    if later := reader.later.pop(node.id, None):
        later()
    parameters(reader, node, reader.visited.pop(node.id, OPAQUE))


def let(reader: BlockReader, node: Node) -> None:
    pattern, value, declared = field(node, "pattern"), field(node, "value"), typed(reader, field(node, "type"))
    around = node.parent or node
    around = around.parent or around if around.type == "let_chain" else around
    end = (field(around, "consequence") or around).end_byte
    for name, part in names_in(reader, pattern, reader.chain(value) if declared == OPAQUE else declared):
        router = routes.built(reader, value) if pattern and pattern.type == "identifier" else ""
        reader.declare(name, part, node.end_byte, end, is_fixed=True).router = router


def loop(reader: BlockReader, node: Node) -> None:
    if over := field(node, "value"):
        _bind(reader, field(node, "pattern"), f"{reader.chain(over)}.{EACH}", over.end_byte, node.end_byte)


def arm(reader: BlockReader, node: Node) -> None:
    matched = field(node.parent and node.parent.parent, "value")
    _bind(reader, field(node, "pattern"), reader.chain(matched), node.start_byte, node.end_byte)


def _bind(reader: BlockReader, pattern: Node | None, value: str, start: int, end: int) -> None:
    for name, part in names_in(reader, pattern, value):
        reader.declare(name, part, start, end, is_fixed=True)
