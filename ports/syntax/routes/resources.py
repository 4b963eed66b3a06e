"""What Rails and Laravel share: how a resource's name is bent, and how paths are put together."""

import re

_IRREGULAR = {"people": "person", "children": "child", "men": "man", "movies": "movie", "cookies": "cookie"}
_ENDINGS = ((r"ies$", "y"), (r"(ss|x|ch|sh|tus|ias)es$", r"\1"), (r"(?<![su])s$", ""))


def singular(word: str) -> str:
    bent = (re.sub(ending, other, word) for ending, other in _ENDINGS if re.search(ending, word))
    return _IRREGULAR.get(word) or next(bent, word)


def plural(word: str) -> str:
    if re.search(r"(?:ss|us|x|ch|sh)$", word):
        return f"{word}es"
    return word if word.endswith("s") else re.sub(r"(?<![aeiou])y$", "ie", word) + "s"


def path_of(*parts: str) -> str:
    return "/" + "/".join(filter(None, (part.strip("/") for part in parts)))


def camel(name: str) -> str:
    return ".".join("".join(word.capitalize() for word in part.split("_")) for part in name.split("/") if part)
