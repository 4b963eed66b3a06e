"""Just enough lexing to tell code from comments and strings, in text that may not even parse.

A token that opens always matches, closed or not, so no pattern scans the same stretch twice.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Span = tuple[int, int]

_SLASHES = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_DOUBLE = r'"(?:[^"\\\n]+|\\.)*"?'
_SINGLE = r"'(?:[^'\\\n]+|\\.)*'?"
_TRIPLE = r'"""(?:[^"\\]+|\\.|"(?!""))*(?:""")?'
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_REGEX = (
    r"(?:(?<=[(,=:!&|?\[])|(?<=[(,=:!&|?>\s] )|(?<=return ))"
    r"/(?![ >])(?:[^/\\\n\[]+|\\.|\[(?:[^\]\\\n]+|\\.)*\]?)*/?"
)


def _lexer(comments: str, *strings: str) -> re.Pattern[str]:
    return re.compile(f"(?=[#/\"'`r=])(?:(?P<comment>{comments})|{'|'.join(strings)})", re.DOTALL)


PYTHON = _lexer(r"#[^\n]*", _TRIPLE, _TRIPLE.replace('"', "'"), _DOUBLE, _SINGLE)
RUBY = _lexer(r"#[^\n]*|(?<![^\n])=begin.*?(?:\n=end|\Z)", _DOUBLE, r"(?<!\w)" + _SINGLE, _REGEX)
# An apostrophe after a letter is prose in JSX.
JAVASCRIPT = _lexer(_SLASHES, _DOUBLE, r"(?<!\w)" + _SINGLE, r"`(?:[^`\\]+|\\.)*`?", _REGEX)
GO = _lexer(_SLASHES, _DOUBLE, _CHARACTER, r"`[^`]*`?")
RUST = _lexer(_SLASHES, r'r(?P<fence>#{0,8})".*?(?:"(?P=fence)|\Z)', r'"(?:[^"\\]+|\\.)*"?', _CHARACTER)
JAVA = _lexer(_SLASHES, _TRIPLE, _DOUBLE, _CHARACTER)

_OPENER = {")": "(", "]": "[", "}": "{"}
_BRACKET = re.compile(r"[()\[\]{}]")
_BREAK = re.compile(r"[(\[{\n]|\\\n")
_VISIBLE = re.compile(r"\S")


class Statement(NamedTuple):
    start: int
    end: int
    indent: int


class Source:
    """Two views with the text's offsets: `plain` has no comments, and `code` has every string as "~~~" too."""

    def __init__(self, text: str, lexer: re.Pattern[str]) -> None:
        plain: list[str] = []
        code: list[str] = []
        at = 0
        for token in lexer.finditer(text):
            between, size = text[at : token.start()], len(token[0])
            plain += between, " " * size if token["comment"] else token[0]
            code += between, " " * size if token["comment"] else f'"{"~" * (size - 2)}"'[:size]
            at = token.end()
        self.text = text
        self.plain = "".join(plain) + text[at:]
        self.code = "".join(code) + text[at:]
        self._ends: dict[int, int] = {}
        opened: dict[str, list[int]] = {"(": [], "[": [], "{": []}
        for bracket in _BRACKET.finditer(self.code):
            if bracket[0] in opened:
                opened[bracket[0]].append(bracket.start())
            elif stack := opened[_OPENER[bracket[0]]]:
                self._ends[stack.pop()] = bracket.end()

    def past(self, bracket: int) -> int:
        """The offset after the partner of an opening bracket; the end of the text if it has none."""
        return self._ends.get(bracket, len(self.code))

    def outermost(self, pattern: re.Pattern[str], start: int, end: int) -> Iterator[re.Match[str]]:
        """Matches outside brackets. The pattern must also match each opening bracket, alone."""
        while start < end and (found := pattern.search(self.code, start, end)):
            yield found
            start = self.past(found.start()) if found[0] in "([{" else found.end()

    def statements(self) -> list[Statement]:
        """The lines that hold code, joined where a bracket or a backslash continues one."""
        ends = [found.start() for found in self.outermost(_BREAK, 0, len(self.code)) if found[0] == "\n"]
        result: list[Statement] = []
        start = 0
        for end in [*ends, len(self.code)]:
            if first := _VISIBLE.search(self.code, start, end):
                result.append(Statement(first.start(), end, first.start() - start))
            start = end + 1
        return result

    def erase(self, spans: Iterable[Span]) -> None:
        """Treat these stretches as comments from now on."""
        ordered = sorted(spans)
        self.plain, self.code = blank(self.plain, ordered), blank(self.code, ordered)


def blank(text: str, spans: Iterable[Span]) -> str:
    parts: list[str] = []
    at = 0
    for start, end in sorted(spans):
        if end > at:
            parts += text[at:start], " " * (end - max(at, start))
            at = end
    return "".join(parts) + text[at:]


def block_ends(statements: list[Statement]) -> list[int]:
    """For each statement, the index after the last one that is indented under it."""
    ends = [len(statements)] * len(statements)
    stack: list[int] = []
    for index, statement in enumerate(statements):
        while stack and statements[stack[-1]].indent >= statement.indent:
            ends[stack.pop()] = index
        stack.append(index)
    return ends
