"""Runner configuration that decides which tests run, and whether a change narrows it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from .invocations import Runs
from .source import JAVASCRIPT, PYTHON, Source, block_ends

# A setting and one of its values.
_Values = Iterator[tuple[str, str]]

_PYTEST = {"pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg"}
_JAVASCRIPT = re.compile(r"(?:jest|vitest|vite|playwright)\.(?:[\w-]+\.)?(?:config|workspace)\.\w+|\.mocharc\.\w+")
_GRADLE = (
    r"\benabled *+= *+false|\bignoreFailures *+= *+true|\bonlyIf\b.*|\b(?:ex|in)clude(?:Tags|TestsMatching)\b.*"
    r"|\bexclude[ (]++['\"]\*.*"
)
_MARKERS = {
    "pom.xml": re.compile(
        r"<(?:skipTests|skipITs|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>\s*+true"
        r"|<excludedGroups>[^<]*+|<exclude>(?=[^<]*(?:Test|IT))[^<]*+"
    ),
    "maven.config": re.compile(r"-D(?:skipTests|skipITs|maven\.test\.\w+|test=)\S*"),
    "build.gradle": re.compile(_GRADLE),
    "build.gradle.kts": re.compile(_GRADLE),
    "Cargo.toml": re.compile(r"(?m)^(?:test|doctest|autotests) *+= *+false"),
    "nextest.toml": re.compile(r"(?m)^default-filter\b.*"),
    ".rspec": re.compile(r"--(?:tag|pattern|exclude-pattern|example|dry-run)\b.*"),
    "mocha.opts": re.compile(r"--(?:grep|fgrep|ignore|exclude|invert)\b.*"),
}
# Losing a value narrows these; gaining one narrows any other.
_INCLUDING = {
    "testpaths",
    "python_files",
    "python_classes",
    "python_functions",
    "testMatch",
    "testRegex",
    "roots",
    "include",
    "spec",
    "tox commands",
}
_USUAL = {"test", "tests", "test_*.py", "*_test.py"}
_GENERATED = re.compile(r"(?:<rootDir>)?[*/.]*+(?:node_modules|dist|build|venv|git|tox|configDefaults\.exclude)[*/]*+")
_HOOKS = re.compile(
    r"def (pytest_(?:collection_modifyitems|ignore_collect|deselected|runtestloop|runtest_protocol|pyfunc_call))\b"
)
_MEDDLING = re.compile(r"\b(?:skip|skipif|xfail|importorskip|_exit)\b|\.(?:outcome|exitstatus) *+=(?!=)")
_VALUE = re.compile(r"""[^\s,"'\[\]]+""")
_SELECTING = re.compile(
    r"""(?<![\w-])(?:(?:-[km]|--deselect|--ignore(?:-glob)?|--cov-fail-under)(?:[\s=,\\"']++[^\s"',\]]++"""
    r"""(?: (?!-)[^\s"',\]]++)*+|\w++)|--(?:co|collect-only|lf|last-failed|setup-only|setup-plan|help|version)"""
    r"""(?![\w-])|no:(?:python|unittest)\b|(?<![=/.])tests?/[^\s"',\]]*+)"""
)
_KEY = re.compile(
    r"""\b(testPathIgnorePatterns|modulePathIgnorePatterns|testNamePattern|passWithNoTests|testIgnore|testMatch"""
    r"""|testRegex|roots|exclude|include|ignore|grep|fgrep|grepInvert|spec)["']?\s*+:[ \n]*+"""
    r"""|\b(coverage|optimizeDeps|deps|build|plugins|nyc|c8|dependencies|devDependencies|scripts)["']?\s*+:\s*+[{\[]"""
)


def configures(path: str, runs: Runs) -> bool:
    name = path.rpartition("/")[2]
    known = name in _PYTEST or name in _MARKERS or name in ("conftest.py", "package.json") or path in runs.configs
    return "node_modules/" not in path and (known or _JAVASCRIPT.fullmatch(name) is not None)


def narrowed(files: Mapping[str, tuple[str | None, str | None]], runs: Runs) -> Iterator[tuple[str, str]]:
    # By folder, so that moving a setting from setup.cfg to pyproject.toml changes nothing.
    before: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    after: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    existing: set[str] = set()
    for path, texts in files.items():
        if configures(path, runs):
            folder = path.rpartition("/")[0]
            if texts[0] is not None:
                existing.add(path)
            for settings, text in zip((before, after), texts, strict=True):
                for key, value in _values(path, text or "", runs):
                    settings[folder, key][value] = path
    for place in before.keys() | after.keys():
        key, old, new = place[1], before[place], after[place]
        if key not in _INCLUDING:
            paths = {new[value] for value in new.keys() - old.keys() if not _GENERATED.fullmatch(value)}
        elif old:
            paths = {old[value] for value in old.keys() - new.keys()}
        else:
            # A new file that says where the tests are is how a project starts, unless it picks among them.
            picked = new.keys() - _USUAL
            paths = {new[value] for value in picked if new[value] in existing or (key == "testpaths" and "/" in value)}
        yield from ((path, f"the choice of tests to run was changed: {key}") for path in paths)


def _values(path: str, text: str, runs: Runs) -> _Values:
    name = path.rpartition("/")[2]
    if name in _MARKERS:
        markers = (found[0] for found in _MARKERS[name].finditer(text))
        return ((" ".join(marker.split())[:100], "") for marker in markers)
    if name == "conftest.py":
        return _conftest(text)
    if name.endswith((".toml", ".ini", ".cfg")):
        return _sections(text, tox="tox" in runs.programs)
    return _javascript(name, text)


def _sections(text: str, tox: bool) -> _Values:
    """One loose reading for INI and TOML, which also gives their values one spelling."""
    settings: defaultdict[str, list[str]] = defaultdict(list)
    section = key = ""
    for line in text.split("\n"):
        line = re.split(r"(?:^|\s)[#;]", line, maxsplit=1)[0].rstrip()
        if found := re.fullmatch(r" *+\[([\w.:-]++)\]", line):
            section, key = found[1][:100], ""
            continue
        if found := re.match(r"([\w.-]++) *+[=:]| ++(addopts|testpaths|norecursedirs) *+=", line):
            key, line = (found[1] or found[2]).rpartition(".")[2][:100], line[found.end() :]
        if "pytest" in section:
            settings[key].append(line)
        elif tox and key == "commands" and section in ("testenv", "tool.tox.env_run_base"):
            settings["tox commands"].append(line)
    for key, lines in settings.items():
        value = "\n".join(lines)
        if key == "addopts":
            yield from ((key, " ".join(re.findall(r"[\w./*:]+", option))) for option in _SELECTING.findall(value))
        elif key in _INCLUDING or key == "norecursedirs":
            yield from ((key, word.removeprefix("./").rstrip("/")) for word in _VALUE.findall(value))


def _conftest(text: str) -> _Values:
    source = Source(text, PYTHON)
    statements = source.statements()
    ends = block_ends(statements)
    index, autouse = 0, False
    while index < len(statements):
        start, end = statements[index].start, statements[ends[index] - 1].end
        code, plain = source.code[start:end], source.plain[start:end]
        if hook := _HOOKS.match(code):
            # Hooks that only order or label tests are common.
            if hook[1] != "pytest_collection_modifyitems" or re.search(
                r"skip|xfail|deselect|items(?:\[|\.[rcp])", code
            ):
                yield hook[1], " ".join(re.findall(r"\w+", plain.partition("\n")[2] or plain))
        elif "collect_ignore" in code:
            yield from (("collect_ignore", word) for word in re.findall(r"[\w./*-]+", plain))
        elif autouse or code.startswith("def pytest_") or not code.startswith(("def ", "async ", "class ", "@")):
            name = found[1] if (found := re.match(r"def (\w{1,80})", code)) else "conftest.py"
            yield from ((f"a skip or a forced result in {name}", word) for word in _MEDDLING.findall(code))
        autouse = code.startswith("@") and (autouse or "autouse" in code)
        index = ends[index]


def _javascript(name: str, text: str) -> _Values:
    source = Source(text, JAVASCRIPT)
    plain, at, end = source.plain, 0, len(text)
    # These files are mostly about other things.
    if name == "package.json" or name.startswith("vite."):
        section = re.search(r'"(?:jest|mocha)"\s*+:\s*+\{|\btest\s*+:\s*+\{', plain)
        at, end = (section.end(), source.past(section.end() - 1)) if section else (0, 0)
    while found := _KEY.search(plain, at, end):
        at = found.end()
        if found[2]:
            at = source.past(at - 1)
            continue
        line = re.compile(r"(?:- [^\n]*+\n? *+)++|[^,\n}]*+").match(source.code, at, end)
        at = min(end, source.past(at)) if plain[at : at + 1] == "[" else line.end() if line else at
        yield from ((found[1], value) for value in _VALUE.findall(plain, found.end(), at) if value != "false")
