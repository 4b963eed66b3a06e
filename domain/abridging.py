"""Ever shorter forms of a run's report. What went wrong is the last to go, and each form says what it leaves out."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from .run_report import Chapter, Course, Entry, Line, Report, Section, tone_of
from .text import counted

T = TypeVar("T")

_MOST_ENTRIES = (100, 50, 30, 20, 12, 8, 5, 3, 1, 0)
_ROWS_FOR_AN_ENTRY = 10  # a row of the table of features is short
_TEXT_CHARACTERS, _OUTPUT_CHARACTERS = 500, 1000
_TROUBLE = {"bad": 0, "warn": 1, "live": 2, "quiet": 3, "good": 4}


def abridgements(report: Report) -> Iterator[Report]:
    """The last has only the outcome and its figures."""
    without = "the tasks of landed features, and attempts where none failed"
    yield _with_sections(report, lambda each: not each.is_folded)._replace(left_out=without)
    report = _with_sections(report, lambda each: each.is_evidence)
    yield report._replace(left_out="tasks and attempts")
    for most in _MOST_ENTRIES:
        yield _cut(report, most)


def _with_sections(report: Report, is_kept: Callable[[Section], bool]) -> Report:
    chapters = (each._replace(sections=tuple(filter(is_kept, each.sections))) for each in report.chapters)
    return report._replace(chapters=tuple(chapters))


def _cut(report: Report, most: int) -> Report:
    listed = _first(report.chapters, most * _ROWS_FOR_AN_ENTRY, _trouble_of)
    told = {each.id for each in _first(listed, most, _trouble_of)}
    chapters = (
        each._replace(
            title=_clipped(each.title),
            lead=tuple(map(_line, each.lead)),
            sections=tuple(_section(section, most) for section in each.sections if each.id in told),
        )
        for each in listed
    )
    untold = len(report.chapters) - len(told)
    left_out = "tasks, attempts, the ends of long lists and texts"
    return report._replace(
        about=_clipped(report.about),
        needs=_section(report.needs, most),
        chapters=tuple(chapters),
        course=_course(report.course, told, most),
        left_out=f"{left_out}, and the evidence and timeline of {counted(untold, 'feature')}" if untold else left_out,
    )


def _trouble_of(chapter: Chapter) -> int:
    return _TROUBLE[tone_of(chapter.state)]


def _first(items: Sequence[T], most: int, rank: Callable[[T], int]) -> tuple[T, ...]:
    """Those of the lowest rank, in the order that they had."""
    kept = sorted(range(len(items)), key=lambda index: rank(items[index]))[:most]
    return tuple(items[index] for index in sorted(kept))


def _section(section: Section, most: int) -> Section:
    kept = _first(section.entries, most, lambda each: _TROUBLE[tone_of(each.state)])
    more = f"Left out: {len(section.entries) - len(kept):,} more. " * (len(kept) < len(section.entries))
    return section._replace(entries=tuple(_entry(each, most) for each in kept), remark=more + section.remark)


def _entry(entry: Entry, most: int) -> Entry:
    notes = (*map(_line, entry.notes[:most]), *[("…",)] * (len(entry.notes) > most))
    return entry._replace(line=_line(entry.line), notes=notes, output=entry.output[-_OUTPUT_CHARACTERS:])


def _course(course: Course, told: set[str], most: int) -> Course:
    shown = [each for each in course.moments if each.lane in told or not each.lane]
    moments = _first(shown, 2 * most, lambda each: each.kind != "crash")
    return course._replace(lanes=tuple(each for each in course.lanes if each[0] in told), moments=moments)


def _line(line: Line) -> Line:
    return tuple(_clipped(each) if isinstance(each, str) else each._replace(text=_clipped(each.text)) for each in line)


def _clipped(text: str) -> str:
    return text if len(text) <= _TEXT_CHARACTERS else f"{text[:_TEXT_CHARACTERS]}…"
