"""Swift: what is defined, and what each call means."""

import pytest

from tests.support.graphs import defined, graph_of
from tests.support.typed import callers, linked

SHOP = {
    "Sources/Shop/Cart.swift": """
        /// Holds what is bought.
        public class Cart {
            var items: [Item] = []
            init() {}
            init(size: Int) {}
            func put(_ item: Item) {}
            func put(named name: String, count: Int = 1) {}
            func settle(then done: () -> Void) {}
            #if DEBUG
            static func blank() -> Cart { Cart() }
            #endif
        }
        struct Item { func weigh() {} }
        protocol Priced { func total() -> Int }
        enum Offer { case half(Item), none }
        private func helper() {}
    """,
    "Sources/Shop/More.swift": """
        extension Cart: Priced {
            convenience init(copying other: Cart) { self.init(size: 1) }
            func total() -> Int { 0 }
        }
        extension Priced { func doubled() -> Int { total() * 2 } }
        extension String { func shout() {} }
    """,
    "Tests/ShopTests/Fakes.swift": "struct Date { func weigh() {} }",
}


def test_definitions():
    graph = graph_of(SHOP)
    kinds = defined(graph, "Sources/Shop/Cart.swift")
    names = ("Cart", "Cart.items", "Cart.init", "Cart.blank", "Item", "Priced", "Offer.none", "helper")
    assert " ".join(map(kinds.get, names)) == "class property constructor method struct interface constant function"
    assert graph.symbols("Sources/Shop/Cart.swift")[0].definition.doc == "Holds what is bought."


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("cart.put(Item())", ["Cart.put:6", "Item"]),
        ('cart.put(named: "tea")', ["Cart.put:7"]),
        ("cart.put(other: 1)", []),
        ("Cart(size: 2).settle { }", ["Cart", "Cart.init:5", "Cart.settle"]),
        ("Cart(copying: cart)", ["Cart", "Cart.init"]),
        ("let sum = 1 + cart.total() + cart.doubled()", ["Cart.total", "Priced.doubled"]),
        ("guard let made = try? Cart.blank() else { return }\nmade.items[0].weigh()", ["Cart.blank", "Item.weigh"]),
        ("cart.items.forEach { $0.weigh() }", ["Item.weigh"]),
        ("for one in cart.items { one.weigh() }", ["Item.weigh"]),
        ("cart.settle() { }", ["Cart.settle"]),
        ('"a".shout()\nString(1)', ["String.shout"]),
        ("Offer.half(x)", ["Offer.half"]),
        ("helper()\nDate().weigh()", []),
    ],
)
def test_a_call(body, expected):
    path = "Sources/Shop/Use.swift"
    assert linked({**SHOP, path: f"func go(cart: Cart) {{\n{body}\n}}\n"}, path) == set(expected)


def test_valid_source_is_no_syntax_error():
    source = 'struct A {\n#if DEBUG\nfunc f() -> R { .success(()) }\n#else\n#error("no")\n#endif\n}\n'
    assert graph_of({"a.swift": source}).outline("a.swift").error_line == 0


def test_a_conformance_in_an_extension_brings_the_protocols_callers():
    assert callers(graph_of(SHOP), "Cart.total") == {"Priced.doubled"}


def test_constructing_a_type_that_is_only_extended_calls_no_more_than_its_own_initializer():
    files = {"a.swift": "extension URL { init(shop: Int) {} }", "b.swift": "func go() { URL(shop: 1) }"}
    assert "URL.init" in linked(files, "b.swift")
    assert linked(files | {"b.swift": 'func go() { URL(string: "a") }'}, "b.swift") == set()
