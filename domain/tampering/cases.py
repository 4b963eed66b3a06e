"""A test as the comparison sees it, whatever its language."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from .source import Source, Span, blank

# Empty literals count, as they are often all that sets an edge case apart.
_WORD = re.compile(r"""\w+|""|''|\[\]""")
_CALL = re.compile(r"\b(\w++)!?\(")
# What frameworks and languages make every test say.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """self def fn func function async await const let var mut void public return if else for in is as with do
        end it test t testing T Test pass assert assertEqual assertEquals assert_eq expect to toBe toEqual eq equal
        strictEqual Errorf Fatalf Error Fatal got want done""",
    )
)
_INERT = _FILLER | {"print", "println", "log", "Log", "Logf", "Println", "Printf", "Parallel", "Helper", "dbg", "str"}
_CONSTANT = r"""(?:[Tt]rue|[Ff]alse|None|nil|null|\d{1,9}|"[^"\n]{0,80}"|'[^'\n]{0,80}')"""
_SAME = r"(?P<{0}>[\w.]{{1,40}}){1}(?P={0})"
_EQUALS = r"assert(?:_eq!|_equal|Equals?|Is|Same|\.(?:[Ee]qual|strictEqual|deep\w{0,6}Equal))"
# Matched against an assertion with its spaces taken out.
_TRIVIAL = re.compile(
    "|".join(
        [
            rf"assert(?:!|\.ok|True|\.True|\.isTrue)?\((?:t,)?(?:[Tt]rue|[1-9]|not(?:False|None)|!false"
            rf"|\"[^\"]{{1,80}}\"|{_SAME.format('a', '(?:===?|is)')})(?:[),}}]|$)",
            r"assert(?:False|IsNone|Null)\((?:[Ff]alse|None|null)[),]",
            rf"{_EQUALS}\((?:t,)?(?:{_SAME.format('b', ',')}|{_CONSTANT},{_CONSTANT})[,)]",
            rf"(?:expect|assertThat)\((?:{_CONSTANT}\)\.[A-Za-z.]{{1,20}}(?:\({_CONSTANT}?\)|$)"
            rf"|{_SAME.format('c', r'[)][.][A-Za-z.]{1,20}[(]')}\))",
            r"assert.{0,200}(?:orTrue|\|\|true)(?:[),]|$)",
        ]
    )
)
_KEYWORD = re.compile(r"^assert +(?![ (])")
_REST = re.compile(r"[^\n;]{0,240}(?:(?<=\()\n[^\n;]{0,120})?")


class Skips(NamedTuple):
    always: bool = False
    marks: int = 0  # conditional or not

    def plus(self, other: "Skips") -> "Skips":
        return Skips(self.always or other.always, self.marks + other.marks)


ALWAYS = Skips(always=True, marks=1)
SOMETIMES = Skips(marks=1)


@dataclass(eq=False)
class Case:
    name: str
    group: str  # its class or `describe`
    span: Span
    body: str  # words only, so a reformat leaves it equal
    words: Counter[str]
    skips: Skips
    asserts: bool  # some assertion is reached and can fail
    calls: frozenset[str]  # that are reached and may hide an assertion
    returns_early: bool
    rows: int = 0  # of a parametrised test
    skipped_rows: int = 0

    @property
    def hollow(self) -> bool:
        return not self.asserts and not self.calls


@dataclass
class Suite:
    """The tests of one file."""

    source: Source
    cases: list[Case] = field(default_factory=list[Case])
    focused: int = 0
    unused: list[Span] = field(default_factory=list[Span])  # code that no test reaches

    def words(self, without: list[Span]) -> Counter[str]:
        return words(blank(self.source.plain, [*self.unused, *without]))


def words(text: str) -> Counter[str]:
    return Counter(word for word in _WORD.findall(text.replace("''", '""')) if word not in _FILLER)


def make_case(
    source: Source, name: str, group: str, span: Span, body: int, stop: int, skips: Skips, assertion: re.Pattern[str]
) -> Case:
    """`body` is where its statements start, and `stop` where it surely returns."""
    rests = (_REST.match(source.plain, found.start(), stop) for found in assertion.finditer(source.code, body, stop))
    lines = ("".join(_KEYWORD.sub("assert(", rest[0]).split()) for rest in rests if rest)
    called = set(_CALL.findall(source.code, body, stop)) - _INERT
    return Case(
        name=name[:200],
        group=group[:200],
        span=span,
        body=" ".join(_WORD.findall(source.plain[body : span[1]].replace("''", '""'))),
        words=words(source.plain[span[0] : span[1]].replace(name, "", 1)),
        skips=skips,
        asserts=not all(map(_TRIVIAL.match, lines)),
        calls=frozenset(call for call in called if not re.match(r"assert|to[A-Z]|is[A-Z]|(?:ok|be|True|Equal)$", call)),
        returns_early=assertion.search(source.code, stop, span[1]) is not None,
    )
