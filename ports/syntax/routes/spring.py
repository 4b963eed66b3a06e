"""Spring's controllers, in Java and Kotlin."""

import re

from tree_sitter import Node

from ....domain.code import ANY, FILE, HERE
from ..declarations import annotations
from ..reader import Reader
from . import annotated

_MAPPING = re.compile("(?:Request|Get|Post|Put|Patch|Delete)Mapping")
_PATHS = ("", "value", "path")


def controller(reader: Reader, node: Node) -> None:
    if b"Mapping" in reader.source:
        prefixes = [
            path for mark in annotated.marks(reader, annotations(node), _MAPPING) for path in mark.said(*_PATHS)
        ]
        annotated.controller(reader, node, "spring", prefixes)


def mappings(reader: Reader, node: Node) -> None:
    """Of the method that was just defined. A Feign client has the same annotations, for what it asks of others."""
    for mark in annotated.marks(reader, annotations(node), _MAPPING):
        if reader.scope == FILE or b"@FeignClient" in reader.source:
            return
        listed = [each.strip("${}").rpartition(".")[2] for each in mark.said("method")] or [ANY]
        for method in listed if mark.name == "RequestMapping" else [mark.name.removesuffix("Mapping").upper()]:
            for path in mark.said(*_PATHS) or [""]:
                reader.route(node, "spring", method, path, HERE)
