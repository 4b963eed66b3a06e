"""Asks each ecosystem, and puts the answers together."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from ...domain.text import listing
from ..git.process import Git
from . import agents, go, java, javascript, make, python, rust, shared_files
from .findings import Component, Findings, Setting
from .tree import Tree


def survey(root: Path, git: Git) -> Findings:
    tree = Tree(root, git)
    components = [each for ecosystem in (python, javascript, go, rust, java) for each in ecosystem.discover(tree)]
    components += list(make.discover(tree, components))
    folders = [path for each in components for path in (each.folder, *(surface.path for surface in each.surfaces))]
    files = (*shared_files.changelogs(tree, folders), *shared_files.ci_files(tree))
    shared_files.warn_of_env_files(tree, folders)
    if uncommitted := tree.uncommitted():
        tree.warnings.append(
            f"Not committed, or changed since: {listing(uncommitted)}. Worktrees hold only what is committed, and "
            "untracked files were not read. Commit, then run `cohorte init` again."
        )
    return Findings(_named_apart(components), files, tuple(agents.installed()), tuple(dict.fromkeys(tree.warnings)))


def _named_apart(components: list[Component]) -> tuple[Component, ...]:
    """The folders `a/b` and `a-b` give the same names."""
    seen = Counter[str]()

    def distinct(setting: Setting) -> Setting:
        seen[setting.id] += 1
        return setting if seen[setting.id] == 1 else replace(setting, name=f"{setting.name}-{seen[setting.id]}")

    return tuple(replace(each, settings=tuple(map(distinct, each.settings))) for each in components)
