"""What a driver prints is one plain log. A tag before each entry says what it is, and how many lines it has.

A tag is an escape sequence that terminals ignore. Being in the log, entries are masked and rotated with it.
"""

import re
from typing import NamedTuple

_TAG = re.compile(rb"\x1b_cohorte;([a-z]{1,12});(\d{1,9});(\d{0,9});([\w.-]{0,60})\x1b\\")


class Tag(NamedTuple):
    kind: str
    lines: int
    call: str
    word: str  # a tool's name, or a result's outcome


def tagged(kind: str, text: str, call: int | None = None, word: str = "") -> bytes:
    body = text.encode(errors="replace").replace(b"\x1b_", b"\\x1b_") + b"\n"  # so that no text can forge a tag
    lines, word = body.count(b"\n"), re.sub(r"[^\w.-]", "_", word, flags=re.ASCII)[:60]
    return f"\x1b_cohorte;{kind};{lines};{call or ''};{word}\x1b\\".encode() + body


def tag_at(data: bytes, start: int) -> tuple[Tag, int] | None:
    """With where its text begins."""
    found = _TAG.match(data, start)
    return found and (Tag(found[1].decode(), int(found[2]), found[3].decode(), found[4].decode()), found.end())


def next_tag(data: bytes, start: int, end: int) -> int | None:
    found = _TAG.search(data, start, end)
    return found and found.start()


def untagged(data: bytes) -> bytes:
    return _TAG.sub(b"", data)
