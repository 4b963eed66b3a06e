"""What tells apart the graphs of two builds: the code that reads and stores a file, and the grammars' versions."""

import os
import sys
import zlib
from functools import cache
from importlib.machinery import PathFinder

NOTE = "knowledge/indexing/edition.txt"  # in a zipped build, which has no sources to look at
_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_FILES = ("domain/code.py", "domain/code_remarks.py", "ports/formats/decoding.py", "knowledge/indexing/reading.py")
_SELECTING = ("knowledge/indexing/selection.py", "domain/ignoring.py")
_FOLDERS = ("ports/syntax", "storage/graph")


@cache
def edition() -> str:
    if archive := getattr(__spec__ and __spec__.loader, "archive", None):
        from zipimport import zipimporter

        code = zipimporter(archive).get_data(f"cohorte/{NOTE}").decode()
    else:
        code = of_sources()
    found = PathFinder.find_spec("tree_sitter")
    installed = os.listdir(os.path.dirname(os.path.dirname(found.origin))) if found and found.origin else []
    grammars = sorted(name for name in installed if name.startswith("tree_sitter") and name.endswith("-info"))
    return f"{code}{zlib.crc32(repr((grammars, sys.version_info[:2])).encode()):08x}"


def of_sources() -> str:
    names, folders, total = [*_FILES, *_SELECTING], list[str](_FOLDERS), 0
    for folder in folders:
        for name in os.listdir(f"{_ROOT}/{folder}"):
            if name.endswith(".py") and not name.startswith("."):
                names.append(f"{folder}/{name}")
            elif name.isalpha() and os.path.isdir(f"{_ROOT}/{folder}/{name}"):
                folders.append(f"{folder}/{name}")
    for name in sorted(names):
        with open(f"{_ROOT}/{name}", "rb", buffering=0) as file:
            total = zlib.crc32(file.read(), total)
    return f"{total:08x}"
