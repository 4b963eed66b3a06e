"""Svelte."""

from ....domain.code import Facts
from ..ecmascript.components import read_component


def read(source: bytes) -> Facts:
    return read_component("svelte", source)
