"""What a file is for, as far as its path tells."""

import re
from functools import cache

_TEST_FOLDERS = frozenset(
    {"test", "tests", "__tests__", "spec", "testdata", "test_data", "fixtures", "__fixtures__", "__mocks__", "e2e"}
)
_ASIDE_FOLDERS = frozenset(
    {"example", "examples", "samples", "demo", "demos", "bench", "benches", "benchmarks", "docs", "doc"}
    | {"vendor", "_vendor", "third_party", "node_modules", "dist", "generated"}
)
_TEST_FILE = (
    r"^(?:test[_.-]|tests\.|conftest\.)|(?:[._-](?:(?:unit)?tests?|spec|SUITE)|[a-z0-9](?:Tests?|Spec|IT)|\.t)\.\w+$"
)

SOURCE, ASIDE, TEST = range(3)  # in the order in which they answer


@cache
def role_of(path: str) -> int:
    """ASIDE: examples, documents, and others' code."""
    folder, _, name = path.rpartition("/")
    return TEST if re.search(_TEST_FILE, name) else _of_folder(folder)


def is_test(path: str) -> bool:
    return role_of(path) == TEST


@cache
def _of_folder(folder: str) -> int:
    parts = folder.split("/")
    if any(part.lower() in _TEST_FOLDERS or part.endswith(("Tests", "Test", "_test", "_tests")) for part in parts):
        return TEST
    # Further down they are as likely to be a package's name, as in com/example.
    return SOURCE if _ASIDE_FOLDERS.isdisjoint(parts[:2]) else ASIDE
