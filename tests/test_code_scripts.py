"""JavaScript, TypeScript and components: what is defined, and what each call means."""

import pytest

from cohorte.knowledge.covering import tests_of as covers_of
from cohorte.knowledge.retrieval.searching import search
from tests.support.graphs import calls, defined, graph_of
from tests.support.sources import assert_callers_agree, assert_survives_damage

KINDS = """
export class Box { openLid() {} static make(): Box {} }
export class Bag { openLid() {} }
export function helper() {}
"""
SHOP = {
    "src/cart.ts": """
        // Carts and their sums.

        import { priceOf as price } from "./prices.js"
        export interface Store { save(cart: Cart): void }
        export type Id = string
        export enum Size { Small }
        export const LIMIT = 3
        /** Holds items. */
        export class Cart<T> extends Base implements Store {
          total = 0
          constructor(private store: Store) { super() }
          add(item: T): void { price(item); this.store.save(this); this.touch() }
          clear = () => { function inner() {} }
          save() {}
        }
        abstract class Base { constructor() {} touch() {} }
        namespace Tax { export function rate() {} }
        export default function checkout() { Tax.rate() }
    """,
    "src/prices.ts": "export const priceOf = (item) => 3\nfunction round() {}\n",
    "src/round.ts": "export function round() {}\n",
    "src/pay/index.ts": 'export { default } from "../cart"',
    "src/index.ts": 'export * from "./prices"\nexport * from "./round"\nexport { Cart as Basket } from "./cart"',
    "src/App.tsx": """
        import { Basket, round } from "."
        import * as all from "./index"
        import pay from "./pay"
        const Row = memo(() => <li onClick={() => pay()} />)
        export function App() { new Basket().add(all.priceOf(round())); return <div><Row /></div> }
    """,
    "src/cart.test.ts": 'import { Cart } from "./cart"\ndescribe("Cart", () => { it("adds", () => new Cart().add()) })',
}
COMMON = {
    "keys.js": "function one() {}\nmodule.exports = { one, two() {}, three: () => {}, four: one }",
    "whole.js": "module.exports = function build() {}",
    "single.js": "class Mailer { post() {} }\nmodule.exports = new Mailer()",
    "added.js": "exports.five = function () {}",
    "old.js": "function Pen() {}\nPen.prototype.draw = function () { this.lift() }\nPen.prototype.lift = function () {}"
    "\nmodule.exports = Pen",
    "use.js": """
        const { one, four } = require("./keys"), keys = require("./keys"), make = require("./whole")
        const mailer = require("./single"), Pen = require("./old")
        function a() { one(); keys.two(); keys.three(); make(); mailer.post(); require("./added").five() }
        function b() { four(); new Pen().draw() }
    """,
}
COMPONENTS = {
    "package.json": "{}",
    "src/lib/index.ts": 'export { default as Chip } from "./Badge.svelte"\nexport function shout() {}',
    "src/lib/Badge.svelte": "<!-- @component A small label. -->\n<b>hi</b>\n",
    "src/Page.svelte": """
        <script lang="ts">
          import { Chip, shout } from "$lib"
          function close() {}
        </script>
        {#if shout()}<Chip on:click={() => close()} />{/if}
    """,
    "src/UserCard.vue": "<script>export default { methods: { a() { this.b() }, b() {} } }</script>",
    "src/List.vue": """
        <template>
          <user-card v-for="each in load()" @click="pick" />
        </template>
        <script setup>
        import UserCard from "@/UserCard.vue"
        const load = () => []
        function pick() {}
        </script>
    """,
    "src/home.astro": '---\nimport Rows from "./List.vue"\nimport { shout } from "./lib"\n---\n<Rows a={shout()} />\n',
}


def test_definitions_have_their_kinds_signatures_and_docs():
    graph = graph_of(SHOP)
    assert defined(graph, "src/cart.ts") == {
        "Store": "interface",
        "Store.save": "method",
        "Id": "type",
        "Size": "enum",
        "LIMIT": "constant",
        "Cart": "class",
        "Cart.total": "property",
        "Cart.constructor": "constructor",
        "Cart.add": "method",
        "Cart.clear": "method",
        "Cart.clear.inner": "function",
        "Cart.save": "method",
        "Base": "class",
        "Base.constructor": "constructor",
        "Base.touch": "method",
        "Tax": "namespace",
        "Tax.rate": "function",
        "checkout": "function",
    }
    assert graph.named("Cart.add")[0].definition.signature == "add(item: T): void"
    assert graph.named("Cart")[0].definition.doc == "Holds items."
    assert graph.outline("src/cart.ts").purpose == "Carts and their sums."


def test_calls_follow_imports_index_files_and_reexports():
    graph = graph_of(SHOP)
    assert calls(graph, "src/cart.ts") == {
        "Cart.constructor -> src/cart.ts:Base.constructor",
        "Cart.add -> src/prices.ts:priceOf",
        "Cart.add -> src/cart.ts:Store.save",
        "Cart.add -> src/cart.ts:Base.touch",
        "checkout -> src/cart.ts:Tax.rate",
    }
    assert calls(graph, "src/App.tsx") == {
        "Row -> src/cart.ts:checkout",
        *(f"App -> src/cart.ts:Cart{each}" for each in ("", ".constructor", ".add")),
        *(f"App -> src/{each}" for each in ("prices.ts:priceOf", "round.ts:round", "App.tsx:Row")),
    }
    assert 'describe("Cart").it("adds") -> src/cart.ts:Cart.add' in calls(graph, "src/cart.test.ts")
    assert [each.caller.qualified for each in graph.edges.callers_through_bases(*graph.named("Cart.save"))] == [
        "Cart.add"
    ]


def test_a_test_is_known_by_its_title():
    graph = graph_of(SHOP)
    assert [each.test.definition.name for each in covers_of(graph, graph.named("priceOf"))] == ['it("adds")']


def test_hapis_tests_are_known_too():
    source = 'const lab = Lab.script()\nlab.experiment("cart", () => { lab.test("adds", () => {}) })'
    assert 'experiment("cart").test("adds")' in defined(graph_of({"test/cart.js": source}), "test/cart.js")


def test_each_closure_calls_its_own_function():
    closure = "later(() => { const done = () => {}; done() })\n"
    edges = graph_of({"a.js": f"function f() {{\n{closure * 2}}}"}).edges.of_file("a.js")
    assert [(each.line, each.callee.definition.line) for each in edges] == [(2, 2), (3, 3)]


def test_a_component_is_searched_for_by_its_files_name():
    graph = graph_of(COMPONENTS)
    assert [each.path for each in search(graph, "user card", 5).named] == ["src/UserCard.vue"]
    assert not search(graph, "stem", 5).named


def test_calls_follow_commonjs():
    graph = graph_of(COMMON)
    assert calls(graph, "use.js") == {
        *(f"a -> keys.js:{each}" for each in ("one", "two", "three")),
        *(f"a -> {each}" for each in ("whole.js:build", "single.js:Mailer.post", "added.js:five")),
        *(f"b -> {each}" for each in ("keys.js:one", "old.js:Pen", "old.js:Pen.draw")),
    }
    assert calls(graph, "old.js") == {"Pen.draw -> old.js:Pen.lift"}


def test_a_component_is_named_after_its_file_and_called_by_markup():
    graph = graph_of(COMPONENTS)
    assert [(each.definition.kind, each.definition.doc) for each in graph.named("Badge")] == [
        ("component", "A small label.")
    ]
    assert calls(graph, "src/Page.svelte") == {
        f"Page -> src/{each}" for each in ("lib/index.ts:shout", "lib/Badge.svelte:Badge", "Page.svelte:Page.close")
    }
    assert calls(graph, "src/List.vue") == {
        f"List -> src/{each}" for each in ("UserCard.vue:UserCard", "List.vue:List.load", "List.vue:List.pick")
    }
    assert calls(graph, "src/UserCard.vue") == {"UserCard.a -> src/UserCard.vue:UserCard.b"}
    assert calls(graph, "src/home.astro") == {"home -> src/List.vue:List", "home -> src/lib/index.ts:shout"}
    assert graph.named("pick")[0].definition.line == 7


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("function f(a: Box | null, b?: Bag) { a?.openLid(); b!.openLid() }", "Box.openLid Bag.openLid"),
        ("function f(all: Box[]) { all.filter(Boolean).forEach(each => each.openLid()) }", "Box.openLid"),
        ("function f(all: Map<string, Bag>) { all.get('a').openLid() }", "Bag.openLid"),
        ("async function g(): Promise<Bag> {}\nasync function f() { (await g()).openLid() }", "g Bag.openLid"),
        ("function f({ box }: Props) { box.openLid() }\ninterface Props { box: Box }", "Box.openLid"),
        ("function f(a) { { const a = Box.make(); } a.openLid() }", "Box.make"),
        ("function f(c) { let a = new Box(); if (c) a = new Bag(); a.openLid() }", "Box Bag"),
        ("const all = [1].map(helper)", "helper"),
        ("let a = new Box()\nfunction f() { a = new Bag() }\na.openLid()", "Box Bag"),
        ("let a = null\nfunction f() { a = new Bag() }\na.openLid()", "Bag Bag.openLid"),
        ("const a = new Proxy(b, { get() {} })\na.get()", ""),
        ("function f(helper) { helper() }", ""),
        ("function f() { later(function helper() {}); helper() }", "helper"),
        ("function f() { later(function helper() { helper() }) }", "f.helper"),
        ("const again = function helper() { helper() }", "again"),
        ("const api = { go: function helper() { helper() } }", ""),
        ("module.exports = { get() {}, feed: { get() {} } }\nrequire('./use').feed.get()", "feed.get"),
        ("function f<Box>(a: Box) { a.openLid() }", ""),
        ("function f() { try {} catch (helper) { helper() } }", ""),
        ("// helper()\nconst text = `helper()`", ""),
        ("const api = { helper() { helper() } }", "helper"),
        ("class A { helper() {} b = helper() }", "helper"),
        ("const api = { users: { list() {} } }\nconst same = api\nsame.users.list()", "api.users.list"),
        ("function use() { const go = () => {}; return { go } }\nconst { go } = use()\ngo()", "use use.go"),
        (
            "function g() { const a = new Box(); go(() => { return 1 + a }); return a }\ng().openLid()",
            "g Box Box.openLid",
        ),
        ("const g = (c) => { if (c) return new Box(); return new Bag() }\ng().openLid()", "g Box Bag"),
        ("const g = (Box) => new Box()\ng().openLid()", "g"),
        ("import { make } from 'library'\nmake().make()", ""),
        ("class A { onlyHere() {} }\nfunction f(a) { a.onlyHere() }", "A.onlyHere?"),
    ],
)
def test_what_a_name_means(body, expected):
    graph = graph_of({"kinds.ts": KINDS, "use.ts": f"import {{ Box, Bag, helper }} from './kinds'\n{body}"})
    assert {each.split(":")[1] for each in calls(graph, "use.ts")} == set(expected.split())


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        ("@app/money", "apps/web/src/money.ts"),
        ("@db", "libs/storage/main.ts"),
        ("libs/storage/main", "libs/storage/main.ts"),
        ("#inner/money", "apps/web/src/money.ts"),
        ("@acme/ui", "packages/kit/src/start.ts"),
        ("@acme/ui/forms", "packages/kit/src/fields/all.tsx"),
        ("money", None),
        ("../../../../outside", None),
    ],
)
def test_modules_are_found_by_the_projects_manifests(spelled, expected):
    sources = ("apps/web/src/money.ts", "libs/storage/main.ts", "packages/kit/src/start.ts")
    files = {
        "config/base.json": """{ // for all
            "compilerOptions": { "baseUrl": "..", /* and */
              "paths": { "@app/*": ["gone/*", "apps/web/src/*"], "@db": ["libs/storage/main.ts"], } } }""",
        "apps/web/tsconfig.json": '{"extends": ["../../config/base", "./tsconfig.json"]}',
        "apps/web/package.json": '{"imports": {"#inner/*": "./src/*.js"}}',
        "apps/package.json": '{"name": [3, {"a"',
        "packages/kit/package.json": """{"name": "@acme/ui", "exports":
            {".": {"types": "./dist/start.d.ts"}, "./forms": "./src/fields/all.tsx"}}""",
        **dict.fromkeys((*sources, "packages/kit/src/fields/all.tsx"), ""),
        "apps/web/src/use.ts": f"import '{spelled}'",
    }
    edges = graph_of(files).edges
    assert edges.imported_by("apps/web/src/use.ts") == ([expected] if expected else [])
    assert not expected or edges.importers_of(expected) == ["apps/web/src/use.ts"]


@pytest.mark.parametrize("files", [SHOP, COMMON, COMPONENTS])
def test_callers_agree_with_calls_and_damage_is_survived(files):
    assert_callers_agree(files)
    assert_survives_damage(files)


@pytest.mark.parametrize(
    ("path", "markup"),
    [
        ("A.svelte", "{#each all() as { run }, at (at)}<b on:click={() => run()} />{/each}"),
        ("A.svelte", "{#await all() then run}{run()}{/await}"),
        ("A.svelte", "{#await all()}…{:catch run}{run()}{/await}"),
        ("A.svelte", "{#snippet row(run: () => void)}{run()}{/snippet}{all()}"),
        ("A.svelte", "<p let:item={run}>{run()}</p>{all()}"),
        ("A.svelte", "{#if a}{@const run = all()}{run()}{/if}"),
        ("A.vue", '<template><a v-for="(run, at) in all()" @click="run">{{ run() }}</a></template>'),
        ("A.vue", '<template><p #default="{ run }">{{ run() }}</p>{{ all() }}</template>'),
    ],
)
def test_a_variable_of_the_markup_hides_a_function(path, markup):
    graph = graph_of({path: f"<script>\nfunction run() {{}}\nfunction all() {{}}\n</script>\n{markup}\n"})
    assert calls(graph, path) == {f"A -> {path}:A.all"}
    assert graph.outline(path).error_line == 0
