"""JavaScript, with JSX."""

from ....domain.code import Facts
from ..ecmascript.syntax import syntax_of


def read(source: bytes) -> Facts:
    return syntax_of("javascript").read(source)
