"""Source that is cut, mangled or absurd never crashes the readers and linkers of languages with declared types."""

import random
from textwrap import dedent

import pytest

from cohorte.knowledge.routes import routes_of
from cohorte.ports.syntax.written_types import name_of, value_of
from tests import test_code_dotnet, test_code_jvm, test_code_solidity, test_code_swift
from tests.support.graphs import calls, graph_of

FILES = {**test_code_jvm.SHOP, **test_code_dotnet.SHOP, **test_code_swift.SHOP, **test_code_solidity.VAULT}
BODIES = {
    "java": 'class A {{ @GetMapping("/") void f() {{ {} ; }} }}',
    "kt": "fun f() {{ {} }}",
    "cs": "class A {{ void f() {{ {} ; }} }}",
    "vb": "Class A\nSub f()\nx = {}\nEnd Sub\nEnd Class",
    "swift": "func f() {{ {} }}",
    "sol": "contract A {{ function f() public {{ {} ; }} }}",
}


def ask_everything(files):
    graph = graph_of(files)
    for path in files:
        assert all(edge.path == path for edge in graph.edges.of_file(path))
        assert path not in graph.edges.imported_by(path)
        assert all(each.definition.name for each in graph.symbols(path))
    routes_of(graph)
    return graph


def mangled(chance, text):
    text = dedent(text)
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randint(0, len(text)), chance.randint(0, len(text))
        put = chance.choice(["", text[other : other + 30], chance.choice("(){}<>[].,:?@\"'`=\n")])
        text = text[:at] + put + text[at + chance.choice([0, 1, 8, len(text)]) :]
    return text


@pytest.mark.parametrize("seed", range(12))
def test_mangled_source(seed):
    chance = random.Random(seed)
    ask_everything({path: mangled(chance, text) for path, text in FILES.items()})


@pytest.mark.parametrize("ending", BODIES)
def test_deep_nesting_and_long_chains(ending):
    bodies = ("f(" * 300 + ")" * 300, "f()" + ".f()" * 300, "(" * 1500 + "f()" + ")" * 1500)
    ask_everything({f"{at}.{ending}": BODIES[ending].format(each) for at, each in enumerate(bodies)})


def test_types_and_values_that_are_defined_by_each_other():
    source = (
        "class A : B() { val x = y.f()\nval y = x.f()\nfun f() = f() }\nclass B : A()\ntypealias C = C\nval c = C()\n"
    )
    assert "A.f -> a.kt:A.f" in calls(ask_everything({"a.kt": source}), "a.kt")


@pytest.mark.parametrize(
    ("written", "chain", "name"),
    [
        ("a.B<C, D<E>>?", "@named.a.B.()", "a.B"),
        ("Outer<T>.Inner", "@named.Outer.Inner.()", "Outer.Inner"),
        ("Task(Of List(Of B))", "@named.B.().@list:List", "Task"),
        ("[String: [B]]", "@named.B.().@list:Array.@map:Dictionary", ""),
        ("mapping(address from => B to)", "@named.B.().@map:mapping", ""),
        ("(any B)?", "@named.B.()", "B"),
        ("(B) -> C", "!", ""),
        ("var", "?", ""),
    ],
)
def test_a_written_type(written, chain, name):
    assert (value_of(written), name_of(written)) == (chain, name)
