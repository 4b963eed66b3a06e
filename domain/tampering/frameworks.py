"""Which files may hold tests, and what reads each."""

import re
from collections.abc import Callable

from . import braced, indented
from .cases import Suite

_FOLDERS = {"test", "tests", "testing", "__tests__", "spec", "specs", "e2e"}
_FOREIGN = {"node_modules", "vendor", "testdata", "site-packages"}
_JAVASCRIPT = {"js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"}


def may_hold_tests(path: str) -> bool:
    return reader(path) is not None


def named_as_test(path: str) -> bool:
    """False for a Python file that runners pass over unless they are told about it."""
    name = path.rpartition("/")[2]
    return not name.endswith(".py") or name.startswith("test") or name.endswith(("_test.py", "_tests.py"))


def reader(path: str) -> Callable[[str], Suite] | None:
    *folders, name = path.split("/")
    stem, _, extension = name.rpartition(".")
    among_tests = not _FOLDERS.isdisjoint(folders)
    if not _FOREIGN.isdisjoint(folders):
        return None
    if extension == "py" and name != "conftest.py" and (among_tests or named_as_test(name)):
        return indented.python
    if extension in _JAVASCRIPT and (among_tests or re.search(r"(?:^|[._-])(?:test|spec|cy)s?$|^test[-_]", stem)):
        return braced.javascript
    if name.endswith("_test.go"):
        return braced.go
    if extension == "rs":
        return braced.rust
    if extension == "java" and (among_tests or re.search(r"^Test|(?:Tests?|TestCase|IT)$", stem)):
        return braced.junit
    return indented.rspec if name.endswith("_spec.rb") else None
