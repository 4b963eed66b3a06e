"""C and C++: includes, prototypes, `static`, namespaces and overloads."""

import pytest

from tests.support.graphs import calls, defined, graph_of
from tests.support.sources import assert_callers_agree, assert_survives_damage

C = {
    "include/list.h": """
        /* A list of numbers. */

        #ifndef LIST_H
        #define LIST_H
        #ifdef __cplusplus
        extern "C" {
        #endif
        #define PUSH_TWICE(l, n) (list_push(l, n), list_push(l, n))
        typedef struct node { int value; } node_t;
        /* The list itself. */
        typedef struct {
            node_t *head;
            void (*on_full)(void);
        } list;
        enum order { UP, DOWN };
        LIST_API int list_push(list *l, int n);
        extern int list_count;
        #ifdef __cplusplus
        }
        #endif
        #endif
    """,
    "src/list.c": """
        #include <list.h>
        static int grow(list *l) { l->on_full(); return 0; }
        int list_push(list *l, int n) { return grow(l); }
        int list_secret(void) { return 1; }
    """,
    "src/table.c": "static int grow(void) { return 0; }\nint table_add(void) { return grow(); }\n",
}


def called(files, path, body):
    return {each.split("> ")[1] for each in calls(graph_of({**files, path: body}), path)}


def test_a_header_is_read_through_its_guards_and_decorations():
    graph = graph_of(C)
    assert defined(graph, "include/list.h") == {
        "PUSH_TWICE": "macro",
        "node_t": "type",
        "node": "struct",
        "node.value": "property",
        "list": "struct",
        "list.head": "property",
        "list.on_full": "property",
        "order": "enum",
        "order.UP": "constant",
        "order.DOWN": "constant",
        "list_push": "function",
        "list_count": "variable",
    }
    outline = graph.outline("include/list.h")
    assert [each.name for each in outline.definitions if each.is_prototype] == ["list_push", "list_count"]
    assert (outline.purpose, outline.error_line) == ("A list of numbers.", 0)
    assert graph.named("list")[0].definition.doc == "The list itself."
    assert graph.edges.importers_of("include/list.h") == ["src/list.c"]


def test_a_call_leads_through_the_prototype_to_the_body():
    body = '#include "list.h"\nvoid f(list *l) { list_push(l, 1); PUSH_TWICE(l, 2); }'
    assert called(C, "use.c", body) == {"src/list.c:list_push", "include/list.h:PUSH_TWICE"}
    assert calls(graph_of(C), "include/list.h") == {"PUSH_TWICE -> src/list.c:list_push"}
    assert called(C, "use.cpp", body) == called(C, "use.c", body)


def test_what_is_static_stays_in_its_file():
    graph = graph_of(C)
    assert calls(graph, "src/list.c") == {"list_push -> src/list.c:grow", "grow -> include/list.h:list.on_full"}
    assert calls(graph, "src/table.c") == {"table_add -> src/table.c:grow"}
    assert not called(C, "use.c", '#include "list.h"\nvoid f(int (*list_push)(void)) { grow(); list_push(); }')


def test_what_is_not_declared_or_has_several_bodies_is_a_guess():
    assert called(C, "use.c", "void f(void) { list_secret(); }") == {"src/list.c:list_secret?"}
    assert called(C, "use.c", "int list_secret(void);\nvoid f(void) { list_secret(); }") == {"src/list.c:list_secret"}
    ports = {"unix/nap.c": "void nap(void) {}", "win/nap.c": "void nap(void) {}", "tests/nap.c": "void nap(void) {}"}
    assert called(ports, "use.c", "void nap(void);\nvoid f(void) { nap(); }") == {"unix/nap.c:nap?", "win/nap.c:nap?"}


def test_a_system_header_is_not_a_namesake_in_the_project():
    graph = graph_of({"compat/string.h": "", "a.c": "#include <string.h>\n", "b.c": '#include "string.h"\n'})
    assert graph.edges.importers_of("compat/string.h") == ["b.c"]


def test_conditions_may_cut_through_a_function():
    source = """
        #if 0
        void gone(void) { it's not even C }
        #endif
        #ifdef WIDE
        void first(long n) {
        #else
        void first(int n) {
        #endif
        }
        #ifdef UNIX
        void nap(void) {}
        #else
        void nap(void) { first(1); }
        #endif
        TEST_CASE(naps) {
            int local = 0;
            nap();
        }
    """
    graph = graph_of({"a.c": source})
    found = [(each.qualified, each.definition.line) for each in graph.symbols("a.c")]
    assert found == [("first", 5), ("nap", 11), ("nap", 13), ("TEST_CASE(naps)", 15)]
    assert calls(graph, "a.c") == {"nap -> a.c:first", "TEST_CASE(naps) -> a.c:nap"}


CPP = {
    "shop/cart.h": """
        #pragma once
        #include <memory>
        namespace shop {
        struct Item { int weight() const { return 1; } };
        class Base {
         public:
          explicit Base(int size);
          virtual int total() const = 0;
        };
        class SHOP_EXPORT Cart : public Base {
          std::vector<Item> items_;
         public:
          Cart();
          Cart(const Cart&) = delete;
          int total() const override;
          void add(const Item& item, int count = 1);
          void add(const char* name);
          void add(int code);
          static std::unique_ptr<Cart> make();
        };
        int tax(int n);
        }
        namespace other { struct Item { int weight(); }; int tax(int n); }
    """,
    "shop/cart.cc": """
        #include "shop/cart.h"
        namespace shop {
        namespace { int hidden() { return 0; } }
        Base::Base(int size) {}
        Cart::Cart() : Base(1), items_() {}
        int Cart::total() const {
          for (const auto& each : items_) each.weight();
          return tax(hidden());
        }
        void Cart::add(const Item& item, int count) {}
        void Cart::add(const char* name) {}
        }
        using namespace shop;
        void Cart::add(int code) { total(); }
        int shop::tax(int n) { return n; }
    """,
}


def reached(body):
    graph = graph_of({**CPP, "use.cc": f'#include "shop/cart.h"\n{body}'})
    return [
        f"{it.callee.path[5:]}:{it.callee.definition.line}{'?' * it.is_guess}" for it in graph.edges.of_file("use.cc")
    ]


def test_methods_outside_their_class_see_its_members_and_namespace():
    graph = graph_of(CPP)
    assert calls(graph, "shop/cart.cc") == {
        "shop.Cart.Cart -> shop/cart.h:shop.Base",
        "shop.Cart.Cart -> shop/cart.cc:shop.Base.Base",
        "shop.Cart.total -> shop/cart.h:shop.Item.weight",
        "shop.Cart.total -> shop/cart.cc:shop.tax",
        "shop.Cart.total -> shop/cart.cc:shop.hidden",
        "Cart.add -> shop/cart.cc:shop.Cart.total",
    }
    private = [each.qualified for path in CPP for each in graph.symbols(path) if each.definition.is_private]
    assert private == ["shop.Cart.items_", "shop.hidden"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("void f(shop::Cart& c, shop::Item i) { c.add(i, 2); c.add(i); }", ["cart.cc:10", "cart.cc:10"]),
        ('void f(shop::Cart* c) { c->add("tea"); c->add(3); }', ["cart.cc:11", "cart.cc:14"]),
        ("void f(shop::Cart c) { c.add(unknown()); }", ["cart.cc:10?", "cart.cc:11?", "cart.cc:14?"]),
        ("void f() { shop::Cart c; }", ["cart.h:10", "cart.cc:5"]),
        ("void f() { auto c = std::make_unique<shop::Cart>(); c->total(); }", ["cart.h:10", "cart.cc:5", "cart.cc:6"]),
        ("void f() { shop::Cart::make()->total(); }", ["cart.cc:6", "cart.h:19"]),
        ("using Mine = shop::Item;\nvoid f(Mine m) { m.weight(); }", ["cart.h:4"]),
        ("using other::tax;\nvoid f() { tax(1); }", ["cart.h:23"]),
        ("namespace s = shop;\nvoid f() { s::tax(1); }", ["cart.cc:15"]),
        ("namespace shop::deep { void f() { tax(1); ::tax(1); hidden(); } }", ["cart.cc:15"]),
        ("void f(std::string shop) { tax(1); std::tax(1); shop.tax(1); }", []),
        ("namespace shop { template <class Item> void f(Item i) { i.weight(); Item(); } }", []),
    ],
)
def test_a_call_finds_its_namespace_and_overload(body, expected):
    assert reached(body) == expected


def test_a_virtual_call_reaches_the_override():
    graph = graph_of({**CPP, "use.cc": '#include "shop/cart.h"\nint f(shop::Base& b) { return b.total(); }'})
    body = next(each for each in graph.symbols("shop/cart.cc") if each.definition.name == "total")
    (edge,) = graph.edges.callers_through_bases(body)
    assert (edge.caller.qualified, edge.via.qualified) == ("f", "shop.Base.total")


def test_callers_agree_with_callees():
    assert_callers_agree({**C, **CPP})


def test_damaged_source_is_read():
    assert_survives_damage({**C, **CPP})


@pytest.mark.parametrize("path", ["a.c", "a.cc"])
def test_a_body_whose_head_cannot_be_read_defines_no_variables(path):
    graph = graph_of({path: "(void) (x) { int local; void (*hook)(int n); }"})
    assert defined(graph, path) == {}


def test_a_fields_initializer_constructs_no_class_of_that_name():
    source = "struct Base {};\nstruct size {};\nstruct Box : Base {\n  int size;\n  Box() : Base(), size(1) {}\n};\n"
    assert calls(graph_of({"box.cc": source}), "box.cc") == {"Box.Box -> box.cc:Base"}


def test_a_stand_in_for_the_c_library_is_only_a_guess():
    files = {
        "compat.h": "char *strdup(const char *s);\nvoid tidy(void);\n",
        "compat.c": '#include "compat.h"\nchar *strdup(const char *s) { return 0; }\nvoid tidy(void) {}\n',
        "use.c": '#include "compat.h"\nvoid go(void) { strdup("a"); tidy(); }\n',
    }
    assert calls(graph_of(files), "use.c") == {"go -> compat.c:strdup?", "go -> compat.c:tidy"}
