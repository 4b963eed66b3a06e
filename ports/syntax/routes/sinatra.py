"""Sinatra's routes. Each one's block becomes a definition, so that what it calls can be followed."""

from tree_sitter import Node

from ....domain.code import HERE, SELF
from ..blocks import title
from ..reader import Reader
from ..ruby_calls import Arguments
from .resources import path_of

_VERBS = ("get", "post", "put", "patch", "delete", "options", "head")
_PREFIX = "sinatra prefix"


def called(reader: Reader, call: Node, name: str) -> bool:
    """Whether this call, which has no receiver, is a route."""
    if name not in (*_VERBS, "namespace") or not (block := call.child_by_field_name("block")):
        return False
    given, prefix = Arguments(reader, call), reader.aliases.get(_PREFIX, "")
    regex = next((each for each in given.placed[:1] if each.type == "regex" and each.named_child_count), None)
    pattern = reader.text(regex.named_child(0)).replace("\\/", "/") if regex else given.first
    if not pattern.startswith(("/", "*")) and (pattern or not prefix):
        return False
    if name == "namespace":
        reader.alias(call, {_PREFIX: path_of(prefix, pattern)})
        return False
    if reader.is_in_a_type and "Grape.API" in reader.definitions[reader.scope].bases:  # it only looks alike
        return False
    whole, kind = prefix.rstrip("/") + pattern, "method" if reader.is_in_a_type else "function"
    reader.define(call, title(f"{name.upper()} {whole}"), kind, block, is_private=True)
    reader.alias(call, {"self": SELF})
    reader.body_start = block.start_byte
    reader.route(call, "sinatra", name.upper(), whole, HERE)
    return True
