"""What `code survey`, `code anchors` and `code map` print."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ...domain.text import counted, one_line
from .code_views import Lines, left_out, place

if TYPE_CHECKING:
    from ...workflows.code.anchors import Anchors
    from ...workflows.code.codemap import Mapped
    from ...workflows.code.survey import Survey

_MORE = "Name a narrower path, or raise -n or --budget."
_STATES = {
    "current": "is up to date.",
    "missing": "is missing. Run this without --check.",
    "stale": "is out of date. Run this without --check.",
    "edited": "was changed since it was written. Run this with --force in place of --check.",
    "foreign": "was not written by `code map`. Move it, or give another path with --output or `code.map`.",
}


def survey(result: Survey) -> Lines:
    for file in result.files:
        yield f"{place(file.path, None, file.branch)}  {one_line(file.purpose, 400) or '(no doc)'}"
        for each in file.symbols:
            holder = each.qualified.rpartition(".")[0]
            yield f"  {each.line:4}  {one_line(each.signature)}" + f"  (in {one_line(holder)})" * bool(holder)
            yield f"{'':10}{'(stale) ' * each.is_stale}{one_line(each.doc, 400)}"
        yield from [f"  no doc: {', '.join(map(one_line, file.uncovered))}"] * bool(file.uncovered)
    if not result.files and not result.omitted:
        yield "No code matches." if result.about == "words" else "There is no code there."
    yield from left_out(result.omitted, _MORE)


def anchors(result: Anchors) -> Lines:
    yield f"{result.documented:,} of {result.symbols:,} functions and types in source have a doc."
    if result.stale:
        yield "Stale docs; `git diff COMMIT -- PATH` shows what changed, and an edit to the doc clears the mark:"
    elif result.stale is not None and "stale_docs" not in result.omitted:
        yield "No doc is stale."
    for doc in result.stale or ():
        where = place(doc.path, doc.line, doc.branch)
        yield f"  {one_line(doc.qualified)}  {where}  (its {doc.how} changed after {doc.since[:10]})"
        yield f"    | {one_line(doc.doc)}"
    if result.uncovered:
        yield "With no doc; first those that coordinate the most:"
    elif result.uncovered is not None and "uncovered_symbols" not in result.omitted:
        yield "Everything that calls other code of the project has a doc."
    for each in result.uncovered or ():
        users = f", called from {counted(each.referencing_files, 'other file')}" * bool(each.referencing_files)
        about = f"{counted(each.lines, 'line')}, calls {counted(each.callees, 'symbol')}{users}"
        yield f"  {one_line(each.qualified)}  {place(each.path, each.line, each.branch)}  ({about})"
    yield from left_out(result.omitted, _MORE)


def codemap(result: Mapped) -> Lines:
    if result.path is None:
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8")  # its bytes are the same in every locale
        yield from result.text.rstrip("\n").split("\n")
        return
    yield from (f"warning: {each}" for each in result.warnings)
    if result.is_written:
        yield f"Wrote {place(result.path)}: about {result.tokens_used:,} tokens."
        yield from left_out(result.omitted)
    else:
        yield f"{place(result.path)} {_STATES[result.state or '']}"
