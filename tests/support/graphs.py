"""Graphs of a few files, built in this process."""

from textwrap import dedent

from cohorte.knowledge.graph import Graph
from cohorte.ports.syntax import catalog
from cohorte.storage.graph import contents, file, views


def graph_of(files):
    connection, found = file.connect(":memory:"), {}
    for path, text in files.items():
        source, language = dedent(text).lstrip("\n").encode(), catalog.language_of(path)
        found[path] = contents.add(connection, contents.pack(path, language, source, catalog.read(language, source)))
    return Graph(connection, views.save(connection, "test", found), "main")


def defined(graph, path):
    return {symbol.qualified: symbol.definition.kind for symbol in graph.symbols(path)}


def calls(graph, path):
    """Each as `caller -> path:callee`, with `?` after a guess."""
    edges = ((edge.caller, edge.callee, "?" * edge.is_guess) for edge in graph.edges.of_file(path))
    return {f"{one.qualified if one else ''} -> {to.path}:{to.qualified}{mark}".strip() for one, to, mark in edges}


SHOP = {
    "shop/__init__.py": "",
    "shop/prices.py": "def price_of(item):\n    return 3\n",
    "shop/cart.py": "from .prices import price_of\n\n\nclass Cart:\n    total = 0\n\n    def add(self, item):\n"
    '        """Puts one in."""\n        self.total += price_of(item)\n',
    "shop/views.py": "from .cart import Cart\n\n\ndef checkout(item):\n    Cart().add(item)\n",
    "tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_add():\n    Cart().add('tea')\n",
}
