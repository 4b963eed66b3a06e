"""Java and Kotlin: what is defined, what each call means, and Spring's routes."""

import pytest

from tests.support.graphs import defined, graph_of
from tests.support.typed import callers, linked, routes

SHOP = {
    "src/shop/Cart.java": """
        package shop;
        import java.util.List;
        /** Holds what is bought. */
        public class Cart extends Basket implements Priced {
            public static final int LIMIT = 3;
            private List<Item> items;
            public Cart() { this(0); }
            public Cart(int size) { super(); }
            public void put(Item item) {}
            public void put(String name) {}
            public void put(Item item, int count) {}
            public int total() { return 0; }
            public Item getNewest() { return null; }
            public List<Item> all() { return items; }
            public static Cart blank() { return new Cart(); }
            public static class Line { void weigh() {} }
        }
    """,
    "src/shop/Basket.java": "package shop; class Basket { void shake() {} public int total() { return 1; } }",
    "src/shop/Priced.java": "package shop; public interface Priced { int total(); }",
    "src/shop/Item.java": "package shop; public record Item(String title) { void weigh() {} void giftWrap() {} }",
    "src/other/Cart.java": "package other; public class Cart { public void put(Object any) {} }",
    "src/shop/tools.kt": """
        package shop
        fun Cart.drain() { total() }
        fun String.shout() = this
        fun discount(cart: Cart, share: Int = 10): Item = cart.newest
        class Till(val cart: Cart) {
            constructor() : this(Cart())
            companion object { fun spare() = Till() }
        }
        object Prices { fun of(item: Item) = 1 }
    """,
}


def in_java(body, head="import shop.*;"):
    source = f"package app;\n{head}\nclass Use {{ void run(Cart cart, Item item) {{ {body} }} }}"
    return linked({**SHOP, "app/Use.java": source}, "app/Use.java")


def in_kotlin(body, head="import shop.*"):
    return linked({**SHOP, "app/use.kt": f"package app\n{head}\nfun go(cart: Cart) {{\n{body}\n}}\n"}, "app/use.kt")


def test_definitions_have_their_kinds_docs_and_signatures():
    graph = graph_of(SHOP)
    assert defined(graph, "src/shop/Item.java") == {
        "Item": "class",
        "Item.title": "property",
        "Item.weigh": "method",
        "Item.giftWrap": "method",
    }
    cart, limit, items = (each.definition for each in graph.symbols("src/shop/Cart.java")[:3])
    assert (cart.doc, cart.signature) == ("Holds what is bought.", "public class Cart extends Basket implements Priced")
    assert (limit.kind, items.kind, items.is_private) == ("constant", "property", True)
    assert defined(graph, "src/shop/tools.kt") == {
        **dict.fromkeys(("drain", "shout", "discount"), "function"),
        **dict.fromkeys(("Till", "Prices"), "class"),
        **dict.fromkeys(("Till.spare", "Prices.of"), "method"),
        "Till.cart": "property",
        "Till.Till": "constructor",
    }


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("cart.put(item);", ["Cart.put:9"]),
        ('cart.put("tea");', ["Cart.put:10"]),
        ("cart.put(item, 2);", ["Cart.put:11"]),
        ("cart.put(unknown());", ["Cart.put:9?", "Cart.put:10?"]),
        ("cart.shake(); cart.total();", ["Basket.shake", "Cart.total"]),
        ("new Cart(4);", ["Cart", "Cart.Cart:8"]),
        ("new Cart.Line().weigh();", ["Cart.Line", "Cart.Line.weigh"]),
        ("var made = Cart.blank(); made.getNewest().weigh();", ["Cart.blank", "Cart.getNewest", "Item.weigh"]),
        ("for (var each : cart.all()) each.weigh();", ["Cart.all", "Item.weigh"]),
        ("cart.all().stream().forEach(each -> each.weigh());", ["Cart.all", "Item.weigh"]),
        ("later(cart -> cart.total()); later(Item::weigh);", ["Item.weigh"]),
        ("item.title().trim();", ["Item.title"]),
        ("int run = 1; run(cart, item);", ["Use.run"]),
        ("new other.Cart().put(item);", ["Cart", "Cart.put"]),
        ("StringBuilder text = null; text.giftWrap();", []),
        ("later(each -> each.giftWrap());", ["Item.giftWrap?"]),
        ("new Basket() { void run() { shake(); } };", ["Basket", "Basket.shake"]),
        ("ToolsKt.drain(cart); Prices.INSTANCE.of(item);", ["drain", "Prices.of"]),
        ("new Till(cart).getCart().shake();", ["Till", "Till.cart", "Basket.shake"]),
    ],
)
def test_a_call_in_java(body, expected):
    assert in_java(body) == set(expected)


def test_a_named_import_hides_a_wildcard_and_a_static_one_brings_a_method():
    assert in_java("cart.put(item);", "import shop.*; import other.Cart;") == {"Cart.put"}
    assert in_java("cart.total();", "import shop.*; import org.library.Cart;") == set()
    for name in ("blank", "*"):
        assert in_java("blank().shake();", f"import static shop.Cart.{name};") == {"Cart.blank", "Basket.shake"}
    assert in_java("blank(); cart.put(item);", "") == set()


def test_the_arguments_pick_what_an_overload_returns():
    source = """
        package shop;
        class Store {
            Item find(int number) {}
            Cart.Line find(String name) {}
            void use() { find(1).weigh(); }
        }
    """
    assert linked({**SHOP, "Store.java": source}, "Store.java") == {"Store.find:3", "Item.weigh"}


def test_a_foreign_base_may_have_the_method():
    source = """
        class Table {
            int size() {}
            class Rows extends AbstractList implements shop.Priced {
                void f() { size(); super.total(); }
            }
        }
    """
    assert linked({**SHOP, "Table.java": source}, "Table.java") == {"Table.size?"}


def test_a_type_parameter_hides_a_class_and_has_its_bound():
    source = "package shop; class Box<Item, T extends Basket> { void f(Item a, T b) { a.weigh(); b.shake(); } }"
    assert linked({**SHOP, "Box.java": source}, "Box.java") == {"Basket.shake"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('cart.drain()\n"a".shout()', ["drain", "shout"]),
        ('"a".drain()\ncart.shout()', []),
        ("discount(cart).weigh()", ["discount", "Item.weigh"]),
        ("cart.newest.weigh()", ["Item.weigh"]),
        ("Prices.of() { }\ncart.put(null) { }", ["Prices.of", "Cart.put:11"]),
        ("Till(cart)", ["Till"]),
        ("Till()", ["Till", "Till.Till"]),
        ("Till.spare().cart?.shake()", ["Till.spare", "Basket.shake"]),
        ("cart.apply { shake() }.drain()", ["Basket.shake", "drain"]),
        ("with(cart) { drain() }", ["drain"]),
        (
            "cart.let { it.shake() }\ncart.all().forEach { one -> one.weigh() }",
            ["Basket.shake", "Cart.all", "Item.weigh"],
        ),
        ("val discount = { a: Cart -> 1 }\ndiscount(cart)", []),
        ("val discount = discount(cart)\ndiscount.weigh()", ["discount", "Item.weigh"]),
    ],
)
def test_a_call_in_kotlin(body, expected):
    assert in_kotlin(body) == set(expected)


def test_an_extension_must_be_imported_and_sees_its_receiver():
    assert in_kotlin("cart.drain()", "import shop.Cart") == set()
    assert "Cart.total" in linked(SHOP, "src/shop/tools.kt")


def test_kotlin_that_the_grammar_stumbles_on():
    source = """
        class Pipe<T>
        private constructor(val inner: Sink) : Sink by inner {
            val size: Int
                get() = measure()
            fun measure() = 1
        }
    """
    graph = graph_of({"a.kt": source})
    assert [(each.qualified, each.definition.line) for each in graph.symbols("a.kt")] == [
        ("Pipe", 1),
        ("Pipe.inner", 2),
        ("Pipe.size", 3),
        ("Pipe.measure", 5),
    ]
    assert callers(graph, "Pipe.measure") == {"Pipe.size"}


def test_callers_are_found_across_languages_aliases_and_interfaces():
    use = "package app\nimport shop.discount as cut\nimport shop.Priced\nfun go(p: Priced) { cut(p)\np.total() }\n"
    graph = graph_of({**SHOP, "use.kt": use, "Pay.java": "package shop; class Pay { void f(Till t) { t.getCart(); } }"})
    assert callers(graph, "discount") == {"go"}
    assert callers(graph, "Till.cart") == {"Pay.f"}
    assert callers(graph, "Cart.total") == {"drain", "go"}
    assert graph.edges.importers_of("src/shop/tools.kt") == ["Pay.java", "use.kt"]


def test_spring_routes():
    java = """
        @RestController @RequestMapping({"/owners", Owners.OLD})
        class Owners {
            static final String OLD = "/old";
            @GetMapping Object list() {}
            @RequestMapping(path = "/{id}", method = {RequestMethod.PUT, PATCH}, produces = "text/plain") void put() {}
            @Deprecated void helper() {}
        }
        @RequestMapping("/api") abstract class BaseController {}
        class PetController extends BaseController { @PostMapping(Paths.PETS + "/new") void add() {} }
    """
    kotlin = """
        const val API = "/api"
        @RestController
        @RequestMapping("$API/vets")
        class Vets(val all: List<Vet>) {
            @DeleteMapping(value = ["/{id}", "/by/{id}"])
            fun drop(id: Int) {}
            @RequestMapping("/any")
            fun any() = 1
        }
    """
    client = '@FeignClient("far") interface Far { @GetMapping("/far") Object get(); }'
    assert routes({"Owners.java": java, "Vets.kt": kotlin, "Far.java": client}) == {
        *(f"GET {each} Owners.list" for each in ("/owners", "/old")),
        *(f"{verb} {each}/{{id}} Owners.put" for each in ("/owners", "/old") for verb in ("PUT", "PATCH")),
        "POST /api/${Paths.PETS}/new PetController.add",
        "DELETE /api/vets/{id} Vets.drop",
        "DELETE /api/vets/by/{id} Vets.drop",
        "ANY /api/vets/any Vets.any",
    }
