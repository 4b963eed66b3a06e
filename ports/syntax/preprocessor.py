"""C's preprocessor, as far as it can be read without running it."""

import re
from itertools import pairwise

from tree_sitter import Node

from ...domain.code import EVERYTHING, Call
from . import declarations as d
from .declarations import child, field, items
from .reader import Handler, Reader

_PARTS = {
    b"macro": rb"_{,2}[A-Z][A-Z0-9]{,30}_[A-Z0-9_]{,60}",
    b"mark": rb"(?:[A-Z0-9_]{,40}_|[A-Z]{,8})(?:API|EXPORTS?|EXTERN|PUBLIC|INLINE|CONSTEXPR\d*|NODISCARD|NORETURN"
    rb"|DEPRECATED|STATIC|DECL|CALL|UNUSED)",
    b"trailer": rb"(?:[A-Z]{,20}_){,4}(?:GUARDED_BY|LOCKS_[A-Z]+|(?:UN)?LOCK_FUNCTION|NOEXCEPT|OVERRIDE|UNUSED)",
    b"type": rb"(?:void|int|unsigned|char|bool|auto|long|double|static|inline|struct|class|explicit|virtual)\b",
}
# Macros that stand for an attribute, or for nothing. No grammar can know that, so they are blanked before parsing.
_DECORATION = re.compile(
    rb"^[ \t]*#(?:\\\n|.)*"  # a directive stays as it is
    rb"|\b(?:class|struct) (%(macro)b|[A-Z]{3,})(?= +\w+\s*(?:final\b|[{:](?!:)))"
    rb"|\b(?=[A-Z_])(?:(%(trailer)b\b(?:\([^()\n]{,200}\))?)(?=\s{,40}(?:[;{:A-Z]|override|= 0;))"
    rb"|(%(mark)b)(?=\s{1,40}[A-Za-z_~*])|(%(macro)b)(?=\s%(type)b)|(WINAPI|CALLBACK|APIENTRY)(?= \w+\())"
    rb"|(?<![,=(|&+?:]\n)^[ \t]*(%(macro)b)$(?!\n\w+ ?\()" % _PARTS,
    re.MULTILINE,
)
_CONDITION = re.compile(rb"(?m)^[ \t]*#[ \t]*(if|el|endif)(?:\\\n|/\*(?s:.{,2000}?)\*/|.)*")
_GUARD = re.compile(rb"(?m)^#[ \t]*ifndef (\w+)[ \t]*\n#[ \t]*define \1[ \t]*1?$")
_NEVER = re.compile(rb"#\s*if\s+0\s*(?:/[/*].*)?$")
_NOT_CODE = re.compile(rb""""(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])'|//.*|/\*(?s:.*?)(?:\*/|\Z)|#(?:\\\n|.)*""")
_BLANKS = bytes(10 if byte == 10 else 32 for byte in range(256))
_DEEPEST = 30
_IN_A_BODY = re.compile(
    r""""(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])'|/\*.*?(?:\*/|\Z)|//[^\n]*|(\.|->|#\s*|::)?\b(\w+)(\s*\()?""", re.S
)
_KEYWORDS = frozenset({"if", "while", "for", "switch", "return", "sizeof", "defined", "void", "int", "char"})


def prepared(source: bytes) -> bytes:
    """Without what no grammar can read. It is as long as it was, so that every position holds."""
    text = bytearray(source)
    for found in _DECORATION.finditer(source):
        if found.lastindex:
            _blank(text, *found.span(found.lastindex))
    opened: list[list[re.Match[bytes]]] = []
    for found in _CONDITION.finditer(source):
        if found[1] == b"if":
            opened.append([found])
        elif opened:
            opened[-1].append(found)
            if found[1] == b"endif" and (lines := opened.pop()) and len(opened) < _DEEPEST:
                _settle(text, lines)
    if guard := _GUARD.search(source):
        _blank(text, *guard.span())
    return bytes(text)


def _blank(text: bytearray, start: int, end: int) -> None:
    text[start:end] = text[start:end].translate(_BLANKS)


def _settle(text: bytearray, lines: list[re.Match[bytes]]) -> None:
    """All arms of an `#if` are read if each is whole. If they cut through a declaration, only the first is."""
    arms = [(one.end(), following.start()) for one, following in pairwise(lines)]
    if _NEVER.search(lines[0][0]):
        _blank(text, *arms.pop(0))
    if len(arms) > 1 and not all(_is_whole(_NOT_CODE.sub(b"", text[start:end])) for start, end in arms):
        _blank(text, arms[0][1], lines[-1].end())
    for line in lines:
        _blank(text, *line.span())


def _is_whole(code: bytes) -> bool:
    is_balanced = code.count(b"{") == code.count(b"}") and code.count(b"(") == code.count(b")")
    return is_balanced and code.rstrip()[-1:] in b";},:"


def _include(reader: Reader, node: Node) -> None:
    reader.bring(node, reader.text(field(node, "path")).strip('"'), EVERYTHING, "")


def _define(reader: Reader, node: Node) -> None:
    name, body, listed = reader.text(field(node, "name")), field(node, "value"), field(node, "parameters")
    signature = reader.text(node).partition("\n")[0].partition("/*")[0].rstrip("\\ ")
    arity = d.arity(len(items(listed)) + (is_open := bool(child(listed, "..."))), 0, is_open) if listed else ()
    d.declare(reader, node, name, "macro", None, signature=signature, arity=arity, is_private=False)
    if body:
        _read_body(reader, body, {reader.text(each) for each in items(listed)} | {name})


def _read_body(reader: Reader, body: Node, hidden: set[str]) -> None:
    """To the grammar, a macro's body is only text."""
    text, line, read = reader.text(body), body.start_point[0] + 1, 0
    if (other := text.strip()).isidentifier() and other not in hidden and not other.isupper():  # it renames a function
        reader.calls.append(Call(other, reader.scope, line))
    for found in _IN_A_BODY.finditer(text):
        if found[3] and not found[1] and found[2] not in hidden and found[2] not in _KEYWORDS:
            line, read = line + text.count("\n", read, found.start()), found.start()
            reader.calls.append(Call(found[2], reader.scope, line))


HANDLERS: dict[str, Handler] = {"preproc_include": _include, "preproc_def": _define, "preproc_function_def": _define}
