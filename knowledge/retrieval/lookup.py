"""From what a user typed to files and symbols. `here` is their folder, from the root."""

import posixpath
import re
from collections.abc import Iterable

from ...domain.code import Symbol
from ...storage.graph import words
from ..graph import Graph
from .roles import role_of

_MOST_CANDIDATES = 400  # for a near name


def place_of(graph: Graph, typed: str, here: str = "") -> str | None:
    """The file or the folder of that path, from here or else from the root. The root is "."."""
    for path in dict.fromkeys(posixpath.normpath(posixpath.join(start, typed)) for start in (here, "")):
        inside = f"{path}/"
        if typed and (path == "." or path in graph.files or any(each.startswith(inside) for each in graph.files)):
            return path
    return None


def files_at(graph: Graph, typed: str, here: str = "") -> list[str]:
    """A file, or all below a folder; or else those whose paths end so."""
    place = place_of(graph, typed, here)
    if place in graph.files:
        return [place]
    if place:
        return sorted(each for each in graph.files if place == "." or each.startswith(f"{place}/"))
    return sorted(each for each in graph.files if each.endswith(f"/{typed}"))


def symbols_for(graph: Graph, typed: str, here: str = "") -> list[Symbol]:
    """For `add`, `Cart.add`, `cart.Cart.add`, `cart.py:add` or `cart.py:12`. Source comes before tests."""
    typed = typed.strip().removesuffix("()")
    if position := position_of(typed):
        found = (symbol_at(graph, path, position[1]) for path in files_at(graph, position[0], here))
        return best_first(filter(None, found))
    for colon in re.finditer(":+", typed):
        if paths := set(files_at(graph, typed[: colon.start()], here)):
            if found := _named(graph, typed[colon.end() :], paths):
                return best_first(found)
            if typed[: colon.start()] in paths:
                return []
    return best_first(_named(graph, typed))


def position_of(typed: str) -> tuple[str, int] | None:
    """Of `path:line`, with or without the column that compilers add."""
    found = re.fullmatch(r"(.+?):([0-9]{1,9})(?::[0-9]+)?:?", typed) if ":" in typed else None
    return (found[1], int(found[2])) if found else None


def symbol_at(graph: Graph, path: str, line: int) -> Symbol | None:
    """The innermost."""
    around = (each for each in reversed(graph.symbols(path)) if each.definition.line <= line <= each.definition.end)
    return next(around, None)


def best_first(symbols: Iterable[Symbol]) -> list[Symbol]:
    """A prototype answers only where its definition is not known."""
    given = list(symbols)
    defined = {each.qualified for each in given if not each.definition.is_prototype}
    kept = (each for each in given if not (each.definition.is_prototype and each.qualified in defined))
    return sorted(kept, key=lambda each: (role_of(each.path), each.qualified.count("."), each.path, each.number))


def nearest_names(graph: Graph, typed: str, most: int = 3) -> list[str]:
    from collections import Counter
    from difflib import get_close_matches

    name = re.split(r"[.:#/\\]", typed.strip().removesuffix("()"))[-1][:60]
    if same := best_first(graph.named(name)):  # it is the holder or the path that is wrong
        return list(dict.fromkeys(f"{each.path}:{each.qualified}" for each in same))[:most]
    shared = Counter[int]()
    for piece in {name[at : at + 3] for at in range(max(1, len(name) - 2))} | {name[:2]} if name else ():
        shared.update(words.naming(graph.connection, [piece]))
    paths = {content: path for path, content in graph.files.items()}
    rows = [row for row in shared if words.content_of(row) in paths]
    rows.sort(key=lambda row: abs(words.length_of(row) - len(name)) / 2 - shared[row])
    own = (graph.definitions(paths[words.content_of(row)])[words.number_of(row)] for row in rows[:_MOST_CANDIDATES])
    folded = {each.name.casefold(): each.name for each in own}
    return [folded[each] for each in get_close_matches(name.casefold(), folded, most)]


def _named(graph: Graph, typed: str, among: set[str] | None = None) -> list[Symbol]:
    if found := graph.named(typed, among):
        return found
    if counted := re.fullmatch(r"([\w:]+)/([0-9]{1,3})", typed):  # Erlang's `add/2`
        found = _named(graph, counted[1], among)
        return [each for each in found if each.definition.arity[:1] == (int(counted[2]),)]
    steps = [step for step in re.split(r"\.|::?|#|->|\\", typed) if step]
    for cut in range(len(steps)):  # the first steps may name its module
        module = steps[:cut]
        if found := [each for each in graph.named(".".join(steps[cut:]), among) if _is_in(graph, each.path, module)]:
            return found
    return []


def _is_in(graph: Graph, path: str, module: list[str]) -> bool:
    known = [*posixpath.splitext(path)[0].split("/"), *re.split(r"\W+", graph.outline(path).package)] if module else []
    return all(step in known for step in module)
