"""The terms of some text, for matching notes: folded, split at case and punctuation, and roughly stemmed."""

import re
import unicodedata
from functools import lru_cache

_WORD = r"\w+"
_PART = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
_UNSPACED = "\u2e80"  # from here on, scripts put no spaces between words
_ENDINGS = (
    "ations",
    "ation",
    "ating",
    "ated",
    "ates",
    "ate",
    "ions",
    "ion",
    "ing",
    "ies",
    "ied",
    "ed",
    "es",
    "ly",
    "s",
)
_SHORTEST_STEM = 3
_COMMON = """a about all also an and any are as at be been but by can did do does each for from has have how i if in
into is it its may must no not of on one only or our should so than that the their them then there these they this to
us was we were what when where which who why will with would you your"""
COMMON = frozenset(_COMMON.split())


def terms_of(text: str) -> list[str]:
    """Each once, in order. `exportMemory` gives itself and both of its parts."""
    if not text.isascii():
        text = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return list(dict.fromkeys(term for word in re.findall(_WORD, text) for term in _terms_in(word)))


@lru_cache(maxsize=4096)
def _terms_in(word: str) -> tuple[str, ...]:
    if max(word) >= _UNSPACED:
        runs = re.findall(f"[{_UNSPACED}-\U0010ffff]+", word)
        pairs = (run[at : at + 2] for run in runs for at in range(max(1, len(run) - 1)))
        return (*pairs, *terms_of(re.sub(f"[{_UNSPACED}-\U0010ffff]", " ", word)))
    parts = re.findall(_PART, word) if word.isascii() and not (word.isalnum() and word.islower()) else word.split("_")
    return tuple(_stem(each.casefold()) for each in (word.replace("_", ""), *parts) if each)


def _stem(word: str) -> str:
    if word in COMMON:
        return word
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM and not word.endswith(("ss", "us")):
            word = word[: -len(ending)]
            break
    if len(word) > _SHORTEST_STEM and word.isalpha() and (word[-1] in "ey" or word[-1] == word[-2]):
        return word[:-1]
    return word
