"""A run's report as Markdown, which reads as plain text too. A forge shows its text, and obeys none of it."""

import re
from collections.abc import Iterable, Iterator

from ....domain.abridging import abridgements
from ....domain.drawing.course import text_lines
from ....domain.markup import code, inert, inert_line
from ....domain.run_report import Chapter, Code, Entry, Line, Link, Report, Section
from ....domain.text import duration
from .markdown import page

_LONGEST = 20_000
_SIGNS = re.compile(r"[\\`*\[\]<|~]|\$(?!\d)|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_BLOCK = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=[#>+=-]))")


def markdown_within(report: Report, most_bytes: int) -> str:
    """Its longest form that fits."""
    text, shorter = markdown(report), abridgements(report)
    while len(text.encode()) > most_bytes and (form := next(shorter, None)):
        text = markdown(form)
    return text


def markdown(report: Report) -> str:
    course = report.course
    rows = ((code(each.id), each.state, _line(each.result), each.proven, each.cost) for each in report.chapters)
    return page(
        f"# {_text(report.outcome)}",
        f"Run {code(report.run)} of {code(report.project)}: **{report.state}**. {_text(report.about)}",
        [f"- **{each.name}:** {each.value} ({_text(each.note)})" for each in report.figures],
        _abridged(report),
        *_section(report.needs, "##"),
        "## Features",
        _table(("Feature", "State", "Result", "Criteria", "Cost"), rows),
        *(part for each in report.chapters if each.sections for part in _chapter(each)),
        "## Timeline",
        _fenced("\n".join(text_lines(course))),
        [f"- After {duration(each.time)}: {_text(each.text)}" for each in course.moments],
        _text(course.remark),
    )


def _abridged(report: Report) -> str:
    whole = code(f"cohorte fleet report {report.run} --format markdown --full")
    return report.left_out and f"> Shortened to fit in a comment. It leaves out {report.left_out}. For all: {whole}"


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> list[str]:
    """A bar ends a cell even within code."""
    cells = ([re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in row] for row in rows)
    return [f"| {' | '.join(row)} |" for row in (head, ("---",) * len(head), *cells)]


def _chapter(chapter: Chapter) -> Iterator[str | list[str]]:
    yield f"### {code(chapter.id)} {_text(chapter.title)}"
    yield f"**{chapter.state.capitalize()}.** {_line(chapter.result)}".rstrip()
    yield from map(_line, chapter.lead)
    for section in chapter.sections:
        yield from _section(section, "####")


def _section(section: Section, level: str) -> Iterator[str | list[str]]:
    yield f"{level} {section.title}"
    yield [line for entry in section.entries for line in _entry(entry)]
    yield _text(section.remark)


def _entry(entry: Entry) -> Iterator[str]:
    yield f"- **{_text(entry.state)}** {_line(entry.line)}"
    yield from (f"  - {_line(note)}" for note in entry.notes)
    if entry.output:
        yield from (f"  {line}".rstrip() for line in _fenced(entry.output))
    yield from (f"  - {_text(label)}: {code(command, _LONGEST)}" for label, command in entry.commands)


def _fenced(text: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return [f"{fence}text", *inert(text, 100 * _LONGEST).split("\n"), fence]


def _line(line: Line) -> str:
    return _OPENS_A_BLOCK.sub(r"\1\\", "".join(map(_span, line)).strip())


def _span(span: str | Code | Link) -> str:
    if isinstance(span, Link):
        return f"[{_text(span.text)}]({span.url})" if span.can_be_followed else _text(span.text)
    if isinstance(span, Code):
        return code(span.text, _LONGEST)
    return " " * span[:1].isspace() + _text(span) + " " * (span[-1:].isspace() and not span.isspace())


def _text(text: str) -> str:
    return _SIGNS.sub(r"\\\g<0>", inert_line(text, _LONGEST))
