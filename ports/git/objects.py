"""Commits, merges and refs, made with plumbing and without a worktree."""

import contextlib
import os
import tempfile
import time
from collections.abc import Collection, Sequence
from itertools import islice

from ...domain.refs import OUR_REFS
from ...domain.work import Change
from .process import Git, GitError

SIGNING_SECONDS = 20.0
_REF_LOCK_TRIES = 20
_LARGEST_TEXT = 2 << 20


def with_identity(git: Git) -> Git:
    """Commits carry the user's identity, or cohorte's own where git has none configured."""
    variables: dict[str, str] = {}
    for role in ("AUTHOR", "COMMITTER"):
        if git("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT", allow=None).code:
            variables |= {f"GIT_{role}_NAME": "cohorte", f"GIT_{role}_EMAIL": "cohorte@localhost"}
    return git.with_variables(variables)


def resolve(git: Git, ref: str) -> str | None:
    return git("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}", allow=(0, 1)).text or None


def tree_of(git: Git, commit: str) -> str:
    return git("rev-parse", "--verify", f"{commit}^{{tree}}").text


def contains(git: Git, tip: str, commit: str) -> bool:
    result = git("merge-base", "--is-ancestor", commit, tip, allow=None)
    if result.code in (0, 1):
        return result.code == 0
    if resolve(git, tip) and resolve(git, commit):
        raise GitError(f"git merge-base exited with {result.code}: {result.error.strip()}")
    return False


def changes(git: Git, old: str, new: str) -> list[Change]:
    fields = git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--name-status", old, new).fields
    return [Change(path, added=status == "A") for status, path in zip(fields[::2], fields[1::2], strict=True)]


def diff(git: Git, old: str, new: str, limit: int) -> tuple[str, bool]:
    patch = git("diff-tree", "-r", "--patch", "--find-renames", "--no-color", old, new, limit=limit).out
    return patch[:limit].decode(errors="replace"), len(patch) <= limit


def with_markers(git: Git, commit: str, paths: Collection[str]) -> list[str]:
    found: list[str] = []
    remaining = iter(paths)
    while batch := list(islice(remaining, 200)):
        search = ("grep", "-z", "-l", "--no-color", "-E", r"^(<{7,}|>{7,}) [0-9a-f]{40}", commit, "--", *batch)
        found += [name.removeprefix(f"{commit}:") for name in git(*search, allow=(0, 1)).fields]
    return found


def texts(git: Git, commit: str, paths: Collection[str]) -> dict[str, str]:
    blobs: dict[str, tuple[str, int]] = {}
    remaining = iter(paths)
    while batch := list(islice(remaining, 200)):
        for header, _, path in (
            entry.partition("\t") for entry in git("ls-tree", "-z", "-l", commit, "--", *batch).fields
        ):
            _, kind, blob, size = header.split()
            blobs |= {path: (blob, int(size))} if kind == "blob" else {}
    found = {path: blob for path, (blob, _) in blobs.items()}
    small = {path: entry for path, entry in blobs.items() if entry[1] <= _LARGEST_TEXT}
    data, start = git("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob, _ in small.values()).encode()).out, 0
    for path, (_, size) in small.items():
        start = data.index(b"\n", start) + 1
        if b"\0" not in (content := data[start : start + size]):
            found[path] = content.decode("utf-8-sig", errors="replace")
        start += size + 1
    return found


def commit(git: Git, content: str, parents: Sequence[str], message: str, signed: bool = False) -> str:
    links = (word for parent in dict.fromkeys(parents) for word in ("-p", parent))
    arguments = (*links, f"{content}^{{tree}}")
    if not signed:
        return git("commit-tree", *arguments, stdin=message.encode()).text
    # A signer may start an agent of its own, which lives on; or wait for a passphrase that no one will type.
    return git("commit-tree", "-S", *arguments, stdin=message.encode(), timeout=SIGNING_SECONDS, alone=True).text


def without(git: Git, commit: str, paths: Collection[str], original: str) -> str:
    unwanted = set(paths)
    fields = git("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", original, commit).fields
    entries: list[str] = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        if path in unwanted:
            old_mode, _, old_object, *_ = header.removeprefix(":").split()
            entries.append(f"{old_mode} {old_object}\t{path}")
    return edit_tree(git, commit, entries)


def edit_tree(git: Git, tree: str, entries: Collection[str]) -> str:
    """Each entry is `MODE OBJECT<tab>PATH`; mode 0 removes."""
    with tempfile.TemporaryDirectory(prefix="cohorte-") as folder:
        scratch = git.with_variables({"GIT_INDEX_FILE": os.path.join(folder, "index")})
        whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        scratch(*whole, "read-tree", tree)
        # Removals sort first, so that a file can take the place of a folder.
        listed = "".join(f"{entry}\0" for entry in sorted(entries))
        scratch(*whole, "update-index", "-z", "--index-info", stdin=os.fsencode(listed))
        return scratch(*whole, "write-tree").text


def swap_ref(git: Git, ref: str, new: str, old: str | None) -> bool:
    """Compare-and-swap; with `old` None the ref must not exist. False if the ref is elsewhere."""
    for pause in range(_REF_LOCK_TRIES):
        result = git("update-ref", "-m", "cohorte", ref, new, old or "", allow=None)
        if not result.code:
            return True
        if resolve(git, ref) != old:
            return False
        if ".lock" not in result.error or pause == _REF_LOCK_TRIES - 1:
            raise GitError(result.error.strip().partition("\n")[0])
        time.sleep(0.01 * pause)  # a fetch or `pack-refs` holds the lock for a moment
    return False


def set_ref(git: Git, ref: str, new: str, old: str | None) -> None:
    # The second swap makes the ref anew if it was deleted by hand: the store still knows where it was.
    if not swap_ref(git, ref, new, old or resolve(git, ref)) and not swap_ref(git, ref, new, None):
        raise GitError(f"{ref} was moved by something other than cohorte")


def remove_stale_locks(common_dir: str) -> None:
    """Only under cohorte's own refs, and only when none of its git processes can be alive."""
    for folder, _, names in os.walk(os.path.join(common_dir, OUR_REFS)):
        for name in names:
            if name.endswith(".lock"):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(os.path.join(folder, name))
