"""Text for the screen. All of it passes `plain` and reaches Textual as segments, so no markup is ever parsed.

Styles name only the terminal's own colours, which suit its background, be that light or dark.
"""

import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ...domain.run_report import SIGNS, Tone, tone_of
from ...domain.text import duration, printable

Span = tuple[str, str]  # text and style

DIM, BOLD = "dim", "bold"
_COLOURS: dict[Tone, str] = {"good": "green", "bad": "red", "warn": "yellow", "live": "cyan", "quiet": DIM}
_MARKS_AND_BREAKS = re.compile("[\u061c\u200e\u200f\u2028\u2029]")


class Row(NamedTuple):
    """One line, cut to fit."""

    left: tuple[Span, ...] = ()
    right: tuple[Span, ...] = ()
    since: float | None = None  # it ends in the time that has passed since


class Paragraph(NamedTuple):
    """Wrapped to fit, to the right of its lead."""

    text: str = ""
    style: str = ""
    lead: Span = ("", "")


def plain(text: str) -> str:
    line = printable(text.expandtabs(4).replace("\n", " "))
    return line if line.isascii() else _MARKS_AND_BREAKS.sub(lambda found: ascii(found[0])[1:-1], line)


def colour(state: str) -> str:
    return _COLOURS[tone_of(state)]


def sign(state: str) -> Span:
    return f"{SIGNS[tone_of(state)]} ", colour(state)


def elapsed(seconds: float) -> str:
    return duration(max(0, int(seconds)))


def wrapped(paragraph: Paragraph, width: int) -> Iterator[Row]:
    lead = plain(paragraph.lead[0]), paragraph.lead[1]
    indent = cell_len(lead[0])
    for line in paragraph.text.split("\n"):
        for piece in _pieces(plain(line.removesuffix("\r")), max(8, width - indent)):
            yield Row((lead, (piece, paragraph.style)))
            lead = " " * indent, ""


def _pieces(line: str, width: int) -> Iterator[str]:
    """Broken after a space where there is one."""
    start = 0
    while len(piece := line[start : start + width + 1]) > width or cell_len(piece) > width:
        piece = piece[:width] if piece.isascii() else chop_cells(piece, width)[0][:width] or piece[0]
        if (space := piece.rfind(" ")) > len(piece) // 2:
            piece = piece[: space + 1]
        yield piece
        start += len(piece)
    yield piece


def drawn(row: Row, width: int, base: Style, instead: str = "") -> Strip:
    """With a margin of one cell. `instead` is a style that replaces those of its spans."""

    def strip(*spans: Span) -> Strip:
        styled = ((plain(text[: 2 * width]), instead or style) for text, style in spans)
        return Strip([Segment(text, base + Style.parse(style or "none")) for text, style in styled])

    clock = [] if row.since is None else [(f"{elapsed(time.time() - row.since):>7}", "")]
    left, right = strip((" ", ""), *row.left), strip(*row.right, *clock, (" ", ""))
    room = max(0, width - right.cell_length)
    if left.cell_length > room:
        left = Strip.join([left.crop(0, max(0, room - 2)), strip(("… ", DIM))])
    return Strip.join([left, strip((" " * (room - left.cell_length), "")), right]).crop(0, width)
