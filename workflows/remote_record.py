"""What has landed where features go through pull requests.

A forge may squash or rebase a branch and lose its trailers. Then the branch itself, or else the store, says what
the merge held.
"""

from collections.abc import Callable
from functools import cached_property

from ..domain.delivery import PullRequest, PullState
from ..domain.plan import Feature, Settings
from ..domain.refs import delivery_branch, short_ref
from ..ports.git import history, objects, squashes
from ..ports.git.history import Landed, Landing
from ..ports.git.process import Git
from ..storage import deliveries, rows, runs
from ..storage.database import Database, Tx
from ..storage.deliveries import DeliveryRow
from .record import Record


class RemoteRecord(Record):
    def __init__(
        self, git: Git, database: Database, settings: Settings, ground: str, find: Callable[[str], list[PullRequest]]
    ) -> None:
        """`ground` holds the remote's base. `find` gives a branch's pull requests."""
        super().__init__(git, ground, True, settings.branches)
        self._database, self._local_base, self._find = database, settings.base, find
        self._views: dict[str, Landed] = {}
        self._merges: dict[str, str | None] = {}

    def is_on_branch(self, feature: str) -> bool:
        return feature in self._ahead and not self._merge_of(feature)

    def is_only_here(self, feature: str) -> bool:
        """It landed on the local base, which has not been pushed since."""
        return self._view(feature) is self._on_local_base

    def reopen(self, feature: Feature) -> None:
        """For an update. What the live run has put on the branch is still its work, and has not landed."""
        view, name = self._view(feature.id), feature.id
        own = {each for task in feature.tasks for each in (task.id, *task.covers)}
        earlier = {task: commit for task, commit in view.tasks.get(name, {}).items() if task not in own}
        self._views[name] = Landed({name: view.landings.get(name, [])}, {name: earlier}) if earlier else Landed()

    def deliveries(self, feature: str) -> list[DeliveryRow]:
        """Newest first."""
        return self._database.read(lambda tx: deliveries.of_branch(tx, short_ref(self._branch(feature))))

    def _branch(self, feature: str) -> str:
        return delivery_branch(feature, self._branches)

    @cached_property
    def _on_local_base(self) -> Landed:
        return history.landed(self._git, f"{self._base}..{self._local_base}")

    def _view(self, feature: str) -> Landed:
        if feature not in self._views:
            self._views[feature] = self._look_at(feature)
        return self._views[feature]

    def _look_at(self, feature: str) -> Landed:
        view = super()._view(feature)
        if self.is_on_branch(feature):
            return view
        arrived = [row for row in self.deliveries(feature) if row.arrived and self._is_on_base(row.merged_as)]
        if arrived and not view.landings.get(feature) and feature not in view.reverted:
            view = self._database.read(lambda tx: _as_stored(tx, feature, arrived[::-1]))
        merge = arrived[0].merged_as if arrived else self._merge_of(feature)
        landings = view.landings.get(feature)
        if landings and merge and self._is_on_base(merge) and squashes.is_reverted(self._git, self._base, merge):
            return Landed(reverted={feature: landings[-1].digest})
        is_known = landings or feature in view.tasks or feature in view.reverted
        return view if is_known or feature not in self._on_local_base.tasks else self._on_local_base

    def _is_on_base(self, commit: str | None) -> bool:
        return bool(commit and objects.contains(self._git, self._base, commit))

    def _merge_of(self, feature: str) -> str | None:
        """The commit that brought its branch, as it is now, to the base without its ancestry."""
        if feature in self._ahead and feature not in self._merges:
            self._merges[feature] = self._search(feature)
        return self._merges.get(feature)

    def _search(self, feature: str) -> str | None:
        tip, known = objects.resolve(self._git, self._branch(feature)), self.deliveries(feature)
        assert tip
        if merged := [row.merged_as for row in known if row.arrived and tip in (row.pushed, row.head)]:
            return merged[0]
        if commit := squashes.taken_in_by(self._git, self._base, tip):
            return commit
        pushed = {row.number for row in known if row.pushed == tip}  # a person may have added to it
        for pull in self._find(short_ref(self._branch(feature))):
            is_this = pull.head == tip or pull.number in pushed
            if is_this and pull.state is PullState.MERGED and self._is_on_base(pull.merge_commit):
                return pull.merge_commit
        return None


def _as_stored(tx: Tx, name: str, arrived: list[DeliveryRow]) -> Landed:
    found = Landed()
    for row in arrived:
        feature, commit = runs.current_plan(tx, row.run).features[name], row.merged_as or ""
        digest = rows.feature(tx, row.run, name).digest
        if feature.reverts:
            found = Landed(reverted={name: digest})
            continue
        tasks = tuple(each for task in feature.tasks for each in (task.id, *task.covers))
        found.landings.setdefault(name, []).append(Landing(f"{commit}^", commit, digest, tasks))
        found.tasks.setdefault(name, {}).update(dict.fromkeys(tasks, commit))
    return found
