"""Python: what is defined, and what each call means."""

import pytest

from tests.support.graphs import calls, defined, graph_of

KINDS = """
class Box:
    def open_lid(self): ...
    def shake(self): ...
class Bag:
    def open_lid(self): ...
    def shake(self): ...
def helper(): ...
"""


def called(body):
    """What `body` calls, beside two classes whose methods cannot be guessed."""
    graph = graph_of({"kinds.py": KINDS, "use.py": f"from kinds import *\n{body}"})
    return {each.split(":")[1] for each in calls(graph, "use.py")}


def test_definitions_are_found_at_any_depth_with_their_kinds_and_docs():
    source = '''
        """The purpose."""
        # How many at most.
        LIMIT = 3
        plain = 1
        class Cart:
            def __init__(self): ...
            @property
            def total(self): ...
            async def add(self, item: "Item") -> None:  # a remark
                """Adds it, as helper() would."""
                if item:
                    def inner():
                        class Deep: ...
        def helper(): ...
    '''
    graph = graph_of({"a.py": source})
    assert defined(graph, "a.py") == {
        "LIMIT": "constant",
        "Cart": "class",
        "Cart.__init__": "constructor",
        "Cart.total": "property",
        "Cart.add": "method",
        "Cart.add.inner": "function",
        "Cart.add.inner.Deep": "class",
        "helper": "function",
    }
    add = graph.named("add")[0].definition
    assert (add.signature, add.doc) == ('async def add(self, item: "Item") -> None', "Adds it, as helper() would.")
    assert (graph.outline("a.py").purpose, graph.named("LIMIT")[0].definition.doc) == (
        "The purpose.",
        "How many at most.",
    )
    assert not calls(graph, "a.py")


@pytest.mark.parametrize(
    "body",
    [
        "def f(helper): helper()",
        "def f(*, helper=None): helper()",
        "def f(**helper): helper()",
        "def f(x):\n for _, (helper, *y) in x: helper()",
        "def f(x):\n with x as helper: helper()",
        "def f(x):\n try: pass\n except OSError as helper: helper()",
        "def f(x):\n if helper := x: helper()",
        "def f(x): return [helper() for helper in x]",
        "f = lambda helper: helper()",
        "def f(x):\n match x:\n  case [helper]: helper()",
        "def f(x):\n from os import helper\n helper()",
        "def f(helper):\n def g():\n  nonlocal helper\n  helper()",
        "def f(self): self.shake()",
        "def f(x: Box | Bag): x.shake()",
        "def f(x: list[Box]): x.shake()",
        "def f(x: dict[str, Box]):\n for key in x: key.shake()",
        "'helper()'  # helper()",
    ],
)
def test_a_name_that_is_hidden_or_unknown_is_no_call(body):
    assert called(body) == set()


@pytest.mark.parametrize(
    "body",
    [
        "def f(x):\n [helper for helper in x]\n helper()",
        "def f(x):\n g = lambda helper: 1\n helper()",
        "def f(helper=helper()): ...",
        "def f():\n global helper\n helper()",
        "class A:\n def helper(self): ...\n def f(self): helper()",
        "@helper\ndef f(): ...",
        "other = helper\nother()",
        "x = f'{helper()}'",
    ],
)
def test_a_name_is_seen_past_what_does_not_hide_it(body):
    assert called(body) == {"helper"}


@pytest.mark.parametrize(
    "body",
    [
        "def f(x: Box): x.shake()",
        "def f(x: 'Box | None' = None): x.shake()",
        "def f(x: t.Optional['Box']): x.shake()",
        "def f(x: Union[None, Box]): x.shake()",
        "def f(x: Annotated[Box, Depends(y)]): x.shake()",
        "def f(x: type[Box]): x().shake()",
        "def f(x: list[Box]):\n for y in sorted(x): y.shake()",
        "def f(x: dict[str, Box]): [y.shake() for y in x.values()]",
        "def f(x: Mapping[str, Box]): x['a'].shake()",
        "def f(x): cast(Box, x).shake()",
        "def f():\n x = None\n x = Box()\n x.shake()",
        "def g(): return Box()\ng().shake()",
        "async def g() -> Box: ...\nasync def f(): (await g()).shake()",
        "class A:\n @property\n def box(self) -> Box: ...\n def f(self): self.box.shake()",
        "class A:\n def __init__(this, box: Box): this.box = box\n def f(me): me.box.shake()",
        "class A:\n def __enter__(self): return Box()\nwith A() as x: x.shake()",
        "class A(Box):\n def shake(self): super().shake()",
        "class A(Box[int], Bag): ...\nA().shake()",
        "BOX = Box()\nBOX.shake()",
    ],
)
def test_a_receivers_type_is_worked_out(body):
    assert {each for each in called(body) if "shake" in each} == {"Box.shake"}


def test_bases_are_searched_in_pythons_order():
    body = "class L(Box): ...\nclass R(Box):\n def shake(self): ...\nclass Both(L, R): ...\nBoth().shake()"
    assert called(body) == {"Both", "R.shake"}


def test_constructing_calls_the_class_and_its_constructor():
    source = """
        class Base:
            def __init__(self): ...
            @classmethod
            def make(cls): return cls()
            def run(self): ...
        class Heir(Base):
            def run(self): ...
        def use(default=Heir()): Heir.make().run()
    """
    assert calls(graph_of({"a.py": source}), "a.py") == {
        "Base.make -> a.py:Base",
        "Base.make -> a.py:Base.__init__",
        "-> a.py:Heir",
        "-> a.py:Base.__init__",
        "use -> a.py:Base.make",
        "use -> a.py:Heir.run",
    }


def test_an_overloaded_function_is_its_implementation():
    graph = graph_of({"a.py": "@overload\ndef f(x: int): ...\ndef f(x): ...\nf(1)"})
    assert [edge.callee.definition.line for edge in graph.edges.of_file("a.py")] == [3]


@pytest.mark.parametrize(
    ("user", "text", "home"),
    [
        ("tests/t.py", "from shop import pay as p; p()", "src/shop/till.py"),
        ("tests/t.py", "import shop.till; shop.till.pay()", "src/shop/till.py"),
        ("tests/t.py", "from shop.till import *; pay(); hidden()", "src/shop/till.py"),
        ("src/shop/deep/x.py", "from .. import till; till.pay()", "src/shop/till.py"),
        ("x.py", "try: from _fast import pay\nexcept ImportError: from shop import pay\npay()", "src/shop/till.py"),
        ("x.py", "from space.inner import mod; mod.pay()", "space/inner/mod.py"),
        ("x.py", "import space.inner.mod; space.inner.mod.pay()", "space/inner/mod.py"),
        ("apps/web/x.py", "from core import pay; pay()", "libs/core/src/core/__init__.py"),
        ("x.py", "import native; native.pay()", "native.pyi"),
        ("space/x.py", "import email; email.pay()", None),
        ("x.py", "from requests import pay; pay()", None),
    ],
)
def test_modules_are_found_in_every_layout(user, text, home):
    homes = ("space/inner/mod.py", "space/email.py", "libs/core/src/core/__init__.py", "native.pyi")
    files = {
        **dict.fromkeys(homes, "def pay(): ..."),
        "src/shop/__init__.py": "from . import till\nfrom .till import pay",
        "src/shop/till.py": "__all__ = ['pay']\ndef pay(): ...\ndef hidden(): ...",
        user: text,
    }
    assert calls(graph_of(files), user) == ({f"-> {home}:pay"} if home else set())
