"""What a declared symbol means, where it is found, and who uses a changed one."""

import os

import pytest

from cohorte.domain.declared import declared
from cohorte.domain.drift import Declaration, Reshaped, Uses
from cohorte.domain.reservations import Reservations
from cohorte.domain.scope import overlap
from cohorte.knowledge.asking.library import Library
from cohorte.knowledge.drift import uses
from cohorte.knowledge.drift.examining import Examiner, only_adds_options
from cohorte.ports.git.process import Git
from cohorte.ports.local.drafts import written_since

CART = """\
from enum import Enum
limit = 3


class Colour(Enum):
    red = 1


class Cart:
    def __init__(self):
        self.items = []

    def add(self, item):
        # a comment about wished
        return helper(item)
"""


def examiner(site, files, symbols=(), **more):
    old = site.git("rev-parse", "HEAD")
    return Examiner(Git(["-C", str(site.repo)]), Declaration(old, site.commit(files), tuple(symbols), **more))


@pytest.mark.parametrize(
    "spelling",
    [
        *("add", "add()", "add(item, n=1)", "`add`", "def add", "Cart.add", "Cart::add", "Cart#add", "Cart->add()"),
        *("cart.Cart.add", "shop.cart.Cart.add", "crate::cart::Cart::add", "shop/cart.py:add", "cart.py::Cart::add"),
        *("(*Cart).add", "(c *Cart) add", "Cart<T>.add", "add/2", "Cart.prototype.add", "\\Shop\\Cart::add"),
    ],
)
def test_spellings_of_one_symbol(spelling):
    assert declared(spelling).means("shop/cart.py", "Cart.add")


@pytest.mark.parametrize("spelling", ["Order.add", "Add", "dd", "other.py:add", "Cart", "till.Cart.add", "", "::"])
def test_spellings_of_another(spelling):
    assert not declared(spelling).means("shop/cart.py", "Cart.add")


def test_only_a_definition_makes_a_symbol_exist(site):
    there = ["Cart", "Cart.add", "limit", "Colour.red", "Cart.items", "orders", "--force", "greet()"]
    absent = ["helper", "wished", "Enum", "Order.add", "Cart.helper", "promised", "remarked", "item"]
    files = {
        "cart.py": CART,
        "a file.sql": "-- remarked\nCREATE TABLE orders (id INT);\n",
        "run.sh": "greet() { tool --force; }\n",
        "CHANGES.md": "Added promised.\n",
        "plan/a.toml": 'symbols = ["promised"]\n',
    }
    found = examiner(site, files, there + absent, plans=("plan/*.toml",))
    assert list(found.missing) == absent
    assert [(each.path, each.line) for name in there[1:6] for each in found.homes[name]] == [
        *(("cart.py", line) for line in (13, 2, 6, 11)),
        ("a file.sql", 2),
    ]
    assert examiner(site, {"guide.md": "# promised\n"}, ["promised", "Cart"]).missing == ()


def test_a_change_against_its_declaration(site):
    lib = "def a(x): pass\ndef b(x): pass\ndef c(x): pass\ndef d(x): pass\ndef _e(x): pass\ndef f(): pass\n"
    callers = {"use.py": "from lib import a, b, d\na(1)\nb(1)\nb(2)\nd(1)\n", "far/x.py": "from json import a\na(1)\n"}
    site.commit({"lib.py": lib, "tests/test_a.py": "def test_a(): pass\n", **callers})
    after = {
        "lib.py": "def a(x, y): pass\ndef b(x, y): pass\ndef d(x, y=1): pass\ndef _e(): pass\ndef f(): pass\n",
        "use.py": "from lib import a, b, d\n\na(1)\nb(1, 2)\nb(2)\nd(1)\n",
        "tests/test_a.py": "def test_b(): pass\n",
    }
    found = examiner(site, after, ["b", "d", "f", "g"]).examine().drift
    assert {(each.kind, each.name): each.callers for each in found} == {
        ("signature", "a"): ("use.py:3",),
        ("callers", "b"): ("use.py:5",),
        ("removed", "c"): (),
        ("untouched", "f"): (),
        ("missing", "g"): (),
    }


@pytest.mark.parametrize(
    ("new", "is_harmless"),
    [("f(a, b=1)", True), ("f(a, *more)", True), ("f(a, b)", False), ("f(ab=1)", False), ("f()", False), ("", False)],
)
def test_new_optional_parameters_leave_no_call_behind(new, is_harmless):
    assert only_adds_options(Reshaped("f", "a.py", 1, "function", "f(a)", new)) is is_harmless


def test_uses_in_scope_symbols_drafts_and_text(site):
    calls = "from lib import greet as hi\ndef one():\n    hi(1)\ndef two():\n    hi(2)\n"
    own = "def greet(): pass\ngreet()\n"
    commit = site.commit({"lib.py": "def greet(x): pass\n", "a.py": calls, "b.py": calls, "own.py": own})
    changed = (Reshaped("greet", "lib.py", 1, "function", "def greet(x)", "def greet(x, y)"),)

    def places(entries=(), symbols=(), drafts=None, text=""):
        question = Uses(changed, commit, entries, symbols, drafts or {}, text)
        return [place for use in uses.answer(Library(str(site.repo), ""), question) for place in use.places]

    assert places(("a.py", "own.py")) == ["a.py:3", "a.py:5"]
    assert places(symbols=("b.two",)) == ["b.py:5"]
    assert places(("a.py",), drafts={"a.py": "", "new/c.py": "import lib\nlib.greet(1)\n"}) == ["new/c.py:2"]
    assert places(text="Call greet() twice") == ["your task's text"]
    assert places(text="Let us greet people") == []


@pytest.mark.parametrize(
    ("module", "is_used"),
    [
        *((each, True) for each in ("./core/price-list.service", "./core/index.js", "./index", "../src", "./api")),
        *((each, False) for each in ("./other", "price-kit")),
    ],
)
def test_a_use_is_found_through_a_file_that_exports_it_again(site, module, is_used):
    files = {
        "src/core/price-list.service.ts": "export function cost(a: number) {}\n",
        "src/index.ts": "export * from './core/price-list.service';\n",
        "src/api.ts": "export { cost } from './core/price-list.service';\n",
        "src/other.ts": "import { more } from './core/price-list.service';\nexport function cost() {}\n",
        "src/view.ts": f"import {{ cost as c }} from '{module}';\nc(1);\n",
    }
    changed = (Reshaped("cost", "src/core/price-list.service.ts", 1, "function", "cost(a)", "cost(a, b)"),)
    found = uses.answer(Library(str(site.repo), ""), Uses(changed, site.commit(files), ("src/view.ts",), (), {}))
    assert [each.places for each in found] == [("src/view.ts:2",)] * is_used


def test_a_symbol_is_reserved_apart_from_every_path():
    held = Reservations()
    held.hold("one", ["symbol:Cart.add", "**/*.py"])
    assert [list(held.holders(f"symbol:{name}")) for name in ("add", "Order.add", "dd")] == [["one"], [], []]
    assert not overlap("symbol:add", "*")


def test_drafts_are_new_plain_files_of_code(tmp_path):

    (tree := tmp_path / "tree").mkdir()
    for path in (tree / "old.py", tree / "new.py", tree / "notes.txt", tmp_path / "outside.py"):
        path.write_text("x = 1\n")
    os.utime(tree / "old.py", (1, 1))
    os.mkfifo(tree / "pipe.py")
    (tree / "link.py").symlink_to(tmp_path / "outside.py")
    os.utime(tree / "notes.txt", (2, 2))
    assert written_since(str(tree), str(tree / "notes.txt")) == {"new.py": "x = 1\n"}
