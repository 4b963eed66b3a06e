"""VB.NET that its grammar cannot read, put another way. Every line keeps its number."""

import re

from ..nominal import blanked

_STACK = re.compile(rb"(?m)^[ \t]*<[A-Z].*>(?:(?: +_)?\n[ \t]*<[A-Z].*>)*")
_SEAM = re.compile(rb">((?: +_)?\s*)<")
_MARK_ON_A_NESTED_TYPE = re.compile(rb"(?m)^[ \t]+(<.*>)(?=\s+(?:\w+ ){0,2}(?:Structure|Enum) )")
_COMMENT_IN_A_STATEMENT = re.compile(rb"""(?m)^((?:[^"'\n]|"[^"\n]*")*[,({])[ \t]*'.*$""")
_TUPLE_TYPE = re.compile(rb"(?<=\b(?:As|Of) )\((?:[^()\n]|\([^()\n]*\)){1,200}\)")


def mended(source: bytes) -> bytes:
    source = b"\n".join(line.rstrip() for line in source.split(b"\n"))
    source = blanked(_MARK_ON_A_NESTED_TYPE, source)
    source = _STACK.sub(lambda found: _SEAM.sub(rb",\1", found[0]), source)  # a member may have only one block
    source = _COMMENT_IN_A_STATEMENT.sub(rb"\1", source)
    return _TUPLE_TYPE.sub(b"ValueTuple", source).removesuffix(b"\n") + b"\n"
