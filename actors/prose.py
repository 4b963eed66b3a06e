"""The pieces that prompts and briefings are written with."""

import re
from collections.abc import Iterable
from string import Template

MOST_LISTED = 200


def fill(template: str, **values: str) -> str:
    """Values are never read as templates. An empty one takes its paragraph with it."""
    paragraphs = re.split(r"(?<=\n\n)", template)
    kept = (each for each in paragraphs if not (each.startswith("$") and values.get(each.strip()[1:]) == ""))
    return Template("".join(kept)).safe_substitute(values).rstrip() + "\n"


def paragraphs(*parts: object) -> str:
    return "\n\n".join(str(part) for part in parts if part)


def section(title: str, body: object, lead: str = "") -> str:
    return paragraphs(f"## {title}", lead, body) if body else ""


def bullets(items: Iterable[str]) -> str:
    lines = ["- " + item.replace("\n", "\n  ") for item in items]
    more = [f"- and {len(lines) - MOST_LISTED} more"] if len(lines) > MOST_LISTED else []
    return "\n".join([*lines[:MOST_LISTED], *more])


def quoted(text: str, language: str = "") -> str:
    """In a fence that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
