"""Which files may hold tests, and what reads each."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .cases import Suite

_FOLDERS = {"test", "tests", "testing", "__tests__", "spec", "specs", "e2e"}
_FOREIGN = {"node_modules", "vendor", "testdata", "site-packages"}
_JAVASCRIPT = {"js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"}


def may_hold_tests(path: str) -> bool:
    return _framework(path) is not None


def named_as_test(path: str) -> bool:
    """False for a Python file that runners pass over unless they are told about it."""
    name = path.rpartition("/")[2]
    return not name.endswith(".py") or name.startswith("test") or name.endswith(("_test.py", "_tests.py"))


def reader(path: str) -> "Callable[[str], Suite] | None":
    from . import braced, indented  # their patterns would delay a landing that changes no test

    readers = {"python": indented.python, "rspec": indented.rspec, "javascript": braced.javascript}
    readers |= {"go": braced.go, "rust": braced.rust, "junit": braced.junit}
    return readers.get(_framework(path) or "")


def _framework(path: str) -> str | None:
    *folders, name = path.split("/")
    stem, _, extension = name.rpartition(".")
    among_tests = not _FOLDERS.isdisjoint(folders)
    if not _FOREIGN.isdisjoint(folders):
        return None
    if extension == "py" and name != "conftest.py" and (among_tests or named_as_test(name)):
        return "python"
    if extension in _JAVASCRIPT and (among_tests or re.search(r"(?:^|[._-])(?:test|spec|cy)s?$|^test[-_]", stem)):
        return "javascript"
    if name.endswith("_test.go"):
        return "go"
    if extension == "rs":
        return "rust"
    if extension == "java" and (among_tests or re.search(r"^Test|(?:Tests?|TestCase|IT)$", stem)):
        return "junit"
    return "rspec" if name.endswith("_spec.rb") else None
