"""Comments as plain text."""

import re

_OPENING = re.compile(r"(?m)^[ \t]*(?:/\*+!?|//[/!]*|#+|%+|'+|<!--|\*(?!/)) ?")
_BOILERPLATE = re.compile(r"(?i)\A(?:!|-\*-|(?:noqa|type:|pragma|eslint|prettier|@ts-|go:)\b)|\bcopyright\b|SPDX-")
_DIRECTIVES = re.compile(r"(?:(?:typed?|frozen_string_literal|rubocop|standard|pyright|pylint|fmt):.*\n*)+")


def plain(comment: str) -> str:
    return _OPENING.sub("", comment.rstrip().removesuffix("*/").removesuffix("-->")).strip()


def is_boilerplate(text: str) -> bool:
    """A licence, or a word to a tool."""
    return bool(_BOILERPLATE.search(text, 0, 200) or _DIRECTIVES.fullmatch(text))
