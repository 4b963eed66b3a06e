"""C# and VB.NET: what is defined, what each call means, and ASP.NET's routes."""

import pytest

from tests.support.graphs import calls, defined, graph_of
from tests.support.typed import callers, linked, routes

SHOP = {
    "Shop/Shop.csproj": "<Project />",
    "Shop/Cart.cs": """
        namespace Acme.Shop;
        /// <summary>Holds an <see cref="Item"/>.</summary>
        public partial class Cart : IPriced {
            public Cart() : this(0) {}
            public Cart(int size) {}
            public List<Item> Items { get; } = new();
            public void Put(Item item) { Recount(); }
            public void Put(string name, int count = 1) {}
            public async Task<Item> NewestAsync() => null;
            public static Cart Blank() => new Cart();
        }
    """,
    "Shop/Cart.Totals.cs": """
        namespace Acme { namespace Shop {
            public partial class Cart { void Recount() {} public int Total() => 0; }
            public interface IPriced { int Total(); }
            public record Item(string Title) { public void Weigh() {} }
        } }
    """,
    "Shop/Tools.cs": """
        namespace Acme.Tools;
        public static class Helpers {
            public static Shop.Cart Drain(this Shop.IPriced priced) => null;
            public static void AddShop(this IServiceCollection services) {}
        }
    """,
    "Other/Other.csproj": "<Project />",
    "Other/Cart.cs": "public class Cart { public void Put(object any) {} public void Weigh() {} }",
    "Old/Old.vbproj": '<RootNamespace>Acme.Old</RootNamespace><Import Include="Acme.Shop" />'
    '<ProjectReference Include="..\\Shop\\Shop.csproj" />',
    "Old/Till.vb": """
        ''' <summary>Takes money.</summary>
        Public Class Till
            Private _cart As New Cart(2)
            Public Sub New()
            End Sub
            Public Function Ring() As Item
            End Function
        End Class
        Public Module Sums
            Public Sub RoundUp(n As Integer)
            End Sub
            <Extension>
            Public Sub Audit(cart As Cart)
            End Sub
        End Module
    """,
    "App/App.csproj": '<ProjectReference Include="..\\Old\\Old.vbproj" />',
    "App/Usings.cs": "global using Acme.Shop;",
}


def in_csharp(body, head="using Acme.Tools;"):
    source = f"{head}\nclass Use(Cart cart) {{ async Task Run(Item item) {{ {body} }} }}"
    return linked({**SHOP, "App/Use.cs": source}, "App/Use.cs")


def in_vb(body):
    source = f"Class Use\nInherits Till\nSub Run(cart As cart)\n{body}\nEnd Sub\nEnd Class"
    return linked({**SHOP, "Old/Use.vb": source}, "Old/Use.vb")


def test_definitions_have_their_kinds_and_docs_without_xml():
    graph = graph_of(SHOP)
    assert defined(graph, "Shop/Tools.cs") == {
        "Helpers": "class",
        "Helpers.Drain": "method",
        "Helpers.AddShop": "method",
    }
    assert defined(graph, "Old/Till.vb") == {
        **dict.fromkeys(("Till", "Sums"), "class"),
        **dict.fromkeys(("Till.Ring", "Sums.RoundUp", "Sums.Audit"), "method"),
        "Till._cart": "property",
        "Till.New": "constructor",
    }
    docs = [graph.symbols(path)[0].definition.doc for path in ("Shop/Cart.cs", "Old/Till.vb")]
    assert docs == ["Holds an Item.", "Takes money."]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("cart.Put(item);", ["Cart.Put:7"]),
        ('cart?.Put("tea");', ["Cart.Put:8"]),
        ("cart.Total();", ["Acme.Shop.Cart.Total"]),
        ("cart.total();", []),
        ("Cart made = new(3);", ["Cart", "Cart.Cart:5"]),
        ("(await cart.NewestAsync().ConfigureAwait(false)).Weigh();", ["Cart.NewestAsync", "Acme.Shop.Item.Weigh"]),
        ("foreach (var each in cart.Items) each.Weigh();", ["Acme.Shop.Item.Weigh"]),
        ("cart.Items.Where(x => true).Select(x => x.Weigh());", ["Acme.Shop.Item.Weigh"]),
        ("cart.Drain().Items[0].Weigh();", ["Helpers.Drain", "Acme.Shop.Item.Weigh"]),
        ("Helpers.Drain(cart);", ["Helpers.Drain"]),
        ("item.Drain();", []),
        ("IServiceCollection all = null; all.AddShop();", ["Helpers.AddShop"]),
        ("builder.Services.AddShop();", ["Helpers.AddShop?"]),
        ("global::Acme.Shop.Cart.Blank();", ["Cart.Blank"]),
        ("new Acme.Old.Till().Ring().Weigh();", ["Till", "Till.New", "Till.Ring", "Acme.Shop.Item.Weigh"]),
        ("Action<Item> Run = null; Run(item); nameof(Run);", []),
    ],
)
def test_a_call_in_csharp(body, expected):
    assert in_csharp(body) == set(expected)


def test_usings():
    assert in_csharp("cart.Drain();", "") == set()
    assert in_csharp("Blank();", "using static Acme.Shop.Cart;") == {"Cart.Blank"}
    assert in_csharp("new Bag(1);", "using Bag = Acme.Shop.Cart;") == {"Cart", "Cart.Cart:5"}


def test_the_parts_of_a_class_are_one():
    graph = graph_of({**SHOP, "App/Pay.cs": "class Pay { int Sum(IPriced priced) => priced.Total(); }"})
    assert callers(graph, "Cart.Recount") == {"Cart.Put"}
    assert callers(graph, "Cart.Total") == {"Pay.Sum"}


def test_types_that_differ_by_their_parameters_are_told_apart_by_their_constructors():
    files = {
        "a.cs": "class Result { public Result() {} }",
        "b.cs": "class Result<T> : Result { public Result(T value) {} }",
        "c.cs": "new Result<int>(1);",
    }
    assert calls(graph_of(files), "c.cs") == {"-> b.cs:Result", "-> b.cs:Result.Result"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('CART.put("tea")', ["Cart.Put:8"]),
        ("ring().weigh()", ["Till.Ring", "Acme.Shop.Item.Weigh"]),
        ("MyBase.Ring\nroundup(1)", ["Till.Ring", "Sums.RoundUp"]),
        ("cart.Audit()", ["Sums.Audit"]),
        ("Dim other As New Cart()\nWith other\n.Total()\nEnd With", ["Cart", "Cart.Cart:4", "Acme.Shop.Cart.Total"]),
        ("For Each one In cart.Items\none.Weigh()\nNext", ["Acme.Shop.Item.Weigh"]),
        ("Later(AddressOf Ring)", ["Till.Ring"]),
        ("Dim ring As Integer()\nPrint(ring(0))", []),
    ],
)
def test_a_call_in_vb(body, expected):
    assert in_vb(body) == set(expected)


def test_vb_that_the_grammar_stumbles_on():
    source = """
        Public Class Till
            <Observed>
            <Notifies(NameOf(Total))>
            Private _sum As Integer
            Function Split() As (Integer, List(Of String))
                Ring(1, ' the first
                    2)
            End Function
            <Layout(1)>
            Private Structure Coin
            End Structure
        End Class
    """
    facts = graph_of({"a.vb": source}).outline("a.vb")
    assert not facts.error_line
    assert [(each.name, each.end) for each in facts.definitions] == [
        ("Till", 12),
        ("_sum", 4),
        ("Split", 8),
        ("Coin", 11),
    ]


def test_attribute_routes():
    csharp = """
        [ApiController, Route("api/[controller]")]
        public abstract class ApiControllerBase : ControllerBase {}
        public class OrdersController : ApiControllerBase {
            [HttpGet] public void List() {}
            [HttpGet("{id:int}", Name = "one")] [HttpHead("{id}")] public void One() {}
            [HttpPost] [Route("[action]")] public void CancelAsync() {}
            [HttpGet("~/health")] public void Health() {}
            public void Helper() {}
        }
        [Area("Admin")] [Route("[area]/users")] [Route("people")]
        public class UsersController : ApiControllerBase { [Route("")] public void Index() {} }
        public class HomeController : Controller { [HttpGet] public void ByConvention() {} }
    """
    vb = """
        <Route("old/[controller]")>
        Public Class TillsController
            <HttpDelete>
            <Route("{id}")>
            Public Sub Drop(id As Integer)
            End Sub
        End Class
    """
    assert routes({"a.cs": csharp, "b.vb": vb}) == {
        "GET /api/Orders OrdersController.List",
        "GET /api/Orders/{id:int} OrdersController.One",
        "HEAD /api/Orders/{id} OrdersController.One",
        "POST /api/Orders/Cancel OrdersController.CancelAsync",
        "GET /health OrdersController.Health",
        "ANY /Admin/users UsersController.Index",
        "ANY /people UsersController.Index",
        "DELETE /old/Tills/{id} TillsController.Drop",
    }


def test_minimal_apis():
    program = """
        var app = builder.Build();
        app.MapGet("/", () => "hello");
        var api = app.MapGroup("/api").RequireAuthorization();
        var v1 = api.MapGroup("v1");
        v1.MapPost("/login", Todos.Login).WithName("login");
        v1.MapGroup("/todos").MapTodos();
        app.MapMethods("/ping", new[] { "HEAD", HttpMethods.Options }, Todos.Login);
        mapper.Map(source, target);
    """
    todos = """
        public static class Todos {
            public static void MapTodos(this RouteGroupBuilder group) {
                group.MapGet("/{id}", One);
                group.MapGroup("done").MapDelete("/", One);
            }
            static void One(int id) {}
            public static void Login() {}
        }
    """
    assert routes({"Program.cs": program, "Todos.cs": todos}) == {
        "GET /",
        "POST /api/v1/login Todos.Login",
        "GET /api/v1/todos/{id} Todos.One",
        "DELETE /api/v1/todos/done Todos.One",
        "HEAD /ping Todos.Login",
        "OPTIONS /ping Todos.Login",
    }
