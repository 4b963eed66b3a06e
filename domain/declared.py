"""What an entry of `symbols` means, however it is spelled: `add`, `Cart.add`, `cart::add()`, `src/cart.py:add`."""

import re
from functools import lru_cache
from typing import NamedTuple

_KEYWORD = re.compile(
    r"^(?:(?:async|pub|export|def|class|func|function|fn|fun|struct|enum|interface|trait|type|const|let|var)\s+)+"
)
_FILE = re.compile(r"([^\s:#]*/[^\s:#]*\.\w+|[\w-]+\.[a-z]{1,6})(?:::|:|#)(?=[^\W\d]|[$(])")
_RECEIVER = re.compile(r"^(?:([\w./]+)\.)?\((?:\w+ )?\*?(\w+)\)[. ]")  # Go's `(*Cart).Add`
_ARGUMENTS = re.compile(r"\s*\(.*|/\d+$|(?<=\w)<[^<>]*>|(?<=\w)\[[^\[\]]*\]")
_SEPARATOR = re.compile(r"::|->|[.:#\\]")
_NAME = re.compile(r"[~#]?(?:[^\W\d]|\$)[\w$]*[?!=]?")
_OF_NO_PLACE = ("crate", "self", "super", "prototype")


class Declared(NamedTuple):
    parts: tuple[str, ...]  # the name comes last
    file: str = ""
    is_a_name: bool = True  # or else it is text, such as `--force`, that no parser knows

    @property
    def name(self) -> str:
        return self.parts[-1]

    def means(self, path: str, qualified: str, package: str = "") -> bool:
        """What holds the definition must be named in order. Before that may stand its package, folders or module."""
        own = qualified.split(".")
        shared = min(len(own), len(self.parts))
        if not self.is_in(path) or tuple(own[-shared:]) != self.parts[-shared:]:
            return False
        places = {_folded(each) for each in re.split(r"[/.\\:]", f"{path}/{package}")}
        return all(_folded(each) in places for each in self.parts[:-shared])

    def is_in(self, path: str) -> bool:
        return not self.file or f"/{path}".endswith(f"/{self.file}")


@lru_cache(maxsize=4096)
def declared(spelling: str) -> Declared:
    whole = spelling.strip().strip("`")
    text, file = _KEYWORD.sub("", whole), ""
    if found := _FILE.match(text):
        text, file = text[found.end() :], found[1].removeprefix("./")
    text = _ARGUMENTS.sub("", _RECEIVER.sub(r"\1.\2.", text).removeprefix(".") if "(" in text else text)
    parts = _SEPARATOR.split(text.removeprefix("::").removeprefix("\\"))
    parts = [each for each in parts[:-1] if each not in _OF_NO_PLACE] + parts[-1:]
    if all(map(_NAME.fullmatch, parts)):
        return Declared(tuple(parts), file)
    return Declared((whole,), is_a_name=False)


def _folded(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
