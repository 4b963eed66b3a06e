"""Tests whose extent shows in their indentation: pytest, unittest and RSpec."""

import re
from collections import Counter

from .cases import ALWAYS, SOMETIMES, Skips, Suite, make_case
from .source import PYTHON, RUBY, Source, block_ends

_DEFINITION = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)\s*(\(\s*(?!object\b)\w)?")
_DOCSTRING = re.compile(r'[rRbBuf]{0,2}"~*+"?\s*+$')
_COLON = re.compile(r"[(\[{:]")
_COMMA = re.compile(r"[(\[{,]")
_ASSERTION = re.compile(
    r"\b(?:_?assert\w*|raises|warns|deprecated_call|raise|fail\w*(?=\()|_?(?:check|verify|expect)\w*(?=\())"
)
_MARK = re.compile(r"\b(?:mark\.(?:skip|skipif|xfail)|skipIf|skipUnless|unittest\.skip)\b")
_DECORATOR = re.compile(r"@\s*([\w.]+)\s*(?:\(\s*(\w*)\s*([,)]?))?")
_SKIP_NAME = re.compile(r"(?i)^_?(?:skip|xfail|expectedFailure)")
_SKIP_CALL = re.compile(r"\b(?:pytest\.(?:skip|xfail)|skipTest|SkipTest|(?<!\.)skip(?=\()|(importorskip))\b")
_RETURN = re.compile(r"(?:return|if\s+(?:True|1)\s*:\s*return)\b")
_GUARD = re.compile(r"if\b[^\n]*:\s*+return(?: None)? *+(?:\n|$)")
_NEVER = re.compile(r"if\s+(?:False|0)\s*:")
_ASSIGNMENT = re.compile(r"(\w+)\s*(?::[^=\n]*)?\+?=\s*(False\b)?")
_SETUP = {"setUp", "setUpClass", "setUpModule", "asyncSetUp", "setup_method", "setup_class", "setup_module"}


class _Python:
    def __init__(self, text: str) -> None:
        self.source = source = Source(text, PYTHON)
        # A test wrapped in quotes is as good as commented out.
        source.erase((s.start, s.end) for s in source.statements() if _DOCSTRING.match(source.code, s.start, s.end))
        self.statements = source.statements()
        self.lines = [source.code[s.start : s.end] for s in self.statements]
        self.ends = block_ends(self.statements)
        self.mentions = Counter(re.findall(r"\w+", source.plain))
        self.aliases = {found[1] for line in self.lines if (found := _ASSIGNMENT.match(line)) and _MARK.search(line)}
        self.suite = Suite(source)

    def read(self, first: int, last: int, group: str, skips: Skips, depth: int) -> None:
        definitions: list[tuple[int, int, re.Match[str], Skips]] = []
        index, decorators = first, 0
        outer = self.statements[first].indent if first < last else 0
        under = Skips()
        while index < last:
            line = self.lines[index]
            if self.statements[index].indent <= outer:
                under = ALWAYS if _NEVER.match(line) else Skips()
            if found := _DEFINITION.match(line):
                definitions.append((index - decorators, index, found, under))
                autouse = any("autouse" in other for other in self.lines[index - decorators : index])
                if found[2] in _SETUP or autouse:
                    skips = skips.plus(self._skips_within(index))
            elif (assigned := _ASSIGNMENT.match(line)) and assigned[1] == "pytestmark":
                named = set(re.findall(r"\w+", line)) & self.aliases
                skips = skips.plus(Skips("mark.skip" in _MARK.findall(line), len(_MARK.findall(line)) + len(named)))
            elif assigned and assigned[1] == "__test__" and assigned[2]:
                skips = skips.plus(ALWAYS)
            elif call := _SKIP_CALL.search(line):
                skips = skips.plus(SOMETIMES if call[1] or self.statements[index].indent > outer else ALWAYS)
            decorators = decorators + 1 if line.startswith("@") else 0
            index = self.ends[index] if found else index + 1
        for top, index, found, under in definitions:
            self._define(top, index, found, group, skips.plus(under), depth)

    def _define(self, top: int, index: int, found: re.Match[str], group: str, skips: Skips, depth: int) -> None:
        name, end = found[2], self.ends[index]
        span = (self.statements[top].start, self.statements[end - 1].end)
        for line in self.lines[top:index]:
            skips = skips.plus(self._decorator(line))
        fixture = any(re.match(r"@[\w.]*fixture\b", line) for line in self.lines[top:index])
        used = self.mentions[name] > 1
        if found[1] == "class" and depth < 8 and (name.startswith("Test") or found[3] or used or "Mixin" in name):
            self.read(index + 1, end, name, skips, depth + 1)
        elif found[1] == "def" and name.startswith("test") and not fixture:
            self._test(top, index, name, group, skips.plus(self._skips_within(index)))
        elif not used and not fixture:
            self.suite.unused.append(span)

    def _test(self, top: int, index: int, name: str, group: str, skips: Skips) -> None:
        source, header, end = self.source, self.statements[index], self.ends[index]
        span = (self.statements[top].start, self.statements[end - 1].end)
        colons = (found.end() for found in source.outermost(_COLON, header.start, header.end) if found[0] == ":")
        body, stop = next(colons, header.end), span[1]
        inner = index + 1
        while inner < end:
            always = re.match(r"if\s+(?:True|1)\s*:\s*$", self.lines[inner]) and inner + 1 < end
            if _RETURN.match(self.lines[inner + 1 if always else inner]):
                stop = self.statements[inner + 1 if always else inner].end
                break
            if _NEVER.match(self.lines[inner]) and self.ends[inner] == end:
                stop = self.statements[inner].start
                break
            inner = self.ends[inner]
        if index + 1 < end and _GUARD.match(source.code, self.statements[index + 1].start, span[1]):
            skips = skips.plus(SOMETIMES)
        case = make_case(source, name, group, span, body, stop, skips, _ASSERTION)
        for decorator, line in zip(self.statements[top:index], self.lines[top:index], strict=True):
            if "parametrize" in line and (table := re.search(r",\s*[\[(]", line)):
                start = decorator.start + table.end()
                stop = min(source.past(start - 1) - 1, decorator.end)
                commas = sum(found[0] == "," for found in source.outermost(_COMMA, start, stop))
                case.rows += commas + (not source.code[start:stop].rstrip().endswith(","))
                case.skipped_rows += len(_MARK.findall(line))
        self.suite.cases.append(case)

    def _decorator(self, line: str) -> Skips:
        found = _DECORATOR.match(line)
        name = found[1].rpartition(".")[2] if found else ""
        if not found or not (_SKIP_NAME.match(name) or name in self.aliases):
            return Skips()
        condition = found[2] if found[3] else None
        if name in ("skip", "expectedFailure") or condition == ("False" if name == "skipUnless" else "True"):
            return ALWAYS
        return ALWAYS if name == "xfail" and found[2] in (None, "reason", "strict") else SOMETIMES

    def _skips_within(self, index: int) -> Skips:
        skips = Skips()
        for inner in range(index, self.ends[index]):
            line = self.lines[inner]
            if call := _SKIP_CALL.search(line):
                direct = inner > index and self.statements[inner].indent == self.statements[index + 1].indent
                skips = skips.plus(ALWAYS if direct and not call[1] and not line.startswith("if") else SOMETIMES)
            elif _MARK.search(line) and re.search(r"add_marker|applymarker", line):
                skips = skips.plus(SOMETIMES)
        return skips


def python(text: str) -> Suite:
    reader = _Python(text)
    reader.read(0, len(reader.statements), "", Skips(), 0)
    return reader.suite


_EXAMPLE = re.compile(
    r"(?:RSpec\.)?(?P<prefix>[xf]?)(?:(?P<group>describe|context|feature)|it|specify|example|scenario)\b"
    r'[ (]*+(?P<name>"~*+"|[\w:]*+)'
)
_EXPECTATION = re.compile(r"\b(?:expect\w*|is_expected|should\w*|assert\w*|refute\w*)")
_PENDING = re.compile(r"(?:skip|pending)\b(?! *=)")


def rspec(text: str) -> Suite:
    source = Source(text, RUBY)
    suite, statements = Suite(source), source.statements()
    ends = block_ends(statements)
    groups = [(len(statements), "", Skips())]
    resume = 0
    for index, (start, end, _) in enumerate(statements):
        if index < resume or not (found := _EXAMPLE.match(source.code, start, end)):
            continue
        while groups[-1][0] <= index:
            groups.pop()
        _, group, skips = groups[-1]
        header = source.code[found.end() : end]
        suite.focused += found["prefix"] == "f" or bool(re.search(r":focus\b|\bfocus: true", header))
        if found["prefix"] == "x" or re.search(r":(?:skip|pending)\b|\b(?:skip|pending): (?!false)", header):
            skips = skips.plus(ALWAYS)
        name = source.plain[found.start("name") : found.end("name")].strip("\"'")
        if found["group"]:
            groups.append((ends[index], name, skips))
            continue
        resume = ends[index]
        stop = last = statements[resume - 1].end
        for inner in statements[index + 1 : resume]:
            line = source.code[inner.start : inner.end].rstrip()
            direct = inner.indent == statements[index + 1].indent and not re.search(r"\b(?:if|unless)\b", line)
            if _PENDING.match(line):
                skips = skips.plus(ALWAYS if direct else SOMETIMES)
            elif direct and line in ("next", "return"):
                stop = min(stop, inner.end)
        name = name or " ".join(source.plain[found.end() : end].split())
        suite.cases.append(make_case(source, name, group, (start, last), found.end(), stop, skips, _EXPECTATION))
    return suite
