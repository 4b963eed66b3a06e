"""What git's recent history says of files: which change often, and which change for which words."""

from collections.abc import Sequence

from ...storage.graph import caches
from ..graph import Graph

Commit = tuple[str, str, tuple[str, ...]]  # its id, its subject in small letters, and its paths

COMMITS = 500
_MOST_PATHS = 30  # a commit with more says little of each
_SECONDS = 1.0
_HALF_LIFE = 100  # in commits


def recent(graph: Graph) -> list[Commit]:
    """The newest first. Git is asked only for the commits that no earlier head had."""
    return caches.through(graph.connection, "history", graph.commit, lambda: _read(graph)) if graph.commit else []


def heat(commits: Sequence[Commit]) -> dict[str, float]:
    """How often each path changed. A change counts for less the older it is, and the more came with it."""
    found: dict[str, float] = {}
    for age, (_, _, paths) in enumerate(commits):
        share = 0.5 ** (age / _HALF_LIFE) / (len(paths) or 1) ** 0.5
        for path in paths:
            found[path] = found.get(path, 0.0) + share
    return found


def _read(graph: Graph) -> list[Commit]:
    """What git cannot give in time, or at all, is left for the next head: ranking does without."""
    from ...ports.git.process import Git

    git = Git(["-C", graph.root]).with_variables({"GIT_NO_LAZY_FETCH": "1"})
    listing = ("rev-list", "--no-merges", f"--max-count={COMMITS}", graph.commit, "--")
    wanted = git(*listing, allow=None, timeout=_SECONDS).text.split()
    known: dict[str, Commit] = {}
    missing = set(wanted)
    for earlier in caches.every(graph.connection, "history"):
        known |= {each[0]: each for each in earlier}
        if len(missing := missing - known.keys()) < 20:
            break
    if missing:
        asked = "".join(f"{each}\n" for each in wanted if each in missing).encode()
        shown = ("--stdin", "--always", "-r", "-z", "--name-only", "--no-renames", "--format=%x00%x00%H %s")
        out = git("diff-tree", *shown, stdin=asked, allow=None, timeout=_SECONDS, limit=32 << 20).text
        for entry in out.split("\0\0"):
            head, _, rest = entry.lstrip("\0").partition("\0")
            commit, _, subject = head.partition(" ")
            paths = tuple(filter(None, rest.removeprefix("\n").split("\0")))
            known[commit] = (commit, subject[:200].lower(), paths if len(paths) <= _MOST_PATHS else ())
    return [known[each] for each in wanted if each in known]
