"""What has landed, and what is left of a feature, going by git alone."""

from dataclasses import replace

from ..domain.errors import Refusal
from ..domain.plan import Feature
from ..domain.refs import delivery_branch, short_ref
from ..ports.git import history
from ..ports.git.process import Git


class Record:
    def __init__(self, git: Git, base: str, to_branches: bool) -> None:
        self._landed = history.landed(git, base)
        self._on_branches: set[str] = set()
        for name in _delivered(git) if to_branches else ():
            there = history.landed(git, f"{base}..{delivery_branch(name)}")
            if name in there.features:
                self._on_branches.add(name)
                self._landed.features[name] = there.features[name]
                self._landed.tasks.setdefault(name, set()).update(there.tasks.get(name, ()))

    def has_landed(self, feature: str) -> bool:
        return feature in self._landed.features

    def is_on_branch(self, feature: str) -> bool:
        """It landed on its own branch, which the base has not taken in."""
        return feature in self._on_branches

    def has_work_of(self, feature: str) -> bool:
        return feature in self._landed.tasks

    def differs_from(self, feature: Feature) -> bool:
        return self._landed.features.get(feature.id, feature.digest) != feature.digest

    def what_is_left(self, feature: Feature) -> Feature | None:
        """Tasks count one by one: `git pull --rebase` keeps their commits, and drops the feature's merge commit."""
        if self.has_landed(feature.id) and not self.differs_from(feature):
            return None
        done = self._landed.tasks.get(feature.id, set())
        left = tuple(
            replace(task, requires=tuple(name for name in task.requires if name not in done))
            for task in feature.tasks
            if task.id not in done
        )
        return replace(feature, tasks=left) if left else None


def _delivered(git: Git) -> list[str]:
    folder = delivery_branch("").rstrip("/")
    refs = git("for-each-ref", "--format=%(refname)", folder).text.splitlines()
    if folder in refs:
        problem = f'A branch named `{short_ref(folder)}` keeps git from making the branches of `land = "branch"`.'
        raise Refusal(problem, f"Rename it: `git branch -m {short_ref(folder)} NEW`.")
    return [ref.removeprefix(f"{folder}/") for ref in refs]
