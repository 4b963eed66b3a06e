import itertools
import random

import pytest

from cohorte.domain.plan import TaskKey
from cohorte.domain.reservations import Reservations
from cohorte.domain.scope import Scope, literally, normalise, overlap


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        ("greet.py", ["greet.py"], ["src/greet.py", "greet.pyc"]),
        ("./src", ["src", "src/a", "src/a/b.py"], ["srcs/a"]),
        ("src/", ["src/a/b.py"], ["other"]),
        ("*.py", ["a.py", ".hidden.py"], ["src/a.py"]),
        ("src/*", ["src/a"], ["src/a/b"]),
        ("src/*/", ["src/a/b/c"], ["lib/a/b"]),
        ("tests/**", ["tests/a", "tests/a/b"], ["test"]),
        ("**/*.md", ["a.md", "a/b/c.md"], ["a.mdx"]),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx", "app/i/page.tsx"], ["app/x/page.tsx"]),
        ("app/[id]", ["app/[id]/page.tsx"], ["app/x/page.tsx"]),
        ("src/*.{ts,tsx}", ["src/a.ts", "src/a.tsx", "src/*.{ts,tsx}"], ["src/a.js"]),
        (".", ["a", "a/b", "line\nbreak"], []),
    ],
)
def test_what_an_entry_covers(entry, covered, not_covered):
    scope = Scope([normalise(entry)])
    assert [path for path in (*covered, *not_covered) if scope.covers(path)] == covered


@pytest.mark.parametrize(
    "entry",
    ["../x", "a/../../x", "/etc/x", "~/x", "C:\\x", "..\\x", ".git/hooks", "a/.GIT", " ", "a/" * 200, "{a,b}" * 9],
)
def test_entries_that_name_no_place_in_the_repository(entry):
    with pytest.raises(ValueError, match=r"^(is|has) "):
        normalise(entry)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("shared/**", "shared/f", True),
        ("**", "a.py", True),
        ("conf.d", "conf.d/*.conf", True),
        ("src", "**/*.py", True),
        ("src/**/*.py", "src/**/*.css", False),
        ("**/*.py", "README.md", False),
        ("test_*.py", "lib_*.py", False),
        ("a/b", "a/bc", False),
    ],
)
def test_overlaps(first, second, expected):
    assert overlap(first, second) is overlap(second, first) is expected


FOLDERS, FILES = ["a", "b", "ab"], ["a.x", "b.x", "ab.y", "c"]
PATHS = [
    "/".join((*folders, name))
    for depth in range(3)
    for folders in itertools.product(FOLDERS, repeat=depth)
    for name in FILES
]


def random_entry(dice):
    folders = dice.choices([*FOLDERS, "*", "**", "a*", "[ab]", "{a,ab}"], k=dice.randrange(3))
    return "/".join((*folders, dice.choice([*FILES, *FOLDERS, "*", "**", "*.x", "a*", "?.x", "*.{x,y}", "a/"])))


@pytest.mark.parametrize("seed", range(10))
def test_entries_that_cover_one_path_overlap_and_the_index_finds_them(seed):
    dice = random.Random(seed)
    entries = [random_entry(dice) for _ in range(40)]
    covered = {entry: set(filter(Scope([entry]).covers, PATHS)) for entry in entries}
    held = Reservations()
    for entry in entries:
        held.hold(TaskKey("f", entry), [entry])
    for entry in entries:
        found = {holder.task for holder in held.holders(entry)}
        assert found == {other for other in entries if overlap(entry, other)}
        assert found >= {other for other in entries if covered[entry] & covered[other]}
    for entry in entries:
        held.release(TaskKey("f", entry), [entry])
    assert not list(held.holders("**"))


@pytest.mark.parametrize("seed", range(5))
def test_any_path_is_covered_by_its_own_spelling(seed):
    dice = random.Random(seed)
    for _ in range(200):
        path = "/".join("n" + "".join(dice.choices("ab*?[]{},!-é \\", k=dice.randrange(6))) for _ in range(2))
        assert Scope([normalise(path)]).covers(path)
        assert Scope([literally(path)]).covers(path)


def test_a_granted_path_is_no_glob():
    assert not Scope([literally("*")]).covers("README")
