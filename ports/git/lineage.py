"""The earlier versions of files."""

import os
from collections.abc import Iterator, Mapping, Sequence

from . import listing
from .process import Git

# What a commit did to a file: its path, and the path that it had before, or "" if it is new.
Edit = tuple[str, str]


def first_parents(git: Git, head: str, most: int, seconds: float) -> list[str]:
    """The head, and up to so many before it."""
    return git("rev-list", "--first-parent", f"--max-count={most + 1}", head, "--", timeout=seconds).text.split()


def edits(git: Git, parents: Mapping[str, str], seconds: float) -> dict[str, list[Edit]]:
    """Of each commit, against that parent. Nothing in the user's settings changes what counts as a rename."""
    found: dict[str, list[Edit]] = {commit: [] for commit in parents}
    asked = "".join(f"{commit} {parent}\n" for commit, parent in parents.items()).encode()
    shown = ("--stdin", "-r", "-z", "--name-status", "-M50%", "-l200", "--diff-filter=AMR")
    fields = iter(git("diff-tree", *shown, stdin=asked, timeout=seconds).fields if parents else ())
    own: list[Edit] = []
    for field in fields:
        if field in found:
            own = found[field]
        else:
            before = next(fields)
            own.append((next(fields) if field[0] == "R" else before, "" if field == "A" else before))
    return found


def versions(git: Git, wanted: Sequence[tuple[str, str]], largest: int) -> Iterator[tuple[tuple[str, str], bytes]]:
    """Given commits and paths, in any order. Those that are absent, or have more bytes, are left out."""
    wanted = [each for each in wanted if "\n" not in each[1]]
    asked = os.fsencode("".join(f"{commit}:{path}\n" for commit, path in wanted))
    rows = git("cat-file", "--batch-check", "--buffer", stdin=asked).text.split("\n") if wanted else []
    sizes, places = dict[str, int](), dict[str, list[tuple[str, str]]]()
    for place, row in zip(wanted, rows, strict=True):
        blob, _, size = row.partition(" blob ")
        if size.isdecimal() and int(size) <= largest:
            sizes[blob] = int(size)
            places.setdefault(blob, []).append(place)
    return ((place, data) for blob, data in listing.contents(git, sizes) for place in places[blob])


def staged_renames(git: Git, head: str) -> dict[str, str]:
    """The path that each had in that commit, by its new one."""
    fields = git("diff-index", "--cached", "-z", "--name-status", "-M50%", "--diff-filter=R", head, "--").fields
    return dict(zip(fields[2::3], fields[1::3], strict=True))
