"""What the queries of the code graph print."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ...domain.text import one_line

if TYPE_CHECKING:
    from ...knowledge.retrieval.shapes import LinkView, SymbolView
    from ...workflows.code.impact import Impact
    from ...workflows.code.symbols import Symbols

Lines = Iterator[str]


def place(path: str, line: int | None = None, branch: str | None = None) -> str:
    return one_line(path + (f":{line}" if line else "") + (f" @{branch}" if branch else ""), 1000)


def left_out(omitted: Mapping[str, int], advice: str = "Raise --budget for more.") -> Lines:
    if omitted:
        counts = (f"{n} {name.replace('_', ' ').removesuffix('s' * (n == 1))}" for name, n in omitted.items())
        yield f"Omitted: {', '.join(counts)}. {advice}"


def heading(symbol: SymbolView) -> str:
    return f"{symbol.kind} {one_line(symbol.qualified)}  {place(symbol.path, symbol.line, symbol.branch)}"


def symbols(result: Symbols) -> Lines:
    yield from outline(result.symbols)
    yield from left_out(result.omitted)
    if not result.symbols and not result.omitted:
        yield "No definitions."


def outline(found: Sequence[SymbolView]) -> Lines:
    file = None
    around: list[SymbolView] = []
    for each in found:
        if file != (each.path, each.branch):
            file, around = (each.path, each.branch), []
            yield place(each.path, None, each.branch)
        while around and not (each.line <= around[-1].end and each.qualified.startswith(f"{around[-1].qualified}.")):
            around.pop()
        said = each.signature if each.name in each.signature else f"{each.kind} {each.name}"
        yield f"{each.line:6}  {'  ' * len(around)}{one_line(said, 160)}"
        around.append(each)


def impact(result: Impact) -> Lines:
    yield from map(heading, result.symbols)
    callers = sorted((*result.callers, *result.calling_files), key=lambda each: each.depth)
    is_one = len({(each.path, each.qualified) for each in result.symbols}) == 1 and "symbols" not in result.omitted
    for title, found, verb in (("callers", callers, "calls"), ("callees", result.callees, "from")):
        if found:
            yield f"{title.capitalize()}:"
            yield from (f"  {link(each, verb, not is_one or each.depth > 1)}" for each in found)
        elif not result.omitted:
            yield f"No {title} in this project."
    yield from left_out(result.omitted)


def link(each: LinkView, verb: str, with_via: bool) -> str:
    """A caller is shown where it calls, and a callee where it is defined."""
    name = "(top level)" if each.kind == "file" else one_line(each.qualified)
    where = place(each.path, each.call_lines[0] if verb == "calls" else each.line, each.branch)
    notes = [f"depth {each.depth}"] * (each.depth > 1) + [f"{verb} {one_line(each.via)}"] * with_via
    notes += [f"{len(each.call_lines)} calls"] * (len(each.call_lines) > 1) + ["guess"] * each.is_guess
    return f"{name}  {where}" + (f"  ({', '.join(notes)})" if notes else "")
