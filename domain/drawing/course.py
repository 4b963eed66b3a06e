"""A run's timeline, a lane for each feature: as SVG that takes its colours from the page, and as text."""

import heapq
from collections.abc import Iterator, Sequence
from html import escape

from ..run_report import Bar, Course
from ..text import duration, one_line

KINDS = {"agent": "Agent", "check": "Checks", "queue": "In the merge queue", "failed": "Failed attempt"}
MOMENTS = {"landing": "Landed", "crash": "Crash", "adoption": "Adopted"}
SHAPES = {"landing": "M0-5l5 5-5 5-5-5z", "crash": "M-4-4l8 8m0-8l-8 8", "adoption": "M0-5l5 9h-10z"}

_ROW, _LABEL, _GAP, _AXIS = 12, 22, 8, 40
_STEPS = (0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400)
_COLUMNS = 56
# Where several share a column of text, the later one here is shown.
_GLYPHS = {"queue": ".", "agent": "=", "check": "#", "failed": "x", "landing": "*", "adoption": "A", "crash": "!"}


def svg_lines(course: Course) -> Iterator[str]:
    """Across, it is measured in percent, so that its text keeps its size at any width."""

    def across(seconds: float) -> str:
        return f"{100 * _share(course, seconds):.2f}%"

    lanes = [(name, _packed(bars)) for name, bars in course.lanes]
    height = _AXIS + sum(_LABEL + _ROW * len(rows) + _GAP for _, rows in lanes)
    yield f'<svg class="course" width="100%" height="{height}" role="img" aria-label="Timeline of the run">'
    step = next((each for each in _STEPS if course.seconds / each <= 6), course.seconds / 5)
    for time in (step * index for index in range(7) if step * index < 0.92 * course.seconds):
        yield f'<line class="rule" x1="{across(time)}" x2="{across(time)}" y1="0" y2="{height}"/>'
        yield f'<text class="tick" x="{across(time)}" dx="4" y="11">{duration(time)}</text>'
    top, heads = _AXIS, dict[str, int]()
    for name, rows in lanes:
        yield f'<line class="rule" x2="100%" y1="{top}" y2="{top}"/>'
        yield f'<text class="lane" x="4" y="{top + 15}">{escape(one_line(name, 40))}</text>'
        top = heads[name] = top + _LABEL
        for bars in rows:
            for bar in bars:
                width = max(0.3, 100 * (_share(course, bar.end) - _share(course, bar.start)))
                yield (
                    f'<rect class="{bar.kind}" x="{across(bar.start)}" y="{top}" width="{width:.2f}%" height="10"'
                    f' rx="2"><title>{escape(one_line(bar.label))}, {duration(bar.end - bar.start)}</title></rect>'
                )
            top += _ROW
        top += _GAP
    for moment in course.moments:
        x, y = across(moment.time), heads[moment.lane] + 5 if moment.lane in heads else _AXIS - 12
        if moment.lane not in heads:
            yield f'<line class="cut" x1="{x}" x2="{x}" y1="{y + 8}" y2="{height}"/>'
        title = f"<title>{escape(one_line(moment.text))}</title>"
        yield f'<svg x="{x}" y="{y}"><path class="{moment.kind}" d="{SHAPES[moment.kind]}">{title}</path></svg>'
    yield "</svg>"


def text_lines(course: Course) -> Iterator[str]:
    def column(seconds: float) -> int:
        return min(_COLUMNS - 1, int(_COLUMNS * _share(course, seconds)))

    names = {name for name, _ in course.lanes}
    apart = [("(run)", ())] if any(each.lane not in names for each in course.moments) else []
    lanes: list[tuple[str, Sequence[Bar]]] = [*course.lanes, *apart]
    width, rank = min(20, max((len(name) for name, _ in lanes), default=0)), list(_GLYPHS)
    yield f"{'':{width}}  0s{duration(course.seconds):>{_COLUMNS - 2}}"
    for name, bars in lanes:
        cells = [" "] * _COLUMNS
        marks = [each for each in course.moments if (each.lane if each.lane in names else "(run)") == name]
        drawn = [*((each.kind, each.start, each.end) for each in bars), *((m.kind, m.time, m.time) for m in marks)]
        for kind, start, end in sorted(drawn, key=lambda each: rank.index(each[0])):
            for index in range(column(start), max(column(start) + 1, column(end))):
                cells[index] = _GLYPHS[kind]
        yield f"{one_line(name, width):{width}} |{''.join(cells)}|"
    for legend in ({"": ""}, KINDS, MOMENTS):
        yield "   ".join(f"{_GLYPHS[kind]} {word.lower()}" for kind, word in legend.items() if kind)


def _share(course: Course, seconds: float) -> float:
    return min(1, max(0, seconds / course.seconds)) if course.seconds > 0 else 0


def _packed(bars: Sequence[Bar]) -> list[list[Bar]]:
    """In as few rows as keep them apart."""
    rows: list[list[Bar]] = []
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for bar in sorted(bars):
        while busy and busy[0][0] <= bar.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        if (index := heapq.heappop(free) if free else len(rows)) == len(rows):
            rows.append([])
        rows[index].append(bar)
        heapq.heappush(busy, (bar.end, index))
    return rows or [[]]
