"""C's preprocessor, as far as it can be read without running it."""

import re

from tree_sitter import Node

from ...domain.code import EVERYTHING, Call
from . import declarations as d
from .declarations import child, field, items
from .reader import Handler, Reader

_MACRO = rb"_*[A-Z][A-Z0-9]*_[A-Z0-9_]*"
_MARKS = rb"(?:API|EXPORTS?|EXTERN|PUBLIC|INLINE|CONSTEXPR\d*|NODISCARD|NORETURN|DEPRECATED|STATIC|DECL|CALL|UNUSED)"
# Macros that stand for an attribute, or for nothing. No grammar can know that, so they are blanked before parsing.
_DECORATION = re.compile(
    rb"\b(?:class|struct) (%(macro)b|[A-Z]{3,})(?= +\w+\s*(?:final\b|[{:](?!:)))"
    rb"|(?<=[)\w]) +((?:[A-Z]+_)*(?:GUARDED_BY|LOCKS_[A-Z]+|NOEXCEPT|OVERRIDE)\b(?:\([^()\n]*\))?)(?=\s*[;{=:A-Z])"
    rb"|^[ \t]*(?:(?:static|extern|inline|virtual) )*((?:[A-Z0-9]*_)*[A-Z]*%(marks)b)(?=\s+[A-Za-z_~])"
    rb"|^(\w*(?:BEGIN|END)_(?:NAMESPACE|DECLS)\w*|\w*NAMESPACE_(?:BEGIN|END)|[ \t]*Q_OBJECT)$"
    rb"|(?<=[\w*] )(WINAPI|CALLBACK|APIENTRY|NTAPI|JNICALL)(?= \w+\()" % {b"macro": _MACRO, b"marks": _MARKS},
    re.MULTILINE,
)
_IN_A_BODY = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|/\*.*?\*/|//[^\n]*|(\.|->|#\s*|::)?\b(\w+)(\s*\()?""", re.S
)
_KEYWORDS = frozenset({"if", "while", "for", "switch", "return", "sizeof", "defined", "void", "int", "char"})


def undecorated(source: bytes) -> bytes:
    """As long as it was, so that every position holds."""

    def blank(found: re.Match[bytes]) -> bytes:
        start, end = (at - found.start() for at in found.span(found.lastindex or 0))
        return found[0][:start] + b" " * (end - start) + found[0][end:]

    return _DECORATION.sub(blank, source)


def _include(reader: Reader, node: Node) -> None:
    reader.bring(node, reader.text(field(node, "path")).strip('"<>'), EVERYTHING, "")


def _define(reader: Reader, node: Node) -> None:
    name, body, listed = reader.text(field(node, "name")), field(node, "value"), field(node, "parameters")
    guard = node.parent
    if (
        not body
        and not listed
        and guard
        and guard.type == "preproc_ifdef"
        and reader.text(field(guard, "name")) == name
    ):
        return
    signature = reader.text(node).partition("\n")[0].rstrip("\\ ")
    arity = d.arity(len(items(listed)) + (is_open := bool(child(listed, "..."))), 0, is_open) if listed else ()
    d.declare(reader, node, name, "macro", None, signature=signature, arity=arity, is_private=False)
    if body:
        _read_body(reader, body, {reader.text(each) for each in items(listed)} | {name})


def _read_body(reader: Reader, body: Node, hidden: set[str]) -> None:
    """To the grammar, a macro's body is only text."""
    text, line, read = reader.text(body), body.start_point[0] + 1, 0
    for found in _IN_A_BODY.finditer(text):
        if found[3] and not found[1] and found[2] not in hidden and found[2] not in _KEYWORDS:
            line, read = line + text.count("\n", read, found.start()), found.start()
            reader.calls.append(Call(found[2], reader.scope, line))


HANDLERS: dict[str, Handler] = {"preproc_include": _include, "preproc_def": _define, "preproc_function_def": _define}
