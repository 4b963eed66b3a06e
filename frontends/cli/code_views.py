"""What the queries of the code graph print."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ...domain.text import counted, one_line

if TYPE_CHECKING:
    from ...knowledge.retrieval.bundle import Match
    from ...knowledge.retrieval.shapes import LinkView, SymbolView
    from ...workflows.code.impact import Impact
    from ...workflows.code.search import Hits, SymbolHit
    from ...workflows.code.symbol import Bodies, Body, Described, Descriptions
    from ...workflows.code.symbols import Symbols

Lines = Iterator[str]

_ONE = {
    "memories": "memory",
    "files_that_may_call": "file that may call",
    "callers_through_bases": "caller through a base",
}


def place(path: str, line: int | None = None, branch: str | None = None) -> str:
    return one_line(path + (f":{line}" if line else "") + (f" @{branch}" if branch else ""), 1000)


def left_out(omitted: Mapping[str, int], advice: str = "Raise --budget for more.") -> Lines:
    if omitted:
        counts = (
            f"{n} {(_ONE.get(name, name.removesuffix('s')) if n == 1 else name).replace('_', ' ')}"
            for name, n in omitted.items()
        )
        yield f"Omitted: {', '.join(counts)}. {advice}"


def heading(symbol: SymbolView | SymbolHit | Described | Body | Match) -> str:
    return f"{symbol.kind} {one_line(symbol.qualified)}  {place(symbol.path, symbol.line, symbol.branch)}"


def symbols(result: Symbols) -> Lines:
    yield from outline(result.symbols)
    yield from left_out(result.omitted)
    if not result.symbols and not result.omitted:
        yield "No definitions."


def outline(found: Sequence[SymbolView | Match]) -> Lines:
    file = None
    around: list[SymbolView | Match] = []
    for each in found:
        if file != (each.path, each.branch):
            file, around = (each.path, each.branch), []
            yield place(each.path, None, each.branch)
        while around and not (each.line <= around[-1].end and each.qualified.startswith(f"{around[-1].qualified}.")):
            around.pop()
        said = each.signature if each.name in each.signature else f"{each.kind} {each.name}"
        doc: str = "(stale) " * getattr(each, "is_stale", False) + getattr(each, "doc", "")
        yield f"{each.line:6}  {'  ' * len(around)}{one_line(said, 160)}" + (f"  | {one_line(doc)}" if doc else "")
        around.append(each)


def impact(result: Impact) -> Lines:
    yield from map(heading, result.symbols)
    callers = sorted(
        (*result.callers, *result.calling_files, *result.callers_through_bases), key=lambda each: each.depth
    )
    is_one = len({(each.path, each.qualified) for each in result.symbols}) == 1 and "symbols" not in result.omitted
    for title, found, verb in (("callers", callers, "calls"), ("callees", result.callees, "from")):
        if found:
            yield f"{title.capitalize()}:"
            yield from (f"  {link(each, verb, not is_one or each.depth > 1)}" for each in found)
        elif not result.omitted:
            yield f"No {title} in this project."
    for title, named in (("Named in comments", result.soft_callers), ("Its comments name", result.soft_callees)):
        yield from [f"{title} (soft, not calls):"] * bool(named)
        for each in named:
            name = "" if each.kind == "file" else f"{one_line(each.qualified)}  "
            via = f", {one_line(each.via)}" * (not is_one)
            yield f"  {name}{place(each.path, each.line, each.branch)}  (soft{via})"
    yield from left_out(result.omitted)


def link(each: LinkView, verb: str, with_via: bool) -> str:
    """A caller is shown where it calls, and a callee where it is defined."""
    name = "(top level)" if each.kind == "file" else one_line(each.qualified)
    where = place(each.path, each.call_lines[0] if verb == "calls" else each.line, each.branch)
    notes = [f"depth {each.depth}"] * (each.depth > 1) + [f"{verb} {one_line(each.via)}"] * with_via
    notes += [f"{len(each.call_lines)} calls"] * (len(each.call_lines) > 1) + ["guess"] * each.is_guess
    notes += [f"through {one_line(each.through)}"] if each.through else []
    return f"{name}  {where}" + (f"  ({', '.join(notes)})" if notes else "")


def indented(text: str, lead: str = "    ") -> Lines:
    """So that no line of source can pass for one of ours."""
    return (lead + line for line in text.split("\n") if text)


def search(result: Hits) -> Lines:
    for each in result.symbols:
        yield heading(each)
        yield f"    {one_line(each.doc if each.matched == 'doc' else each.signature, 200)}"
    yield from (f"{place(each.path, each.line, each.branch)}: {one_line(each.text)}" for each in result.files)
    yield from left_out(result.omitted, "Raise -n or --budget for more.")
    if not (result.symbols or result.files or result.omitted):
        yield "Nothing has all of that. `cohorte code context` finds what has some of the words."


def symbol(result: Descriptions) -> Lines:
    for at, each in enumerate(result.symbols):
        yield from [""] * bool(at)
        yield heading(each)
        files = f" in {counted(each.referencing_files, 'file')}" if each.references else ""
        guesses = f", {each.guesses} by guess" if each.guesses else ""
        yield f"  {counted(each.end - each.line + 1, 'line')}; {counted(each.references, 'reference')}{files}{guesses}"
        if each.soft_references:
            yield f"  named in {counted(each.soft_references, 'comment')} (soft)"
        yield from [f"  names (soft): {', '.join(map(one_line, each.soft_edges))}"] * bool(each.soft_edges)
        yield from ["  (stale doc: the code has changed since)"] * each.is_stale
        if each.doc.partition("\n")[0] not in each.snippet:  # a docstring is a part of the body
            yield from indented(each.doc, "    | ")
        yield from indented(each.snippet)
        if (more := each.end - each.line - each.snippet.count("\n")) > 0:
            yield f"    … (+{counted(more, 'more line')}: `cohorte code show`)"
    yield from left_out(result.omitted)


def show(result: Bodies) -> Lines:
    for at, each in enumerate(result.symbols):
        yield from [""] * bool(at)
        yield heading(each)
        width = len(str(each.end))
        yield from (f"{number:{width}}  {line}" for number, line in enumerate(each.body.split("\n"), each.line))
        if each.more_lines:
            yield f"… (+{counted(each.more_lines, 'more line')}, use --full)"
    yield from left_out({name: count for name, count in result.omitted.items() if name != "lines"})
