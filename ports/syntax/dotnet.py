"""What the readers of C# and VB.NET share."""

import re

from tree_sitter import Node

from .declarations import field, items
from .reader import Reader

SERVICE_GETTERS = ("GetRequiredService", "GetService")  # they give an instance of their type argument
_REFERENCE = re.compile(r'<(?:see|seealso|paramref|typeparamref|param|typeparam) \w+="([^"]*)"\s*(/?)>')
_TAG = re.compile(r"</?(?:summary|remarks|returns|value|para|c|code|example|param|typeparam|see|inheritdoc)\b[^<>]*>")


def plain_docs(reader: Reader, _root: Node) -> None:
    """Doc comments are XML."""
    for number, each in enumerate(reader.definitions):
        if "<" in each.doc:
            text = _TAG.sub("", _REFERENCE.sub(lambda found: found[1] + ("" if found[2] else ": "), each.doc))
            reader.definitions[number] = each._replace(doc="\n".join(filter(None, map(str.strip, text.split("\n")))))


def placed_arguments(listed: Node | None) -> list[Node | None]:
    """None for one that is named, and so may be out of its place."""
    return [None if field(each, "name") else each for each in items(listed)]
