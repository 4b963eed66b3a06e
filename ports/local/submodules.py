"""Submodules in a pooled worktree: at their pinned commits, from the objects that the user already has."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..git.process import Git

_POINTER_BYTES = 8192


class _Submodule(NamedTuple):
    name: str
    path: str
    commit: str


def pin(git: Git, folder: Path, admin: Path, source: Path) -> None:
    """`source` is the user's git folder. A submodule that they have not fetched stays empty, as it is for them."""
    for name, path, commit in _listed(git, folder):
        place, own, theirs = folder / path, admin / "modules" / name, source / "modules" / name
        if not theirs.is_dir() and source.name == ".git":
            theirs = source.parent / path / ".git"  # cloned in place, and never absorbed
        if theirs.is_dir() and not own.is_dir():
            own.parent.mkdir(parents=True, exist_ok=True)
            git.at()("init", "--quiet", "--bare", str(own))
            git.at(f"--git-dir={own}")("config", "core.bare", "false")
            (own / "objects/info/alternates").write_bytes(os.fsencode(theirs / "objects") + b"\n")
        place.mkdir(parents=True, exist_ok=True)
        inner = git.at("-C", str(place), f"--git-dir={own}", f"--work-tree={place}")
        if own.is_dir() and not inner("checkout", "--quiet", "--force", "--detach", commit, allow=None).code:
            (place / ".git").unlink(missing_ok=True)  # a job may have left a link
            (place / ".git").write_bytes(b"gitdir: %s\n" % os.fsencode(own))
            inner("clean", "-ffdq")
            pin(inner, place, own, theirs)
        else:  # left at another commit, it would be staged as the next task's change
            shutil.rmtree(place)
            place.mkdir()


def set_aside_changes(git: Git, folder: Path, attic: Path) -> list[str]:
    """No commit of this repository can hold a change inside a submodule, so each is copied to the attic."""
    changed: list[str] = []
    for _, path, _ in _listed(git, folder):
        place = folder / path
        if (place / ".git").is_file():
            status = git.at("-C", str(place))("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
            changed += [f"{path}/{entry[3:]}" for entry in status.fields]
        else:
            changed += [str(each.relative_to(folder)) for each in place.rglob("*") if not each.is_dir()]
    for path in changed:
        if (folder / path).is_file():
            (attic / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / path, attic / path)
    return changed


def disarm(git: Git, folder: Path, admin: Path, attic: Path) -> None:
    """Git obeys the config of any repository at a submodule's path, so one that is not ours moves to the attic."""
    for entry in git("ls-files", "-z", "--stage").fields:
        if not entry.startswith("160000 "):
            continue
        path = entry.partition("\t")[2]
        if is_foreign(folder, path, admin):
            (attic / path).mkdir(parents=True, exist_ok=True)
            shutil.move(folder / path / ".git", attic / path / f"git-{os.urandom(4).hex()}")
        elif _is_inside(folder, path) and (own := pointed_at(folder / path / ".git")):
            inner = git.at("-C", str(folder / path), f"--git-dir={own}", f"--work-tree={folder / path}")
            disarm(inner, folder / path, admin, attic / path)


def is_foreign(folder: Path, path: str, admin: Path) -> bool:
    """Whether a repository is there that is not kept in the worktree's own part of git's folder."""
    if not _is_inside(folder, path) or not os.path.lexists(pointer := folder / path / ".git"):
        return False
    own = pointed_at(pointer)
    return not (own and own.is_relative_to(admin.resolve() / "modules") and (own / "HEAD").is_file())


def pointed_at(pointer: Path) -> Path | None:
    if pointer.is_symlink() or not pointer.is_file() or pointer.stat().st_size > _POINTER_BYTES:
        return None
    text = os.fsdecode(pointer.read_bytes()).rstrip("\r\n")
    is_plain = text.startswith("gitdir: ") and "\0" not in text
    return Path(os.path.realpath(pointer.parent / text.removeprefix("gitdir: "))) if is_plain else None


def _is_inside(folder: Path, path: str) -> bool:
    """With no link on the way."""
    return Path(os.path.realpath(folder / path)) == folder.resolve() / path


def _listed(git: Git, folder: Path) -> Iterator[_Submodule]:
    if not (folder / ".gitmodules").is_file():
        return
    settings = git("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$", allow=None)
    for key, _, path in (entry.partition("\n") for entry in settings.fields):
        name = key.removeprefix("submodule.").removesuffix(".path")
        if os.pardir in Path(name).parts or os.path.isabs(name) or not _is_inside(folder, path):
            continue
        # Only what the index holds as a submodule counts, so the path is inside the worktree.
        for entry in git("ls-files", "-z", "--stage", "--", path, allow=None).fields:
            if entry.startswith("160000 ") and entry.endswith(f"\t{path}"):
                yield _Submodule(name, path, entry.split()[1])
