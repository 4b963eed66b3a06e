"""A map as Markdown, and how one is known again."""

import re
from collections.abc import Iterator, Mapping, Sequence
from unicodedata import normalize

from ...domain.text import one_line
from ...ports.formats.rendering.stamps import stamped
from .charting import Chart, Item

_TITLES = {
    "commands": "Build and test",
    "folders": "Layout",
    "entry_points": "Entry points",
    "routes": "Routes",
    "modules": "Modules",
    "dependencies": "Dependencies",
    "tests": "Tests",
    "skills": "Skills",
    "documents": "Documents",
}
_BY_NAME = ("folders", "modules")  # so that a change of rank moves no line
_NOTE = "<!-- Written by `cohorte code map --budget {}`. Do not edit it: run that again. -->"
_OURS = re.compile(r"(?m)^<!-- Written by `cohorte code map --budget ([1-9]\d{0,8})`")


def budget_in(text: str) -> int | None:
    """None if the text is no map of ours."""
    return int(found[1]) if (found := _OURS.search(text, 0, 400)) else None


def markdown(chart: Chart, items: Sequence[Item], omitted: Mapping[str, int], budget: int) -> str:
    return stamped("".join(f"{line}\n" for line in _lines(chart, items, omitted, budget)))


def _lines(chart: Chart, items: Sequence[Item], omitted: Mapping[str, int], budget: int) -> Iterator[str]:
    yield from (_NOTE.format(budget), "", f"# Map of {_prose(chart.title, 100) or 'the code'}")
    yield from ("", _prose(chart.summary, 600)) if chart.summary else ()
    languages = f"Languages: {', '.join(chart.languages)}. " * bool(chart.languages)
    yield from ("", f"{languages}For more, run `cohorte code survey FOLDER` or `cohorte code context WORDS`.")
    for section, title in _TITLES.items():
        own = [each for each in items if each.section == section]
        own.sort(key=lambda each: each.name.split("/") if section in _BY_NAME else [])
        if own or section in omitted:
            yield from ("", f"## {title}", "")
        for each in own:
            names = ", ".join(map(_code, each.names))
            names = f"(most used: {names})" if names and section == "modules" else names
            parts = (_code(each.name), _prose(each.about, 300), names)
            yield f"- {' '.join(filter(None, parts))}"
        yield from [f"- … {omitted.get(section)} left out"] * (section in omitted)


def _prose(text: str, longest: int) -> str:
    """So that none opens a comment or a tag that would hide the rest."""
    return re.sub(
        r"(`[^`]*`)|<(?=[!/?a-zA-Z])", lambda found: found[1] or "&lt;", one_line(normalize("NFC", text), longest)
    )


def _code(text: str) -> str:
    return f"`{one_line(text).replace('`', chr(39))}`"
