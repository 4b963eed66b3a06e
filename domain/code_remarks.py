"""The names and the paths that comments mention."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .code import FILE, Facts, last_step

_NAME = r"[^\W\d][\w$]*(?:(?:\.|::|#|->)[^\W\d][\w$]*)*"
_WORD = re.compile(
    rf"(?:[(\"'*]*|:\w+:)(?P<open>[`\[]*)[~#]?(?:(?P<path>[\w./-]*/[\w.-]*\w)|(?P<name>{_NAME}))(?P<rest>.*)"
)
_END = re.compile(r"\(.*|[`\]}].*|(?:['\u2019]s)?[)\"'*.,;:!?]*")
_HUMP = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_SIGN = re.compile(r"[_`\[]|[.:#>]\w|\(\)|[a-z0-9][A-Z]|[A-Z]{2}[a-z]")  # a quick look, since indexing pays for it
_LONGEST_WORD = 200


class Named(NamedTuple):
    text: str  # a name, with dots between its steps; or a path
    is_plain: bool  # but for the marks around it, it could be a word of prose

    @property
    def last(self) -> str:
        return last_step(self.text)


def names_in(text: str) -> Iterator[Named]:
    """What is quoted as code, or is spelled as no prose is: `save_all`, `saveAll`, `save()`, `Cart.add`, `a/b.py`."""
    for word in dict.fromkeys(text.split()):
        if (word.isalpha() and word.islower()) or len(word) > _LONGEST_WORD or not _SIGN.search(word):
            continue
        if not (found := _WORD.fullmatch(word)) or not _END.fullmatch(rest := found["rest"]):
            continue
        if path := found["path"]:
            yield from [Named(path, False)] * ("." in path)
            continue
        name = re.sub("::|#|->", ".", found["name"])
        is_closed = found["open"] and (rest[:1] in ("`", "]") or (rest[:1] == "(" and "`" in found["open"]))
        if "." in name or "_" in name.strip("_") or _HUMP.search(name) or rest.startswith("()"):
            yield Named(name, False)
        elif is_closed or (name[0] == "_" and name[-1] != "_"):
            yield Named(name, True)


def remarks_of(facts: Facts) -> Iterator[tuple[str, int, int]]:
    """Every doc and comment, with its scope and its line. A doc is in the scope of what it describes."""
    if facts.purpose and all(each.text.strip() != facts.purpose for each in facts.comments[:1]):
        yield facts.purpose, FILE, 1
    yield from ((each.doc, number, each.line) for number, each in enumerate(facts.definitions) if each.doc)
    yield from facts.comments
