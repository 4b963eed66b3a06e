"""Make: the usual targets for tests and lint."""

import re
from collections.abc import Iterator, Sequence

from .findings import Component
from .proposal import Proposal
from .tree import Tree, is_below

_NAMES = ("GNUmakefile", "makefile", "Makefile")


def discover(tree: Tree, others: Sequence[Component]) -> Iterator[Component]:
    checked = [each.folder for each in others if any(setting.section == "checks" for setting in each.settings)]
    found: list[str] = []
    for folder in tree.folders(*_NAMES):
        if any(is_below(folder, each) for each in found) or not (source := tree.first(folder, *_NAMES)):
            continue
        rules = re.findall(r"(?m)^(\w[\w ./-]*):(?!:?=)", tree.text(source))
        targets = {target for rule in rules for target in rule.split()}
        test = next((name for name in ("test", "tests", "check") if name in targets), None)
        if not (chosen := [name for name in (test, "lint") if name and name in targets]):
            continue
        found.append(folder)
        # Such a target mostly wraps the same tools, and expects an environment that a worktree lacks.
        wraps = any(each == folder or is_below(each, folder) for each in checked)
        out = Proposal(tree, "Make", "make", folder, source)
        for target in chosen:
            out.check(f"make-{target}", ["make", target], source, off="it may repeat other checks" if wraps else None)
        yield out.done()
