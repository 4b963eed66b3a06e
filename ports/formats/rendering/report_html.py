"""A run's report as one page that runs nothing and loads nothing."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files

from ....domain.drawing.course import KINDS, MOMENTS, SHAPES, svg_lines
from ....domain.run_report import SIGNS, Chapter, Code, Course, Entry, Line, Link, Report, Section, tone_of
from ....domain.text import duration, printable


def html(report: Report) -> str:
    style = "\n" + files(__name__.rpartition(".")[0]).joinpath("report.css").read_text(encoding="utf-8")
    digest = b64encode(sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    lines = (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta name="referrer" content="no-referrer">',
        f"<title>{_text(f'{report.outcome} · {report.project} · {report.run}')}</title>",
        f"<style>{style}</style>\n</head>\n<body>\n<main>",
        *_body(report),
        "</main>\n</body>\n</html>\n",
    )
    return "\n".join(lines)


def _body(report: Report) -> Iterator[str]:
    yield f'<header><p class="crumbs"><b>cohorte</b> / {_text(report.project)} / <code>{_text(report.run)}</code></p>'
    yield f"<h1>{_text(report.outcome)}</h1>"
    yield f'<p class="about">{_state(report.state)} <span>{_text(report.about)}</span></p></header>'
    yield '<dl class="figures">'
    for name, value, note in report.figures:
        yield f"<div><dt>{name}</dt><dd><b>{_text(value)}</b> <span>{_text(note)}</span></dd></div>"
    yield f"</dl>\n<section><h2>{report.needs.title}</h2>"
    yield f'<div class="card needs{" open" * bool(report.needs.entries)}">{_entries(report.needs)}</div></section>'
    yield '<section><h2>Features</h2><div class="card"><table><thead><tr><th>State</th><th>Feature</th>'
    yield "<th>Result</th><th>Criteria</th><th>Cost</th></tr></thead><tbody>"
    for number, each in enumerate(report.chapters):
        yield f'<tr><td>{_state(each.state)}</td><td><a href="#f{number}">{_text(each.title)}</a></td>'
        yield f"<td>{_line(each.result)}</td><td>{each.proven}</td><td>{each.cost}</td></tr>"
    yield "</tbody></table></div></section>"
    yield from _course(report.course)
    yield "<section><h2>Evidence</h2>"
    for number, each in enumerate(report.chapters):
        yield from _chapter(number, each)
    yield "</section>"


def _course(course: Course) -> Iterator[str]:
    keys = [(f'<rect class="{kind}" y="1" width="12" height="10" rx="2"/>', word) for kind, word in KINDS.items()]
    keys += [(_mark(kind), word) for kind, word in MOMENTS.items()]
    yield '<section><h2>Timeline</h2><div class="card timeline">'
    yield from svg_lines(course)
    yield f'<p class="legend">{"".join(f"<span>{_icon(shape)}{word}</span>" for shape, word in keys)}</p>'
    yield '<ol class="moments">'
    for each in course.moments:
        yield f"<li><span>{duration(each.time)}</span>{_icon(_mark(each.kind))}<span>{_text(each.text)}</span></li>"
    yield f"</ol>{_remark(course.remark)}</div></section>"


def _mark(kind: str) -> str:
    return f'<path class="{kind}" transform="translate(6 6)" d="{SHAPES[kind]}"/>'


def _icon(shape: str) -> str:
    return f'<svg width="12" height="12" aria-hidden="true">{shape}</svg>'


def _chapter(number: int, chapter: Chapter) -> Iterator[str]:
    yield f'<article class="card" id="f{number}"><header>'
    yield f"<h3>{_text(chapter.title)} <code>{_text(chapter.id)}</code></h3>"
    yield f'<p class="about">{_state(chapter.state)} <span>{_line(chapter.result)}</span></p>'
    yield from (f"<p>{_line(line)}</p>" for line in chapter.lead)
    yield "</header>"
    for section in chapter.sections:
        count = f" <span>{len(section.entries):,}</span>" if section.entries else ""
        head = f"<summary><h4>{section.title}{count}</h4></summary>"
        yield f"<details{'' if section.is_folded else ' open'}>{head}{_entries(section)}</details>"
    yield "</article>"


def _entries(section: Section) -> str:
    items = "\n".join(map(_entry, section.entries))
    return (items and f'<ul class="entries">{items}</ul>') + _remark(section.remark)


def _entry(entry: Entry) -> str:
    notes = "".join(f'<p class="note">{_line(note)}</p>' for note in entry.notes)
    output = entry.output and f"<pre>{_text(entry.output)}</pre>"
    commands = "".join(f"<dt>{_text(label)}</dt><dd><code>{_text(text)}</code></dd>" for label, text in entry.commands)
    commands = commands and f'<dl class="commands">{commands}</dl>'
    return f"<li>{_state(entry.state)}<div><p>{_line(entry.line)}</p>{notes}{output}{commands}</div></li>"


def _remark(text: str) -> str:
    return text and f'<p class="remark">{_text(text)}</p>'


def _state(word: str) -> str:
    tone = tone_of(word)
    return f'<span class="state {tone}"><i aria-hidden="true">{SIGNS[tone]}</i>{_text(word)}</span>'


def _line(line: Line) -> str:
    return "".join(map(_span, line))


def _span(span: str | Code | Link) -> str:
    if isinstance(span, Link):
        return f'<a href="{escape(span.url)}">{_text(span.text)}</a>' if span.can_be_followed else _text(span.text)
    return f"<code>{_text(span.text)}</code>" if isinstance(span, Code) else _text(span)


def _text(text: str) -> str:
    return escape(printable(text))
