"""Erlang: modules, exports and arity."""

from cohorte.knowledge import covering
from cohorte.knowledge.retrieval.lookup import symbols_for
from tests.support.graphs import graph_of
from tests.support.sources import assert_callers_agree, assert_survives_damage

SHOP = {
    "src/cart.erl": """
        %% What is about to be bought.
        -module(cart).
        -export([new/0, add/1, add/2]).
        -include("shop.hrl").
        -callback price(item()) -> integer().
        -type item() :: atom().

        new() -> #cart{}.

        add(Item) -> add(Item, new()).

        %% Puts one in.
        -spec add(item(), #cart{}) -> #cart{}.
        add(none, #cart{} = Cart) -> Cart;
        % The usual case.
        add(Item, Cart) -> #cart{} = Cart, ?log(Item), log(Item).

        log(Module) -> Module:price(1).
    """,
    "src/shop.app.src": "",
    "include/shop.hrl": "-record(cart, {items = []}).\n-define(log(What), io:write(What)).\n",
}


def edges(graph, path):
    def spelled(symbol):
        return "/".join(map(str, (symbol.qualified, *symbol.definition.arity[:1])))

    found = graph.edges.of_file(path)
    return {f"{spelled(it.caller)} -> {it.callee.path}:{spelled(it.callee)}{'?' * it.is_guess}" for it in found}


def called(body, head=""):
    graph = graph_of({**SHOP, "test/use.erl": f"-module(use).\n{head}\nf() -> {body}.\n"})
    return {each.split(":")[1] for each in edges(graph, "test/use.erl")}


def test_clauses_are_one_definition_and_each_arity_another():
    outline = graph_of(SHOP).outline("src/cart.erl")
    functions = [each for each in outline.definitions if each.kind == "function" and not each.is_prototype]
    assert [(each.name, each.line, each.end, each.is_private) for each in functions] == [
        ("new", 8, 8, False),
        ("add", 10, 10, False),
        ("add", 13, 16, False),
        ("log", 18, 18, True),
    ]
    assert (functions[2].signature, functions[2].doc) == ("add(item(), #cart{}) -> #cart{}", "Puts one in.")
    assert (outline.package, outline.purpose) == ("cart", "What is about to be bought.")


def test_local_calls_macros_and_records_are_told_apart_and_types_and_patterns_call_nothing():
    assert edges(graph_of(SHOP), "src/cart.erl") == {
        "new/0 -> include/shop.hrl:cart",
        "add/1 -> src/cart.erl:add/2",
        "add/1 -> src/cart.erl:new/0",
        "add/2 -> include/shop.hrl:log/1",
        "add/2 -> src/cart.erl:log/1",
        "log/1 -> src/cart.erl:price/1?",
    }


def test_another_module_reaches_only_what_is_exported():
    assert called("cart:add(1), fun cart:add/2, spawn(cart, new, [])") == {"add/1", "add/2", "new/0"}
    assert called("add(1), add(1, 2)", "-import(cart, [add/1]).") == {"add/1"}
    assert called("#cart{}, ?MODULE:f()", '-include_lib("shop/include/shop.hrl").') == {"cart"}
    assert not called("cart:log(1), cart:add(1, 2, 3), sets:new(), new(), ?log(1)")


def test_a_module_depends_on_those_that_it_calls():
    files = {**SHOP, "test/use.erl": "-module(use).\nf() -> cart:new().\n"}
    assert graph_of(files).edges.importers_of("src/cart.erl") == ["test/use.erl"]
    assert_callers_agree(files)


def test_a_function_is_named_as_erlang_names_it():
    graph = graph_of({**SHOP, "src/other.erl": "-module(other).\nadd(_, _) -> ok.\n"})
    assert [each.definition.line for each in symbols_for(graph, "cart:add")] == [10, 13]
    assert [each.definition.line for each in symbols_for(graph, "cart:add/2")] == [13]


def test_eunit_tests_stand_beside_the_code():
    graph = graph_of({"src/sums.erl": "-module(sums).\nsum() -> 1.\nsum_test() -> ?assertEqual(1, sum()).\n"})
    assert [each.test.qualified for each in covering.tests_of(graph, graph.named("sum"))] == ["sum_test"]


def test_damaged_source_is_read():
    assert_survives_damage(SHOP)
