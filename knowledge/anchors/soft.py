"""Soft edges: from a comment to what it names. They may cross languages, and are never calls."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...domain.code import CALLABLES, FILE, FOREIGN, TYPES, Symbol
from ...domain.code_remarks import Named, names_in, remarks_of
from ...domain.records import record
from ...ports.syntax.catalog import language_of
from ...storage.graph.contents import SAID
from ..graph import Graph
from ..retrieval import lookup
from ..retrieval.roles import SOURCE, role_of

_MOST_HOMES = 20  # a name that more files define is too common to mean one of them


class SoftEdge(NamedTuple):
    path: str
    line: int  # of the comment, or of the definition whose doc it is
    source: Symbol | None  # None: the file's own doc, or a comment outside any definition
    target: Symbol | str  # or a file


@record
class SoftView:
    """The far end of a soft edge."""

    name: str
    qualified: str
    kind: str  # or `file`
    path: str
    line: int
    via: str  # the near end, as `PATH:QUALIFIED`
    is_soft: bool = True
    branch: str | None = None


def named_by(graph: Graph, symbol: Symbol) -> list[SoftEdge]:
    """What its doc and the comments in it name."""
    return list(_edges(graph, symbol.path, lambda _, scope: scope == symbol.number))


def naming(graph: Graph, symbol: Symbol) -> list[SoftEdge]:
    """From the comments that name it; source before tests."""
    name = symbol.definition.name
    paths = sorted(graph.mentioning("imports", SAID + name), key=role_of)
    found = (each for path in paths for each in _edges(graph, path, lambda text, _: name in text, name))
    return [each for each in found if each.target == symbol]


def views_of(graph: Graph, symbols: Sequence[Symbol], branch: str | None) -> tuple[list[SoftView], list[SoftView]]:
    """Those that name them, and those that they name."""

    def view(far: Symbol | str, line: int, near: Symbol) -> SoftView:
        via = reference(near)
        if isinstance(far, str):
            return SoftView(far, far, "file", far, line, via, True, branch)
        own = far.definition
        return SoftView(own.name, far.qualified, own.kind, far.path, line or own.line, via, True, branch)

    inward = [view(edge.source or edge.path, edge.line, each) for each in symbols for edge in naming(graph, each)]
    return inward, [view(edge.target, 0, each) for each in symbols for edge in named_by(graph, each)]


def reference(target: Symbol | str) -> str:
    return target if isinstance(target, str) else f"{target.path}:{target.qualified}"


def _edges(graph: Graph, path: str, is_wanted: Callable[[str, int], bool], only: str = "") -> Iterator[SoftEdge]:
    seen: set[tuple[int, Symbol | str]] = set()
    for text, scope, line in remarks_of(graph.outline(path)._replace(comments=graph.comments(path))):
        source = graph.symbols(path)[scope] if scope != FILE else None
        for named in names_in(text) if is_wanted(text, scope) else ():
            target = _meant(graph, path, scope, named) if named.last == (only or named.last) else None
            if target and target not in (source, path) and (scope, target) not in seen:
                seen.add((scope, target))
                yield SoftEdge(path, line, source, target)


def _meant(graph: Graph, path: str, scope: int, named: Named) -> Symbol | str | None:
    """What the name means where the comment is; or else the one thing in the project that has it."""
    if "/" in named.text or language_of(named.text):
        files = lookup.files_at(graph, named.text, posixpath.dirname(path))
        if len(files) == 1 and files[0].endswith(posixpath.basename(named.text)):
            return files[0]
        if "/" in named.text:
            return None
    linker = graph.edges.linker
    value = linker.value(path, scope, named.text)
    if value == FOREIGN and (kind := linker.types.around(path, scope)):
        value = linker.types.member(kind, named.text) or value
    if isinstance(value, Symbol):
        return value if value.definition.name == named.last else None
    head = named.text.partition(".")[0]
    is_local = head == named.text and value != FOREIGN
    is_imported = value == FOREIGN and any(each.alias == head for each in graph.outline(path).imports)
    if is_local or is_imported or (named.is_plain and not named.text[0].isupper()):
        return None
    if not 0 < len(graph.mentioning("defines", named.last)) <= _MOST_HOMES:
        return None
    found = [each for each in lookup.symbols_for(graph, named.text) if _is_nameable(graph, each, named, path)]
    return found[0] if len({(each.path, each.qualified) for each in found}) == 1 else None


def _is_nameable(graph: Graph, symbol: Symbol, named: Named, origin: str) -> bool:
    own = symbol.definition
    is_inner = own.scope != FILE and graph.symbols(symbol.path)[own.scope].definition.kind in CALLABLES
    is_in_sight = role_of(symbol.path) in (SOURCE, role_of(origin)) and own.name == named.last
    if "." in named.text:
        return is_in_sight and not is_inner
    is_field = own.kind not in CALLABLES | TYPES and own.scope != FILE  # as likely a key, a column or an argument
    return is_in_sight and not (is_inner or is_field) and (own.kind in TYPES or not named.is_plain)
