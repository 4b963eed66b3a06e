"""What a project's own documents say of it."""

import posixpath
import re
from collections.abc import Iterator

from ..graph import Graph
from ..retrieval.shapes import first_paragraph

_READMES = ("README.md", "readme.md", "Readme.md", "README.markdown", "README.rst", "README.txt", "README")
_OWN_DOCS = ("__init__.py", "doc.go", "lib.rs", "mod.rs", "package-info.java")
_HEAD = 20_000  # characters
_FRONT_MATTER = re.compile(r"(?s)\A---\n(.*?)\n---\n")
_TITLE = re.compile(r"(?m)^#{1,4} +(.+)$|^([\w`].*)\n(?:={3,}|-{3,}|~{3,})[ \t]*$")
_UNSEEN = re.compile(r"(?ms)```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)|^\.\. [^\n]*(?:\n[ \t]+[^\n]*)*|^={3,}\n(?=[^\n]+\n===)")


def readme_in(graph: Graph, folder: str) -> str | None:
    return next((path for name in _READMES if (path := posixpath.join(folder, name)) in graph.files), None)


def title_of(graph: Graph, path: str) -> str:
    """A heading that comes after prose is a section's."""
    found = _TITLE.search(body := _body(graph, path))
    return _plain(found[1] or found[2]).strip("# ") if found and not _plain(body[: found.start()]) else ""


def summary_of(graph: Graph, path: str, longest: int) -> str:
    """Its first paragraph of prose: not a title, a badge, a list or a table."""
    blocks = re.split(r"\n\s*\n", _TITLE.sub("", _body(graph, path)))
    prose = (_plain(each) for each in blocks if re.match(r"\n*[*_`\[]{0,2}\w", each) and "\n--" not in each)
    return first_paragraph(next((each for each in prose if each.count(" ") > 1), ""), longest)


def purpose_of(graph: Graph, folder: str, longest: int) -> str:
    """Empty unless the folder has a doc of its own, or a README."""
    docs = (graph.outline(path).purpose for name in _OWN_DOCS if (path := f"{folder}/{name}") in graph.files)
    if doc := next(filter(None, docs), None):
        return first_paragraph(doc, longest)
    return summary_of(graph, readme, longest) if (readme := readme_in(graph, folder)) else ""


def skills_in(graph: Graph, folder: str) -> Iterator[tuple[str, str]]:
    """The path and the description of each."""
    for path in (each for each in graph.files if each.startswith(f"{folder}/") and each.endswith("/SKILL.md")):
        matter = _FRONT_MATTER.match(graph.source(path)[:_HEAD])
        said = matter and re.search(r"(?m)^description:[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)", matter[1])
        yield path, first_paragraph(said[1].strip().strip("\"'"), 200) if said else summary_of(graph, path, 200)


def _body(graph: Graph, path: str) -> str:
    return _UNSEEN.sub("\n", _FRONT_MATTER.sub("", graph.source(path)[:_HEAD]))


def _plain(markdown: str) -> str:
    """A link would lead elsewhere from the map's own folder."""
    text = re.sub(r"!\[[^\]\[]*\](?:\([^()]*\)|\[[^\]\[]*\])|<[^<>]*>", "", markdown)
    return " ".join(re.sub(r"\[([^\]\[]*)\](?:\([^()]*\)|\[[^\]\[]*\])", r"\1", text).split())
