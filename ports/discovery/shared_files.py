"""Files that every task may add to, files that none should touch, and files that worktrees lack."""

import os
import re
from collections.abc import Iterable, Iterator

from ...domain.text import listing
from .findings import Setting
from .tree import Tree, join

_CHANGELOG = re.compile(r"(?:change_?log|changes|history|news|release[-_]notes)(?:\.(?:md|rst|txt|adoc))?", re.I)
_CI = (
    *(".github/workflows/", ".github/actions/", ".forgejo/workflows/", ".gitea/workflows/"),
    *(".circleci/", ".buildkite/", ".woodpecker/", ".ci/", ".gitlab/ci/"),
    *(".gitlab-ci.yml", ".travis.yml", ".drone.yml", ".woodpecker.yml", ".cirrus.yml", "appveyor.yml"),
    *("Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml"),
)
_ENV_FILES = (".env", ".env.local", ".env.test", ".env.test.local")
_MOST_BY_NAME = 3


def changelogs(tree: Tree, folders: Iterable[str]) -> Iterator[Setting]:
    places = {".", "doc", "docs", *folders}
    by_name: dict[str, list[str]] = {}
    for path in tree.files:
        folder, _, name = path.rpartition("/")
        if (folder or ".") in places and _CHANGELOG.fullmatch(name):
            by_name.setdefault(name, []).append(path)
    for name, paths in by_name.items():
        if len(paths) > _MOST_BY_NAME:
            yield Setting("union", f"**/{name}", paths[0])
        else:
            yield from (Setting("union", path, path) for path in paths)


def ci_files(tree: Tree) -> Iterator[Setting]:
    candidates = [path for path in tree.files if path.startswith(_CI)]
    for entry in _CI:
        is_folder = entry.endswith("/")
        if source := next((path for path in candidates if path == entry or (is_folder and path.startswith(entry))), ""):
            yield Setting("protect", entry + "**" * is_folder, source)


def warn_of_env_files(tree: Tree, folders: Iterable[str]) -> None:
    """Only their names are looked at."""
    if os.path.lexists(tree.root / ".worktreeinclude"):
        return
    paths = sorted({join(folder, name) for folder in (".", *folders) for name in _ENV_FILES})
    if found := [p for p in paths if os.path.isfile(tree.root / p) and p not in tree.files and tree.ignores(p)]:
        tree.warnings.append(
            f"Worktrees will lack {listing(found)}, which git ignores. If checks need such a file, and agents may "
            "read it, name it in .worktreeinclude (gitignore syntax)."
        )
