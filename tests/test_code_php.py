"""PHP: what is defined, what each call means, and Laravel's routes."""

from tests.support.graphs import calls, defined, graph_of
from tests.support.sources import assert_callers_agree, assert_survives_damage, served

SHOP = {
    "src/Cart.php": r"""
        <?php
        namespace Shop;

        use Shop\Money\{Ledger as Book, Priced};
        use function Shop\Money\round_up;

        /** Holds items. */
        final class Cart extends Base
        {
            use Priced;
            const LIMIT = 3;
            /** @var Item[] */
            private array $items = [];

            public function __construct(private Book $book) { parent::__construct(); }
            public static function make(): static { return new static(new Book()); }
            public function add(?Item $item): self
            {
                $this->book->record($item?->label());
                return $this;
            }
            private function total(): int
            {
                foreach ($this->items as $each) { $each->weight(); }
                return round_up($this->price()) + tax() + strlen("x");
            }
        }
    """,
    "src/Base.php": """
        <?php
        namespace Shop;
        abstract class Base { public function __construct() {} }
        class Item { function label() {} function weight() {} function giftWrap() {} }
    """,
    "src/Money/Ledger.php": r"""
        <?php
        namespace Shop\Money;
        interface Records { function record($what); }
        class Ledger implements Records { function record($what) {} }
        trait Priced { function price() {} }
        enum Coin { case Penny; function worth() {} }
        function round_up($n) {}
    """,
    "other/Item.php": "<?php\nnamespace Other;\nclass Item { function label() {} }\n",
    "helpers.php": "<?php\nfunction tax() {}\nclass Plain {}\n",
}


def called(body):
    return {each.split("> ")[1] for each in calls(graph_of({**SHOP, "use.php": f"<?php\n{body}"}), "use.php")}


def test_definitions_have_their_kinds_and_docs():
    graph = graph_of(SHOP)
    assert defined(graph, "src/Cart.php") == {
        "Cart": "class",
        "Cart.LIMIT": "constant",
        "Cart.__construct": "constructor",
        **{f"Cart.{name}": "method" for name in ("make", "add", "total")},
    }
    assert {"interface", "trait", "enum", "function"} < set(defined(graph, "src/Money/Ledger.php").values())
    assert graph.named("Cart")[0].definition.doc == "Holds items."
    assert graph.named("total")[0].definition.is_private
    assert graph.edges.importers_of("src/Money/Ledger.php") == ["src/Cart.php"]


def test_calls_follow_use_types_traits_and_doc_comments():
    assert calls(graph_of(SHOP), "src/Cart.php") == {
        "Cart.__construct -> src/Base.php:Base.__construct",
        "Cart.make -> src/Cart.php:Cart",
        "Cart.make -> src/Cart.php:Cart.__construct",
        "Cart.make -> src/Money/Ledger.php:Ledger",
        "Cart.add -> src/Money/Ledger.php:Ledger.record",
        "Cart.add -> src/Base.php:Item.label",
        "Cart.total -> src/Base.php:Item.weight",
        "Cart.total -> src/Money/Ledger.php:round_up",
        "Cart.total -> src/Money/Ledger.php:Priced.price",
        "Cart.total -> helpers.php:tax",
    }


def test_a_name_is_looked_for_in_its_own_namespace():
    assert called(r"function f(\Other\Item $a) { $a->label(); }") == {"other/Item.php:Item.label"}
    assert called(r"namespace Shop; Money\Coin::Penny->worth();") == {"src/Money/Ledger.php:Coin.worth"}
    assert called(r"\Shop\Cart::make()->add(null);") == {"src/Cart.php:Cart.make", "src/Cart.php:Cart.add"}
    assert not called(r"namespace Far; use Vendor\Item; new Plain(); (new Item())->label(); round_up(1);")


def test_a_variable_belongs_to_its_function_and_an_unknown_one_is_a_guess():
    assert called(r"$a = new Other\Item(); function f() { $a->label(); }") == {"other/Item.php:Item"}
    assert called("function f($a) { $a->giftWrap(); $a->label(); $tax(); }") == {"src/Base.php:Item.giftWrap?"}


def test_a_call_of_an_interface_reaches_what_implements_it():
    graph = graph_of({**SHOP, "use.php": r"<?php function f(Shop\Money\Records $r) { $r->record(1); }"})
    (edge,) = graph.edges.callers_through_bases(graph.named("Ledger.record")[0])
    assert (edge.caller.qualified, edge.via.qualified) == ("f", "Records.record")


LARAVEL = {
    "bootstrap/app.php": "<?php\nreturn Application::configure()->withRouting(api: __DIR__.'/../routes/api.php');\n",
    "routes/api.php": r"""
        <?php
        use App\Http\{PostController, Ping};
        Route::get('ping', Ping::class);
        Route::middleware('auth')->prefix('v1')->group(function () {
            Route::apiResource('users.posts', PostController::class)->only(['index', 'destroy']);
            Route::group(['prefix' => 'admin'], function () {
                Route::match(['get', 'post'], '/posts', [PostController::class, 'index'])->name('posts');
            });
        });
    """,
    "routes/web.php": r"""
        <?php
        Route::controller(App\Http\PostController::class)->group(fn () => Route::get('/blog', 'index'));
        Route::delete('/blog/{post}', 'PostController@destroy');
        Route::get('/', function () { return Cache::get('/not/a/route'); });
    """,
    "app/Http/PostController.php": r"""
        <?php
        namespace App\Http;
        class PostController { function index() {} function destroy() {} }
        class Ping { function __invoke() {} }
    """,
}


def test_laravel_routes_have_their_prefixes_and_handlers():
    assert {each.removeprefix("laravel ").strip() for each in served(LARAVEL)} == {
        "GET /api/ping Ping.__invoke",
        "GET /api/v1/users/{user}/posts PostController.index",
        "DELETE /api/v1/users/{user}/posts/{post} PostController.destroy",
        "GET /api/v1/admin/posts PostController.index",
        "POST /api/v1/admin/posts PostController.index",
        "GET /blog PostController.index",
        "DELETE /blog/{post} PostController.destroy",
        "GET /",
    }


def test_callers_agree_with_callees():
    assert_callers_agree({**SHOP, **LARAVEL})


def test_damaged_source_is_read():
    assert_survives_damage({**SHOP, **LARAVEL})
