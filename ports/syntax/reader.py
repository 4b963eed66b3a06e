"""The engine that every language shares: one query finds the nodes of interest, and each goes to its handler."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from ...domain.code import CALL, FILE, OPAQUE, TYPES, Binding, Call, Comment, Definition, Facts, Import, Route
from .remarks import is_boilerplate, plain

Handler = Callable[["Reader", Node], None]
# What a node adds to a chain: the node that the chain goes on from (None at its head), and this step ("" for none).
Link = Callable[["Reader", Node], tuple[Node | None, str]]

_LONGEST_CHAIN = 8
_LONGEST_SIGNATURE = 400


class Syntax:
    """A language: its grammar, a handler for each type of node that matters, and how its expressions chain."""

    def __init__(
        self,
        grammar: Callable[[], Language],
        handlers: Mapping[str, Handler],
        links: Mapping[str, Link],
        comments: tuple[str, ...] = ("comment",),
        reader: "type[Reader] | None" = None,  # for a language that keeps more as it reads
    ) -> None:
        self._grammar, self.links, self._reader = grammar, links, reader or Reader
        self.handlers = {**handlers, **dict.fromkeys(comments, Reader.comment)}

    @cached_property
    def compiled(self) -> tuple[Parser, Query]:
        grammar = self._grammar()
        return Parser(grammar), Query(grammar, f"[{' '.join(f'({kind})' for kind in self.handlers)}] @node")

    def read(self, source: bytes, finish: Callable[["Reader", Node], None] = lambda _reader, _root: None) -> Facts:
        parser, query = self.compiled
        root, reader = parser.parse(source).root_node, self._reader(self, source)
        nodes = QueryCursor(query).captures(root).get("node", [])
        for node in sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte)):
            reader.reach(node.start_byte)
            self.handlers[node.type](reader, node)
        reader.reach(len(source) + 1)
        finish(reader, root)
        return reader.facts(_first_error(root))


def packed(name: str) -> Callable[[], Language]:
    """A grammar of the language pack."""

    def load() -> Language:
        import tree_sitter_language_pack

        return tree_sitter_language_pack.get_language(name)  # pyright: ignore[reportArgumentType]

    return load


class Reader:
    """Gathers one file's facts. Nodes come in the order of the text, the outer first."""

    def __init__(self, syntax: Syntax, source: bytes) -> None:
        self._links, self.source = syntax.links, source
        self.definitions: list[Definition] = []
        self.imports: list[Import] = []
        self.bindings: dict[Binding, None] = {}
        self.calls: list[Call] = []
        self.comments: list[Comment] = []
        self.routes: list[Route] = []
        self.purpose = self.package = ""
        self.scope = FILE
        self.body_start = 0  # of the latest definition, for a language that sets it
        self.aliases: dict[str, str] = {}  # the chains that names stand for just here, as a lambda's parameters do
        self.settled: dict[tuple[int, str], int | None] = {}  # the other scope, or none, that a variable's values go to
        self._aliased: list[tuple[int, dict[str, str]]] = []  # where each set of aliases ends, and those before it
        self._open: list[int] = []  # where each definition around this point ends
        self._block_end, self._block_is_alone = 0, False  # the last line of the latest comment

    def alias(self, node: Node, chains: Mapping[str, str]) -> None:
        """They hold up to the node's end."""
        if chains:
            self._aliased.append((node.end_byte, self.aliases))
            self.aliases = {**self.aliases, **chains}

    def stretch(self, node: Node) -> None:
        """The latest definition goes on to the end of this node, which the grammar puts beside it."""
        self._open[-1] = node.end_byte
        self.definitions[self.scope] = self.definitions[self.scope]._replace(end=node.end_point[0] + 1)

    def resume(self, node: Node) -> None:
        """The latest definition, which has ended, goes on in this node."""
        self.scope = len(self.definitions) - 1
        self._open.append(0)
        self.stretch(node)

    def leave(self) -> None:
        """Ends the latest definition's scope at once."""
        self._open.pop()
        self.scope = self.definitions[self.scope].scope

    def reach(self, position: int) -> None:
        while self._aliased and position >= self._aliased[-1][0]:
            self.aliases = self._aliased.pop()[1]
        while self._open and position >= self._open[-1]:
            self._open.pop()
            self.scope = self.definitions[self.scope].scope

    @property
    def is_in_a_type(self) -> bool:
        return self.scope != FILE and self.definitions[self.scope].kind in TYPES

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def chain(self, node: Node | None) -> str:
        steps: list[str] = []
        while node is not None:
            link = self._links.get(node.type)
            if link is None or len(steps) == _LONGEST_CHAIN:
                steps.append(OPAQUE)
                break
            node, step = link(self, node)
            if step:
                steps.append(step)
        return ".".join(reversed(steps)) or OPAQUE

    def define(
        self, node: Node, name: str, kind: str, body: Node | None, outer: Node | None = None, **more: Any
    ) -> None:
        """What follows, up to the node's end, is in its scope. `outer` also has its decorators or its `export`."""
        line = (outer or node).start_point[0] + 1
        above = self.comments and self._block_is_alone and self._block_end == line - 1
        if above and not more.get("doc") and not is_boilerplate(self.comments[-1].text):
            more["doc"], self._block_end = self.comments.pop().text, 0
        end = min(body.start_byte if body else node.end_byte, node.start_byte + 4 * _LONGEST_SIGNATURE)
        head = more.pop("signature", "") or self.source[node.start_byte : end].decode(errors="replace")
        signature = " ".join(head.split()).rstrip(" :;{")[:_LONGEST_SIGNATURE]
        row, column = node.end_point
        self.definitions.append(
            Definition(name, kind, self.scope, line, max(line, row + bool(column)), signature, **more)
        )
        self.scope = len(self.definitions) - 1
        self._open.append(node.end_byte)

    def call(self, node: Node, callee: str, arguments: int = -1) -> None:
        if callee.rpartition(".")[2] not in (OPAQUE, CALL):
            self.calls.append(Call(callee, self.scope, node.start_point[0] + 1, arguments))

    def bind(self, name: str, value: str = OPAQUE) -> None:
        self.bindings[Binding(name, value, self.scope)] = None

    def bring(self, node: Node, module: str, name: str, alias: str) -> None:
        self.imports.append(Import(module, name, alias, self.scope, node.start_point[0] + 1))

    def route(self, node: Node, framework: str, method: str, pattern: str, handler: str, router: str = "") -> None:
        self.routes.append(Route(framework, method, pattern, handler, self.scope, node.start_point[0] + 1, router))

    def comment(self, node: Node) -> None:
        """Comments on lines that follow each other are one block."""
        (row, column), raw = node.start_point, self.text(node).rstrip("\n")
        is_alone = not self.source[node.start_byte - column : node.start_byte].strip()
        if is_alone and self._block_is_alone and self._block_end == row and self.comments:
            last = self.comments[-1]
            self.comments[-1] = Comment(f"{last.text}\n{plain(raw)}".lstrip("\n"), last.scope, last.line)
        else:
            self.comments.append(Comment(plain(raw), self.scope, row + 1))
        self._block_end, self._block_is_alone = row + 1 + raw.count("\n"), is_alone

    def facts(self, error_line: int) -> Facts:
        comments = [each for each in self.comments if each.text.strip() and not is_boilerplate(each.text)]
        start = min((each[0].line for each in (self.definitions, self.imports, self.calls) if each), default=1 << 30)
        purpose = self.purpose or next((each.text for each in comments[:1] if each.line < start), "")
        code = (tuple(self.definitions), tuple(self.imports), tuple(self.bindings), tuple(self.calls))
        return Facts(*code, tuple(comments), tuple(self.routes), purpose.strip(), self.package, error_line)


def named(reader: Reader, node: Node) -> tuple[None, str]:
    return None, reader.text(node)


def fixed(step: str) -> Link:
    return lambda _reader, _node: (None, step)


def member(holder: str, name: str) -> Link:
    """Given the two fields of the node."""
    return lambda reader, node: (node.child_by_field_name(holder), reader.text(node.child_by_field_name(name)))


def called(callee: str) -> Link:
    return lambda _, node: (node.child_by_field_name(callee), CALL)


def wrapped(_: Reader, node: Node) -> tuple[Node | None, str]:
    """For parentheses, `await` and the like."""
    return node.named_child(0) if node.named_child_count else None, ""


def _first_error(node: Node) -> int:
    if not node.has_error:
        return 0
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node.start_point[0] + 1
