"""A graph's stale docs. Git's history is their only baseline, so every clone finds the same."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import pairwise

from ...domain.code import Symbol
from ...ports.git.process import GitError
from ...storage.graph import caches
from ..graph import Graph

Stale = dict[int, tuple[str, str]]  # by a symbol's number: what changed, and since which commit
_History = list[tuple[str, str, list[tuple[str, str]]]]  # each commit, its parent and its edits; the newest first

COMMITS, VERSIONS = 1000, 40  # looked back over: in all, and of one file
_FILES_AT_ONCE = 40
_HURRIED_SECONDS, _SECONDS = 1.0, 300.0


def stale_docs(graph: Graph, paths: Iterable[str], is_hurried: bool = False) -> dict[str, Stale]:
    """In a hurry it finds none where git is slow or fails; otherwise that raises GitError."""
    documented = (path for path in dict.fromkeys(paths) if any(each.doc for each in graph.definitions(path)))
    keys = {path: (path, blake2b(graph.source(path).encode(), digest_size=8).digest()) for path in documented}
    if not (keys and graph.commit):
        return {}
    known: dict[tuple[str, bytes], Stale] = caches.kept(graph.connection, "stale docs", graph.commit) or {}
    if missing := [path for path, key in keys.items() if key not in known]:
        try:
            history = _history(graph, is_hurried)
            for start in range(0, len(missing) if history is not None else 0, _FILES_AT_ONCE):
                found = _examined(graph, missing[start : start + _FILES_AT_ONCE], history or [])
                known |= {keys[path]: stale for path, stale in found.items()}
        except GitError:
            if not is_hurried:
                raise
        caches.keep(graph.connection, "stale docs", graph.commit, known)
    return {path: stale for path, key in keys.items() if (stale := known.get(key))}


def stale_symbols(graph: Graph, symbols: Sequence[Symbol]) -> list[Symbol]:
    """For a query, which does not wait for a slow git."""
    found = stale_docs(graph, (each.path for each in symbols if each.definition.doc), is_hurried=True)
    return [each for each in symbols if each.number in found.get(each.path, ())]


def _examined(graph: Graph, paths: Sequence[str], history: _History) -> dict[str, Stale]:
    from ...ports.formats.decoding import as_text
    from ...ports.git import lineage, listing
    from ..indexing.selection import CODE_BYTES
    from .aging import Draft, left_behind

    places = _places(paths, history, graph.commit)
    wanted = [place for each in places.values() for place in each]
    read = dict(lineage.versions(listing.git_in(graph.root), wanted, CODE_BYTES))
    found: dict[str, Stale] = {}
    for path, own in places.items():
        now = Draft(path, graph.source(path), facts=graph.outline(path)._replace(comments=graph.comments(path)))
        found[path] = left_behind(now, [Draft(path, as_text(read.get(each, b"")) or "", each[0]) for each in own])
    return found


def _places(paths: Sequence[str], history: _History, head: str) -> dict[str, list[tuple[str, str]]]:
    """The commit and the path of each file's versions, the newest first, through its renames."""
    found: dict[str, list[tuple[str, str]]] = {path: [] for path in paths}
    followed = {path: path for path in paths}  # by the name that each had at the time
    for commit, _, edits in history:
        for path, name, before in [(followed.pop(name), name, before) for name, before in edits if name in followed]:
            found[path].append((commit, name))
            if before and len(found[path]) < VERSIONS:
                followed[before] = path
    for name, path in followed.items():
        found[path].append((history[-1][1] if history else head, name))
    return found


def _history(graph: Graph, is_hurried: bool) -> _History | None:
    """None, in a hurry, if it could not be had at this commit before. Git is asked only about commits that are new."""
    from ...ports.git import lineage, listing
    from ...ports.syntax.catalog import language_of

    kept = caches.kept(graph.connection, "edits", graph.commit)
    if kept is not None and (kept or is_hurried):
        return kept[0] if kept else None
    git, seconds = listing.git_in(graph.root), _HURRIED_SECONDS if is_hurried else _SECONDS
    try:
        line = lineage.first_parents(git, graph.commit, COMMITS, seconds)
        parents = dict(pairwise(line))
        earlier = next((each[0] for each in caches.every(graph.connection, "edits") if each), _History())
        known = {commit: edits for commit, parent, edits in earlier if parents.get(commit) == parent}
        new = lineage.edits(git, {commit: parent for commit, parent in parents.items() if commit not in known}, seconds)
    except GitError:
        caches.keep(graph.connection, "edits", graph.commit, [])
        raise
    known |= {commit: [each for each in edits if language_of(each[0])] for commit, edits in new.items()}
    history = [(commit, parent, known[commit]) for commit, parent in parents.items()]
    caches.keep(graph.connection, "edits", graph.commit, [history])
    return history
