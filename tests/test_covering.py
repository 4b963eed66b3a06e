"""The tests that reach code, and the callers at risk of a change."""

from cohorte.domain.code_changes import changed_symbols
from cohorte.knowledge import covering
from cohorte.knowledge.asking.differing import version

from .support.graphs import SHOP, graph_of


def test_tests_are_found_through_callers_and_helpers():
    helped = "from shop.views import checkout\ndef buy(): checkout(1)\ndef test_buy(): buy()\ndef test_other(): ...\n"
    graph = graph_of(SHOP | {"tests/test_views.py": helped})
    found = covering.tests_of(graph, graph.named("Cart.add"))
    assert [(each.test.qualified, each.depth) for each in found] == [("test_add", 1), ("buy", 2), ("test_buy", 3)]
    assert len(covering.tests_of(graph, graph.named("Cart.add"), deepest=1)) == 1


def test_a_test_file_that_is_only_named_after_a_file_is_a_guess():
    graph = graph_of(SHOP | {"tests/prices_test.py": ""})
    found = covering.tests_of_files(graph, ["shop/cart.py", "shop/prices.py", "shop/views.py", "missing.py"])
    assert [(each.path, each.is_guess) for each in found] == [
        ("tests/test_cart.py", False),
        ("tests/prices_test.py", True),
    ]


def risks(before, path, text):
    changes = changed_symbols(version(path, before[path]), version(path, text))
    found = covering.at_risk(graph_of(before | {path: text}), changes)
    return [(each.caller.qualified, each.change.how, each.is_guess, each.via and each.via.qualified) for each in found]


def test_a_call_of_what_is_gone_is_at_risk_unless_it_moved():
    assert risks(SHOP, "shop/prices.py", "") == [("Cart.add", "removed", False, None)]
    moved = SHOP | {"shop/rates.py": SHOP["shop/prices.py"]}
    assert risks(moved, "shop/prices.py", "from .rates import price_of\n") == []


def test_a_call_through_a_base_is_at_risk():
    files = {
        "base.py": "class Shape:\n    def area(self): ...\ndef total(shape: Shape): shape.area()\n",
        "disc.py": "from base import Shape\nclass Disc(Shape):\n    def area(self): ...\n",
    }
    changed = files["disc.py"].replace("(self)", "(self, unit)")
    assert risks(files, "disc.py", changed) == [("total", "signature", False, "Shape.area")]
