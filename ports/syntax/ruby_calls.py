"""The arguments of a call in Ruby, where classes and routes are declared by calls."""

from tree_sitter import Node

from .reader import Reader


def words_of(reader: Reader, node: Node | None) -> list[str]:
    """Of a string, a symbol, or an array of them."""
    items = node.named_children if node and node.type.endswith("array") else [node] if node else []
    plain = (each for each in items if each.type.endswith(("string", "symbol")))
    return [reader.text(each).strip("\"'") if each.type == "string" else reader.text(each).strip(":") for each in plain]


class Arguments:
    def __init__(self, reader: Reader, call: Node) -> None:
        listed, self._reader = call.child_by_field_name("arguments"), reader
        given = listed.named_children if listed else []
        self.placed = [each for each in given if each.type not in ("pair", "comment")]
        self.words = [word for each in self.placed for word in words_of(reader, each)]
        self.first = self.words[0] if self.words else ""
        self.named: dict[str, Node | None] = {}
        self.pairs = [each for each in given if each.type == "pair"]
        for pair in self.pairs:
            key = pair.child_by_field_name("key")
            name = "".join(words_of(reader, key))
            if key and key.type == "string" and not self.placed and not self.named:  # `get "a" => "b#c"`
                self.words, self.first, name = [name], name, "to"
            self.named[name] = pair.child_by_field_name("value")

    def all(self, name: str) -> list[str]:
        return words_of(self._reader, self.named.get(name))

    def word(self, name: str) -> str:
        return next(iter(self.all(name)), "")
