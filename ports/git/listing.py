"""What a worktree or a commit holds. Nothing here writes, takes a lock, or runs a filter."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .process import Git

_BATCH_BYTES = 8 << 20
_CACHED = (
    r"(\d+) (\w+) (\d)\t([^\0]*)\0  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n  dev: \d+\tino: (\d+)\n.*\n  size: (\d+)"
)


class Head(NamedTuple):
    branch: str  # "" if it is detached
    commit: str  # "" before the first

    @property
    def label(self) -> str:
        return self.branch or self.commit[:12]


def git_in(root: str) -> Git:
    return Git(["-C", root]).with_variables({"GIT_NO_LAZY_FETCH": "1"})


def folders_of(root: str) -> tuple[str, str]:
    """Git's folder for this worktree, and the one that all share."""
    own = os.path.join(root, ".git")
    own = os.path.join(root, _text(own).removeprefix("gitdir: ") or ".git")
    return own, os.path.join(own, _text(os.path.join(own, "commondir")))


def head(root: str) -> Head:
    """From git's own files where it can be, which is quicker than starting git."""
    own, common = folders_of(root)
    said = _text(os.path.join(own, "HEAD"))
    if not said.startswith("ref: "):
        return Head("", said)
    ref = said.removeprefix("ref: ")
    commit = _text(os.path.join(common, ref))
    if not commit:
        before, found, _ = f"{_text(os.path.join(common, 'packed-refs'))}\n".partition(f" {ref}\n")
        commit = before.rpartition("\n")[2] if found else ""
    if not commit.isalnum():  # there is none yet, or the refs are in a table
        git = git_in(root)
        ref = git("symbolic-ref", "-q", "HEAD", allow=None).text
        commit = git("rev-parse", "-q", "--verify", "HEAD", allow=None).text
    return Head(ref.removeprefix("refs/heads/"), commit)


def worktrees(git: Git) -> dict[str, Head]:
    """Those that are there, by folder."""
    found: dict[str, Head] = {}
    for block in os.fsdecode(git("worktree", "list", "--porcelain", "-z").out).split("\0\0")[:-1]:
        said = {key: value for key, _, value in (line.partition(" ") for line in block.split("\0"))}
        if os.path.exists(os.path.join(said["worktree"], ".git")):
            branch, commit = said.get("branch", "").removeprefix("refs/heads/"), said.get("HEAD", "")
            found[os.path.realpath(said["worktree"])] = Head(branch, commit if commit.strip("0") else "")
    return found


def branches(git: Git) -> dict[str, str]:
    lines = git("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads/").text.split("\n")
    return {name: commit for commit, _, name in (line.partition(" ") for line in lines if line)}


def paths(git: Git, unwalked: Iterable[str] = ()) -> bytes:
    """Those that are tracked or not ignored, each ended by a NUL. A nested repository ends with a slash."""
    excludes = (f"--exclude={pattern}" for pattern in unwalked)
    return git("ls-files", "-z", "--cached", "--others", "--exclude-standard", *excludes).out


def unchanged_blobs(git: Git, root: str, stats: Mapping[str, os.stat_result]) -> dict[str, str]:
    """The blobs of the files that are as git last saw them, to the nanosecond. Git itself compares whole seconds."""
    try:
        written = os.stat(os.path.join(folders_of(root)[0], "index")).st_mtime_ns
    except OSError:
        return {}
    found: dict[str, str] = {}
    listed = os.fsdecode(git("ls-files", "-z", "--stage", "--debug").out)
    for _, blob, stage, path, *numbers in re.findall(_CACHED, listed):
        # A file from the index's own clock tick may have been written again within that tick.
        if stage == "0" and (now := stats.get(path)) and now.st_ctime_ns < written:
            seen = (*divmod(now.st_ctime_ns, 10**9), *divmod(now.st_mtime_ns, 10**9), now.st_ino % 2**32, now.st_size)
            if seen == tuple(map(int, numbers)):
                found[path] = blob
    return found


def hash_name(root: str) -> str:
    config = _text(os.path.join(folders_of(root)[1], "config"))
    return "sha256" if re.search(r"(?i)objectformat\s*=\s*sha256", config) else "sha1"


def tree(git: Git, commit: str) -> Iterator[tuple[str, int, str]]:
    """Path, mode and blob."""
    for row in git("ls-tree", "-r", "-z", "--full-tree", commit).fields:
        about, _, path = row.partition("\t")
        mode, _, blob = about.split()
        yield path, int(mode, 8), blob


def sizes(git: Git, blobs: Sequence[str]) -> dict[str, int]:
    """Without those that a partial clone lacks."""
    said = git("cat-file", "--batch-check", "--buffer", stdin=_lines(blobs), allow=None).text if blobs else ""
    return {row[0]: int(row[2]) for row in map(str.split, said.splitlines()) if len(row) == 3}


def contents(git: Git, wanted: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
    """Given their sizes. Only a few megabytes are in memory at once."""
    batches, room = list[list[str]](), 0
    for blob, size in wanted.items():
        if room <= 0:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(blob)
        room -= size
    for batch in batches:
        out, start = git("cat-file", "--batch", "--buffer", stdin=_lines(batch)).out, 0
        for blob in batch:
            start = out.index(b"\n", start) + 1
            yield blob, out[start : start + wanted[blob]]
            start += wanted[blob] + 1


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()


def _text(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read()).rstrip("\r\n")
    except OSError:
        return ""
