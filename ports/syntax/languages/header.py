"""A `.h` file, which is C unless it has what only C++ has."""

import re

from ....domain.code import Facts
from . import c, cpp

_ONLY_CPP = re.compile(
    rb"(?m)^[ \t]*(?:namespace\b[\w:\s]{,200}\{|template\s*<|class \w[\w\s]{,200}[:;{]|using [\w: ]+[=;]"
    rb"|(?:public|private):|virtual |#include <[a-z_]+>)|\bstd::"
)


def read(source: bytes) -> Facts:
    return (cpp if _ONLY_CPP.search(source) else c).read(source)
