"""Tests that braces delimit: Jest, Vitest, Mocha, node:test, Go, Rust and JUnit."""

import re
from collections import Counter
from collections.abc import Iterator

from .cases import ALWAYS, SOMETIMES, Case, Skips, Suite, make_case
from .source import GO, JAVA, JAVASCRIPT, RUST, Source, Span

_ASSERTION = re.compile(
    r"\b(?:(?:debug_|prop_)?assert\w*|expect\w*|should\w*|throw|panic|unreachable|unwrap\w*|fail(?=\()|require(?=\.)"
    r"|(?:[Cc]heck|[Vv]erify|Assert|Expect)\w*(?=[(.!])|(?:[sS]trict|[dD]eep\w{0,6}|not\w{0,10})Equal"
    r"|[tb]\.(?:Error|Fatal|Fail|is|ok|equal|deep|same|true|false|throws|not|match|snapshot)\w*)|\(t[,)]|\?[;.]"
)
_FLOW = re.compile(r"[(\[{]|\b(?:return|if|else|case|default)\b|;")
_BARE_RETURN = re.compile(r"return *+(?:Ok\(\(\)\)|done\(\))? *+[;\n}]")
_IF = re.compile(r"\s*+if\b([^{};\n]{1,200}?)\{?\s*+return *+(?:Ok\(\(\)\)|done\(\))? *+[;\n}]")
_OPEN_BODY = re.compile(r"[(\[{;}]")


def _case(source: Source, name: str, group: str, span: Span, body: int, skips: Skips, skip: re.Pattern[str]) -> Case:
    """`body` is just inside the brace that opens the test's statements."""
    code, stop = source.code, span[1]
    conditional = False
    for found in source.outermost(_FLOW, body, span[1]):
        if found[0] == "return" and not conditional and (bare := _BARE_RETURN.match(code, found.start(), span[1])):
            stop = bare.end()
            break
        if found[0] not in "([":
            conditional = found[0] not in "{;return"
    if guard := _IF.match(code, body, span[1]):
        skips = skips.plus(ALWAYS if guard[1].strip("() ") == "true" else SOMETIMES)
    for found in skip.finditer(code, body, span[1]):
        first = found.start() - body < 200 and not code[body : found.start()].strip()
        skips = skips.plus(ALWAYS if first and "ssum" not in found[0] else SOMETIMES)
    return make_case(source, name, group, span, body, stop, skips, _ASSERTION)


_CALL = re.compile(
    r"(?<![\w.$])(?P<prefix>[xf]?)(?P<kind>describe|context|suite|it|test|specify)"
    r"(?P<chain>(?:\s*+\.\s*+(?:only|skip|todo|each|for|concurrent|sequential|serial|failing|fails|fixme|skipIf|runIf"
    r'|describe)\b){0,5})\s*+(?=[("])'
)
_CHAINED = re.compile(r'\s*+(?P<chain>(?:\.\w++){0,3})(?:"~*+")?\s*+\(')
_TITLE = re.compile(r'\s*+("~*+"|[\w.]*+)')
_CALLBACK = re.compile(r"[(\[{]|=>|\bfunction\b")
_BRACE = re.compile(r"\s*+[\w*]*+\s*+(?:\([^()]{0,200}\)\s*+)?\{")
_OPTION = re.compile(r"\b(?:(only)|skip|todo|fails)\s*+:\s*+(?!false)(true|\")?")
_JS_SKIP = re.compile(
    r"\b(?:(?:this|t|ctx|context|test|it)\.(?:skip|todo|fixme)|(?<!\.)(?:pending|skip))\("
    r"|\{ ?(?:skip|todo): (?:true|\")"
)


def javascript(text: str) -> Suite:
    source = Source(text, JAVASCRIPT)
    suite, code = Suite(source), source.code
    groups = [(len(code) + 1, "", Skips())]
    at = 0
    while found := _CALL.search(code, at):
        at, chain = found.end(), found["chain"]
        # `it.each(table)(...)` and `it.skipIf(condition)(...)` take their title in a later call.
        if code[at] == '"':
            if not (following := _CHAINED.match(code, at)):
                continue
            at = following.end() - 1
        while re.search(r"each|for|If", chain) and (following := _CHAINED.match(code, source.past(at))):
            at, chain = following.end() - 1, chain[:80] + following["chain"]
        end = source.past(at)
        while groups[-1][0] <= found.start():
            groups.pop()
        _, group, skips = groups[-1]
        title = _TITLE.match(code, at + 1, end)
        if not title or not title[1]:
            continue
        name = source.plain[title.start(1) + 1 : title.end(1) - 1] if title[1][0] == '"' else title[1]
        modifiers = set(re.findall(r"\w+", chain))
        is_group = found["kind"] in ("describe", "context", "suite") or "describe" in modifiers
        body = title.end()
        for part in source.outermost(_CALLBACK, body, end):
            if part[0] in ("=>", "function"):
                brace = _BRACE.match(code, part.end(), end)
                body = brace.end() if brace else part.end()
                break
            if part[0] == "{":
                for option in _OPTION.finditer(code, part.start(), min(source.past(part.start()), part.start() + 300)):
                    suite.focused += bool(option[1])
                    skips = skips if option[1] else skips.plus(ALWAYS if option[2] else SOMETIMES)
        suite.focused += "only" in modifiers or (found["prefix"] == "f" and title[1][0] == '"')
        if found["prefix"] == "x" or modifiers & {"skip", "todo", "failing", "fails", "fixme"}:
            skips = skips.plus(ALWAYS)
        elif modifiers & {"skipIf", "runIf"}:
            skips = skips.plus(SOMETIMES)
        if is_group:
            groups.append((end, name, skips))
            # Without a callback the arguments have been read to their end, and must not be again.
            at = body if body > title.end() else end
        else:
            suite.cases.append(_case(source, name, group, (found.start(), end), body, skips, _JS_SKIP))
            at = end
    return suite


def _bodies(source: Source, header: re.Pattern[str]) -> Iterator[tuple[re.Match[str], int, int]]:
    """Each outermost function: its header, the offset inside its opening brace, and its end."""
    at = 0
    while found := header.search(source.code, at):
        at = len(source.code)
        for part in source.outermost(_OPEN_BODY, found.end(), len(source.code)):
            if part[0] in "{;}":
                at = source.past(part.start()) if part[0] == "{" else part.end()
                yield found, part.end(), at
                break


_GO_FUNCTION = re.compile(r"(?m)^func (?:\((?P<receiver>[^()\n]{0,100})\) *+)?(?P<name>\w++)")
_GO_TEST = re.compile(r"(?!TestMain$)(?:Test|Fuzz)(?![a-z])")
_GO_SKIP = re.compile(r"\b(?:[tbf]|T\(\))\.Skip(?:f|Now)?\(")


def go(text: str) -> Suite:
    source = Source(text, GO)
    suite, mentions = Suite(source), Counter(re.findall(r"\w+", source.plain))
    tags = re.search(r"(?m)^//(?:go:build| \+build) (.*)", text)
    skips = Skips() if not tags else ALWAYS if tags[1].strip() == "ignore" else SOMETIMES
    for found, body, end in _bodies(source, _GO_FUNCTION):
        name, span = found["name"], (found.start(), end)
        if _GO_TEST.match(name):
            suite.cases.append(_case(source, name, found["receiver"] or "", span, body, skips, _GO_SKIP))
        elif mentions[name] == 1:
            suite.unused.append(span)
    return suite


_RUST_ITEM = re.compile(r"#!?\[|\b(?P<kind>fn|mod) ++(?P<name>\w++)|[;}]")
_RUST_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b")
_RUST_NEVER = re.compile(r"#!?\[(?:ignore|cfg\((?:any\(\)|false|FALSE|ignore|never|disabled|not\(test\))\))")
_RUST_MAYBE = re.compile(r"#!?\[(?:cfg\((?!test\))|cfg_attr\(.*\bignore\b)")
_NOTHING = re.compile(r"\A(?!)")


def rust(text: str) -> Suite:
    source = Source(text, RUST)
    suite, code, mentions = Suite(source), source.code, Counter(re.findall(r"\w+", source.plain))
    groups = [(len(code) + 1, "", Skips())]
    at, start, skips, is_test = 0, -1, Skips(), False
    while found := _RUST_ITEM.search(code, at):
        while groups[-1][0] <= found.start():
            groups.pop()
        at, start = found.end(), found.start() if start < 0 else start
        until, group, inherited = groups[-1]
        if found[0][0] == "#":
            at = source.past(at - 1)
            attribute = "".join(code[found.start() : at].split())
            is_test = is_test or bool(_RUST_TEST.match(attribute))
            mark = ALWAYS if _RUST_NEVER.match(attribute) else SOMETIMES if _RUST_MAYBE.match(attribute) else Skips()
            if found[0] == "#![":
                groups[-1] = (until, group, inherited.plus(mark))
            else:
                skips = skips.plus(mark)
            continue
        if found["kind"]:
            part = next((part for part in source.outermost(_OPEN_BODY, at, len(code)) if part[0] in "{;}"), None)
            if not part:
                break
            name, end = found["name"], source.past(part.start()) if part[0] == "{" else part.end()
            at = part.end() if found["kind"] == "mod" else end
            if found["kind"] == "mod":
                groups.append((end, name, inherited.plus(skips)))
            elif is_test:
                suite.cases.append(
                    _case(source, name, group, (start, end), part.end(), inherited.plus(skips), _NOTHING)
                )
            elif mentions[name] == 1:
                suite.unused.append((start, end))
        start, skips, is_test = -1, Skips(), False
    # What precedes the tests is the product, and its words must not pass for a moved test.
    suite.unused.append((0, code.find("#[cfg(test)]") + 1 if suite.cases else len(code)))
    return suite


_JAVA_ITEM = re.compile(r"@(?P<annotation>[\w.]++)|\bclass ++(?P<class>\w++)|\bvoid ++(?P<name>\w++)|[;}]")
_JAVA_TEST = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate"}
_JAVA_SKIP = re.compile(r"\b(?:Assum\w++\.)?(?:assume[A-Z]\w*+|abort)\(")


def junit(text: str) -> Suite:
    source = Source(text, JAVA)
    suite, code, mentions = Suite(source), source.code, Counter(re.findall(r"\w+", source.plain))
    by_name = re.search(r"\bextends TestCase\b", code) is not None  # JUnit 3
    groups = [(len(code) + 1, "", Skips())]
    at, start, skips, is_test = 0, -1, Skips(), False
    while found := _JAVA_ITEM.search(code, at):
        while groups[-1][0] <= found.start():
            groups.pop()
        at, start = found.end(), found.start() if start < 0 else start
        _, group, inherited = groups[-1]
        if found["annotation"]:
            annotation = found["annotation"].rpartition(".")[2]
            at = source.past(at) if code[at : at + 1] == "(" else at
            is_test = is_test or annotation in _JAVA_TEST
            if annotation in ("Disabled", "Ignore") or re.search(r"enabled *+= *+false", code[found.end() : at]):
                skips = skips.plus(ALWAYS)
            elif annotation.startswith(("Disabled", "Enabled")):
                skips = skips.plus(SOMETIMES)
            continue
        if name := found["class"] or found["name"]:
            part = next((part for part in source.outermost(_OPEN_BODY, at, len(code)) if part[0] in "{;}"), None)
            if not part:
                break
            end = source.past(part.start()) if part[0] == "{" else part.end()
            at = part.end() if found["class"] else end
            if found["class"]:
                groups.append((end, name, inherited.plus(skips)))
            elif is_test or (by_name and name.startswith("test")):
                case = _case(source, name, group, (start, end), part.end(), inherited.plus(skips), _JAVA_SKIP)
                suite.cases.append(case)
            elif mentions[name] == 1:
                suite.unused.append((start, end))
        start, skips, is_test = -1, Skips(), False
    return suite
