"""Go: modules, and the workspaces of go.work."""

import re
from collections.abc import Iterator

from .findings import Component
from .proposal import Proposal
from .tree import Tree, join


def discover(tree: Tree) -> Iterator[Component]:
    used: dict[str, str] = {}
    for folder in tree.folders("go.work"):
        source = join(folder, "go.work")
        text = re.sub(r"//.*", "", tree.text(source))
        for block, single in re.findall(r"(?m)^[ \t]*use\s*(?:\(([^)]*)\)|(\S+))", text):
            used |= {join(folder, word.strip('"')): source for word in (block or single).split()}
    for folder in dict.fromkeys([*tree.folders("go.mod"), *(each for each in used if tree.first(each, "go.mod"))]):
        source = join(folder, "go.mod")
        text = tree.text(source)
        if not re.search(r"(?m)^[ \t]*module\b", text):
            tree.warnings.append(f"Skipped {source}: it names no module.")
            continue
        out = Proposal(tree, "Go", "go", folder, source)
        if folder in used:
            out.surfaces([folder], used[folder])
        # `./...` stops at a module's edge, so each has its own checks. One that uses its neighbours always runs them.
        always = folder in used or bool(re.search(r"=>\s*\.\.", text))
        out.check("go-test", ["go", "test", "./..."], source, always=always)
        out.check("go-vet", ["go", "vet", "./..."], source, always=always)
        if config := tree.first(folder, ".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"):
            out.check("golangci", ["golangci-lint", "run"], config, needs=["go"], always=always)
        out.rebuild(tree.first(folder, "go.sum"), ["go", "mod", "tidy"], "-C", folder)
        yield out.done()
