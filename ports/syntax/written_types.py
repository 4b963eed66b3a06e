"""A declared type as a chain. It is read from its text, which differs less between languages than their trees do."""

import re
from functools import lru_cache

from ...domain.code import CALL, FOREIGN, LIST, MAP, OPAQUE, TYPE, last_step

_LONGEST, _DEEPEST = 400, 4
_NOISE = re.compile(
    r"@\w+(?:\([^()]*\))?|\b(?:some|any|inout|ref|out|in|scoped|readonly|final|payable) |\? extends |global::|[?!`]"
)
_DOTTED = re.compile(r"[\w$]+(?:\.[\w$]+)*")
_ARRAY = re.compile(r"(.+?)\s*(?:\[[\w, ]*\]|\(,*\)|\.\.\.)")
_GENERIC = re.compile(r"([\w$.]+)\s*(?:<(.*)>|\((?i:of) (.*)\))")
_INNER = re.compile(r"<[^<>]*>")
_INFERRED = frozenset({"", "var", "dynamic"})
_AWAITED = frozenset({"Task", "ValueTask"})  # to use one of these is to use what it holds
_LISTS = re.compile(
    r"(?:I|Array|Linked|LinkedHash|Hash|Tree|Sorted|Mutable|Immutable|I?ReadOnly|Observable|Db)?"
    r"(?:List|Set|Collection|Queue|Deque|Stack|Array|Iterable|Iterator|Enumerable|Queryable|Sequence|Stream|Optional)"
)
_MAPS = re.compile(r"(?:I|Linked|Tree|Sorted|Mutable|Immutable|Concurrent|I?ReadOnly)?(?:Hash)?(?:Map|Dictionary)")


def instance_of(name: str) -> str:
    return f"{TYPE}.{name}.{CALL}"


def list_of(item: str) -> str:
    return f"{item}.{LIST}:Array"


@lru_cache(maxsize=4096)
def value_of(written: str, depth: int = 0) -> str:
    """FOREIGN for a function or a tuple, and OPAQUE where the type is left to be inferred."""
    if len(written) > _LONGEST or depth > _DEEPEST:
        return OPAQUE
    text = _NOISE.sub("", " ".join(written.split())).strip()
    if text in _INFERRED:
        return OPAQUE
    if _DOTTED.fullmatch(text):
        return instance_of(text)
    if text[0] + text[-1] == "[]":
        *key, item = _split(text[1:-1], ":")
        return f"{value_of(item, depth + 1)}.{MAP}:Dictionary" if key else list_of(value_of(item, depth + 1))
    if inner := re.fullmatch(r"\(([\w.]+)\)", text):
        return instance_of(inner[1])
    if array := _ARRAY.fullmatch(text):
        return list_of(value_of(array[1], depth + 1))
    if text.startswith("mapping") and text[-1] == ")":
        item = re.sub(r"(?<=[\w\])]) \w+$", "", text[:-1].partition("=>")[2].strip())
        return f"{value_of(item, depth + 1)}.{MAP}:mapping"
    return _generic(text, depth)


def _generic(text: str, depth: int) -> str:
    bare, found = text, _GENERIC.fullmatch(text)
    while (shorter := _INNER.sub("", bare)) != bare:
        bare = shorter
    name = found[1] if found and found[3] else bare
    if not _DOTTED.fullmatch(name):
        return FOREIGN
    if found and name == found[1]:
        own, item = last_step(name), value_of(_split(found[2] or found[3] or "", ",")[-1], depth + 1)
        if own in _AWAITED:
            return item
        if _LISTS.fullmatch(own) or _MAPS.fullmatch(own):
            return f"{item}.{LIST if _LISTS.fullmatch(own) else MAP}:{own}"
    return instance_of(name)


def name_of(written: str) -> str:
    """Dotted, and without its type arguments. Empty for an array, a tuple or a function."""
    chain = value_of(written)
    if chain.endswith(CALL):
        return chain[len(TYPE) + 1 : -len(CALL) - 1]
    return written.replace("(", "<").partition("<")[0].strip() if _GENERIC.fullmatch(written) and ":" in chain else ""


def _split(text: str, separator: str) -> list[str]:
    """Outside brackets."""
    parts, depth = [""], 0
    for letter in text.replace("->", ""):
        depth += (letter in "<([") - (letter in ">)]")
        if letter == separator and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return parts
