"""Vue, Svelte and Astro files. What is code in them is laid out as one script, on the same lines, and read as that."""

import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node, Parser

from ....domain.code import FILE, Binding, Facts
from ..reader import packed
from ..remarks import is_boilerplate, plain
from .syntax import read_script
from .values import DEFAULT

_EXPRESSIONS = ("raw_text_expr", "raw_text_each", "raw_text_await", "attribute_js_expr", "html_interpolation")
_TAG = re.compile(rb"<([A-Z][\w.]*|[a-z]\w*(?:-\w+)+|[a-z]\w*(?:\.\w+)+)")
_EVENT = re.compile(rb"(?:@|v-on:)[^=]*=\s*.([\w.$]+).\Z")
_LOOP = re.compile(rb"\A[^=]*?\s(?:in|of)\s")
_NAME = re.compile(rb"(?<![\w$.])[A-Za-z_$][\w$]*")
_RESERVED = (b"default", b"class", b"for", b"new", b"null", b"true", b"false", b"void", b"typeof", b"this", b"in")
_MOST_HIDDEN, _LONGEST_DECLARATION = 200, 1000
_BLOCKS = ("each_start_expr", "await_start_expr", "then_expr", "catch_expr", "snippet_start_expr")
# What markup declares for an element or a block, and all that is inside it.
_DECLARED = re.compile(
    rb"""(?sx) \{\#(?:each|await)\s.*?\s(?:as|then|catch)\s([^(]*) | \{:(?:then|catch)\s(.*) | \{\#snippet[^(]*(.*)
    | \{@const\s([^=]*) | let:(?:\w+=)?(.*) | v-for\s*=(.*?)\s(?:in|of)\s | (?:v-slot|\#)[^=]*=(.*)"""
)


@cache
def _parser(grammar: str) -> Parser:
    return Parser(packed(grammar)())


def read_component(grammar: str, source: bytes) -> Facts:
    root = _parser(grammar).parse(source).root_node
    dialect = "tsx" if grammar == "astro" or re.search(rb"""<script[^>]*lang=["'][jt]sx""", source) else "typescript"
    pieces: list[bytes] = []
    row = 0
    for start, code in _code(root, source, dialect):
        pieces += [b"\n" * (start - row), code]
        row = max(row, start) + code.count(b"\n")
    last = source.rstrip().count(b"\n")
    facts = read_script(dialect, b";" + b"".join(pieces) + b"\n" * (last - row) + b";", is_component=True)
    remark = next((each for each in root.children[:3] if each.type == "comment"), None)
    said = plain(source[remark.start_byte : remark.end_byte].decode(errors="replace")) if remark else ""
    purpose = "" if is_boilerplate(said) else said.removeprefix("@component").strip()
    if not facts.definitions:
        return facts
    own, *inner = facts.definitions
    exported = (each.name for each in inner if each.scope == 0 and each.signature.startswith("export "))
    return facts._replace(
        definitions=(own._replace(doc=purpose), *inner),
        bindings=(*facts.bindings, *(Binding(name, f"{DEFAULT}.{name}", FILE) for name in exported)),
        calls=tuple(dict.fromkeys(facts.calls)),
        purpose=purpose or facts.purpose,
    )


def _code(root: Node, source: bytes, dialect: str) -> Iterator[tuple[int, bytes]]:
    """Each piece with its row, in the order of the text."""
    left = [(root, frozenset[bytes]())]
    while left:
        node, hidden = left.pop()
        kind, row = node.type, node.start_point[0]
        text = b"" if kind in ("element", "document") else source[node.start_byte : node.end_byte]
        if kind == "script_element":
            start, *rest = node.children
            if not re.search(
                rb"""type=["'](?!module|text/(?:java|type)script)""", text[: start.end_byte - node.start_byte]
            ):
                for each in (each for each in rest if each.type == "raw_text"):
                    yield (
                        each.start_point[0],
                        source[each.start_byte : each.end_byte].removesuffix(b"\n") + _ending(source, each),
                    )
        elif kind == "frontmatter_js_block":
            yield row, text + b";"
        elif kind in _EXPRESSIONS or kind in ("interpolation", "render_expr"):
            inner = text.removeprefix(b"{@render") if kind == "render_expr" else text
            code = _statement(inner if kind.startswith(("raw", "attr")) else inner.strip(b"{}"), dialect)
            yield from [(row, _hiding(hidden, code))] if code else ()
            left += ((each, hidden) for each in reversed(node.children) if not code and kind == "html_interpolation")
        elif kind == "directive_attribute" and b"=" in text:
            value = text.partition(b"=")[2].strip()[1:-1]
            value = _LOOP.sub(b"", value) if text.startswith(b"v-for") else value + b"()" * bool(_EVENT.match(text))
            yield from [(row, _hiding(hidden, code))] if (code := _statement(value, dialect)) else ()
        elif kind not in ("style_element", "comment"):
            if kind in ("start_tag", "self_closing_tag") and (tag := _TAG.match(text)):
                words = tag[1].split(b"-")
                name = b"".join(word[:1].upper() + word[1:] if words[1:] else word for word in words)
                yield row, _hiding(hidden, name + b"();")
            if (names := set(_declared(node, source))) and len(hidden) < _MOST_HIDDEN:
                hidden |= names
            left += ((each, hidden) for each in reversed(node.children))


def _declared(node: Node, source: bytes) -> Iterator[bytes]:
    """The variables of a loop, a slot or a snippet. A few words too many only hide what they name."""
    for child in node.children:
        is_tag = child.type in ("start_tag", "self_closing_tag")
        for each in child.children if is_tag else [child] * (child.type in (*_BLOCKS, "const_expr")):
            end = min(each.end_byte, each.start_byte + _LONGEST_DECLARATION)
            if found := _DECLARED.match(source, each.start_byte, end):
                yield from (name for name in _NAME.findall(found[found.lastindex or 0]) if name not in _RESERVED)


def _hiding(hidden: frozenset[bytes], code: bytes) -> bytes:
    names = b",".join(sorted(hidden.intersection(_NAME.findall(code)))) if hidden else b""
    return b"{let %b;%b};" % (names, code) if names else code


def _ending(source: bytes, script: Node) -> bytes:
    """A script that ends in a line comment must not swallow what follows it."""
    last = source[script.start_byte : script.end_byte].rpartition(b"\n")
    return b"\n;" if (last[1] and not last[2]) or b"//" in last[2] else b";"


def _statement(expression: bytes, dialect: str) -> bytes:
    """Empty for one that calls nothing, or that would break the script."""
    if b"(" not in expression and b"<" not in expression:
        return b""
    forms = (b"(%b);" % expression, b"{%b};" % expression)
    return next((each for each in forms if not _parser(dialect).parse(each).root_node.has_error), b"")
