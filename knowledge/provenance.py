"""The commits that changed a symbol, or a path."""

from collections.abc import Sequence
from typing import NamedTuple

from ..domain.code import Symbol, symbols_of
from ..ports.formats.decoding import as_text
from ..ports.git import lineage, listing
from .anchors.aging import Draft
from .graph import Graph
from .indexing.selection import CODE_BYTES

MOST_COMMITS = 500
_SECONDS = 120.0


class Commit(NamedTuple):
    id: str
    time: int
    date: str
    author: str
    message: str


def commits_of(graph: Graph, symbols: Sequence[Symbol]) -> tuple[list[Commit], bool]:
    """The newest first, through moves within a file and renames of it; and whether one has uncommitted edits."""
    if not graph.commit:
        return [], True
    paths = list(dict.fromkeys(each.path for each in symbols))
    places = {path: (graph.commit, _as_committed(graph, path)) for path in paths}
    stored = dict(lineage.versions(listing.git_in(graph.root), list(places.values()), CODE_BYTES))
    found: dict[Commit, None] = {}
    is_uncommitted = False
    for path in paths:
        data, now = stored.get(places[path], b""), graph.source(path)
        then, own = Draft(path, as_text(data) or ""), [each for each in symbols if each.path == path]
        names = {each.qualified for each in own}
        was = own if then.text == now else [e for e in symbols_of(path, then.facts.definitions) if e.qualified in names]
        is_uncommitted |= not _texts(now, own) <= _texts(then.text, was)
        if was and then.text.count("\n") != data.count(b"\n"):  # git counts its lines otherwise
            found |= dict.fromkeys(commits_of_files(graph, path))
        elif was:
            spans = (f"-L{each.definition.line},{each.definition.end}:{places[path][1]}" for each in was)
            found |= dict.fromkeys(_log(graph, *spans, graph.commit))
    return sorted(found, key=lambda each: -each.time) if len(paths) > 1 else list(found), is_uncommitted


def commits_of_files(graph: Graph, place: str) -> list[Commit]:
    if not graph.commit:
        return []
    following = ["--follow"] * (place in graph.files)
    return _log(graph, *following, "--no-merges", graph.commit, "--", _as_committed(graph, place))


def has_part_of_history(graph: Graph) -> bool:
    return listing.git_in(graph.root)("rev-parse", "--is-shallow-repository").text == "true"


def _as_committed(graph: Graph, path: str) -> str:
    """The name that it had before a `git mv` that is not committed yet."""
    git = listing.git_in(graph.root)
    is_there = git("ls-tree", "--name-only", graph.commit, "--", path).out
    return path if is_there else lineage.staged_renames(git, graph.commit).get(path, path)


def _texts(source: str, symbols: Sequence[Symbol]) -> set[str]:
    lines = source.split("\n")
    return {"\n".join(lines[each.definition.line - 1 : each.definition.end]) for each in symbols}


def _log(graph: Graph, *selection: str) -> list[Commit]:
    shown = ("--no-patch", "--no-color", "--no-notes", "--no-ext-diff", "-M", "--format=%x00%H%n%ct%n%as%n%an%n%B")
    git = listing.git_in(graph.root)
    out = git("-c", "log.follow=false", "log", f"--max-count={MOST_COMMITS}", *shown, *selection, timeout=_SECONDS).out
    rows = (entry.split("\n", 4) for entry in out.decode(errors="replace").split("\0")[1:])
    return [Commit(commit, int(time or 0), date, author, message) for commit, time, date, author, message in rows]
