"""JavaScript, with JSX."""

from ....domain.code import Facts
from ..ecmascript.syntax import read_script


def read(source: bytes) -> Facts:
    return read_script("javascript", source)
