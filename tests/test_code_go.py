"""Go: what is defined, what each call means, and its frameworks' routes."""

import pytest

from tests.support.graphs import calls, defined, graph_of
from tests.support.sources import assert_callers_agree, assert_survives_damage, served

SHOP = {
    "go.mod": "module example.com/shop/v2\n",
    "store/store.go": """
        // Package depot keeps carts.
        package depot

        const Limit = 3

        // Saver writes a cart.
        type Saver interface {
            Save(id int) error
            Drop()
        }
        type Disk struct{ base }
        type Half struct{}
        type base struct{}

        func Open() (*Disk, error) { return &Disk{}, nil }
        func (base) Drop() {}
        func (Half) Save(id int) error { return nil }
    """,
    "store/disk.go": "package depot\n\nfunc (d *Disk) Save(id int) error { d.Drop(); return check() }\n",
    "store/check.go": "package depot\n\nfunc check() error { return nil }\n",
    "store/disk_test.go": "package depot\n\nfunc TestCheck(t *testing.T) { check() }\n",
    "main.go": """
        package main

        import (
            "example.com/shop/v2/store"
            other "example.com/elsewhere/store"
        )

        type app struct{ Saver depot.Saver }

        func (a *app) run() { a.Saver.Save(1) }
        func main() { disk, _ := depot.Open(); disk.Save(2); other.Open(); check() }
    """,
}
KINDS = """package a
type Box struct{}
type Bag struct{ Box *Box }
func (b *Box) Shake() {}
func (b Bag) Shake() {}
func helper() {}
func first[T any](all []T) T { return all[0] }
"""


def test_definitions_have_their_kinds_owners_and_docs():
    graph = graph_of(SHOP)
    assert defined(graph, "store/store.go") == {
        "Limit": "constant",
        "Saver": "interface",
        "Saver.Save": "method",
        "Saver.Drop": "method",
        **dict.fromkeys(("Disk", "Half", "base"), "struct"),
        "Open": "function",
        "base.Drop": "method",
        "Half.Save": "method",
    }
    saver = graph.named("Saver")[0].definition
    assert (saver.signature, saver.doc) == ("type Saver interface", "Saver writes a cart.")
    assert graph.outline("store/store.go").purpose == "Package depot keeps carts."


def test_calls_follow_packages_receivers_and_embedding():
    graph = graph_of(SHOP)
    assert calls(graph, "main.go") == {
        "app.run -> store/store.go:Saver.Save",
        "main -> store/store.go:Open",
        "main -> store/disk.go:Disk.Save",
    }
    assert calls(graph, "store/disk.go") == {
        "Disk.Save -> store/store.go:base.Drop",
        "Disk.Save -> store/check.go:check",
    }
    assert graph.edges.importers_of("store/check.go") == ["main.go", "store/disk.go", "store/disk_test.go"]
    assert_callers_agree(SHOP)
    assert_survives_damage(SHOP, 20)


def test_a_call_through_an_interface_reaches_only_the_types_that_satisfy_it():
    graph = graph_of(SHOP)
    reached = {name: graph.edges.callers_through_bases(*graph.named(name)) for name in ("Disk.Save", "Half.Save")}
    assert ([each.caller.qualified for each in reached["Disk.Save"]], reached["Half.Save"]) == (["app.run"], [])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("func f(all []*Box) { for _, each := range all { each.Shake() } }", "Box.Shake"),
        ("func f(all map[string]Bag) { all[`a`].Box.Shake() }", "Box.Shake"),
        ("func f(a any) { switch b := a.(type) { case Bag: b.Shake() } }", "Bag.Shake"),
        ("func f(a any) { if b, ok := a.(*Box); ok { b.Shake() } }", "Box.Shake"),
        ("func f(a *Box) { { a := Bag{}; _ = a }; a.Shake() }", "Bag Box.Shake"),
        ("func f(c chan Bag) { a := new(Box); a.Shake(); (<-c).Shake() }", "Box.Shake Bag.Shake"),
        ("var one = &Box{}\nfunc f() { one.Shake() }", "Box Box.Shake"),
        ("func f(helper func()) { helper() }", ""),
        ("func f[Box any](a Box) { a.Shake() }", ""),
        ("func f() { first[int](nil) }", "first"),
    ],
)
def test_what_a_name_means(body, expected):
    graph = graph_of({"kinds.go": KINDS, "use.go": f"package a\n{body}\n"})
    assert {each.split(":")[1] for each in calls(graph, "use.go")} == set(expected.split())


ROUTES = {
    "gin": (
        "github.com/gin-gonic/gin",
        """func main() { r := gin.Default(); v1 := r.Group("/v1"); add(v1.Group("/open"), v1.Group("/admin", guard))
            r.Handle(http.MethodPut, "/ping", func(c *gin.Context) {}) }
        func add(open, admin *gin.RouterGroup) { open.GET("/:id", guard, show); admin.POST("", create) }""",
        "GET /v1/open/:id show, POST /v1/admin create, PUT /ping main.PUT /ping",
    ),
    "echo": (
        "github.com/labstack/echo/v4",
        """func main() { e := echo.New(); g := e.Group(base + "/users")
            g.GET("/:id", show, guard); e.Any("/", create) }""",
        "GET /api/users/:id show, ANY / create",
    ),
    "fiber": (
        "github.com/gofiber/fiber/v2",
        """func main() { app := fiber.New(); inner := fiber.New(); inner.Get("/:id", show); app.Mount("/in", inner)
            app.Route("/a", func(r fiber.Router) { r.Post("/b", create).Name("b") }); x := c.Get("Accept", show) }""",
        "GET /in/:id show, POST /a/b create",
    ),
    "chi": (
        "github.com/go-chi/chi/v5",
        """func main() { r := chi.NewRouter(); r.Mount("/admin", admin())
            r.Route("/posts", func(r chi.Router) {
                r.Route("/{id}", func(r chi.Router) { r.With(guard).Get("/", show) }) }) }
        func admin() http.Handler { r := chi.NewRouter()
            r.Group(func(r chi.Router) { r.Post("/new", create) }); return r }""",
        "GET /posts/{id} show, POST /admin/new create",
    ),
    "net/http": (
        "net/http",
        'func main() { mux.HandleFunc("GET /a/{id}", show); http.Handle("/b", http.HandlerFunc(create)) }',
        "GET /a/{id} show, ANY /b create",
    ),
}


@pytest.mark.parametrize("framework", ROUTES)
def test_routes_have_their_whole_patterns_and_their_handlers(framework):
    module, body, expected = ROUTES[framework]
    files = {
        "main.go": f'package main\nimport "{module}"\nconst base = "/api"\n{body}\n',
        "main_test.go": f'package main\nimport "{module}"\nfunc TestAdd() {{ add(r.Group("/staged"), nil) }}\n',
        "handlers.go": "package main\nfunc show() {}\nfunc create() {}\nfunc guard() {}\n",
    }
    assert served(files) == {f"{framework} {each}" for each in expected.split(", ")}
    assert_survives_damage(files)


def test_a_group_counts_in_a_file_that_does_not_import_its_framework():
    files = {
        "main.go": 'package main\nfunc main() { api := build().Group("/api"); add(api); db.Group("name") }\n',
        "add.go": 'package main\nimport "github.com/labstack/echo"\nfunc add(g *echo.Group) { g.GET("/a", show) }\n',
    }
    assert served(files) == {"echo GET /api/a show"}
