"""A feature's latest appearance in a run."""

from pathlib import PurePath
from typing import NamedTuple

from ..domain.errors import NotFound, Refusal
from ..domain.plan import Feature, Settings
from ..domain.text import did_you_mean, listing, one_line
from ..storage import rows, runs
from ..storage.database import Database, Tx


class Outing(NamedTuple):
    run: str
    row: rows.FeatureRow
    revision: int

    def pinned(self, tx: Tx) -> tuple[Feature, Settings]:
        plan = runs.plan(tx, self.run, self.revision)
        return next(each for each in plan.features if each.id == self.row.id), plan.settings


def last_outing(database: Database, name: str, run: str | None = None) -> Outing | None:
    def find(tx: Tx) -> Outing | None:
        found = rows.last_outing(tx, name)
        if run:
            found = next(((run, row) for row in rows.features(tx, run) if row.id == name), None)
        return found and Outing(*found, rows.run(tx, found[0]).revision)

    return database.read(find)


def refuse_a_dream(database: Database, outing: Outing | None) -> None:
    """A fleet run would land it as the config says, and no person would have merged it."""
    if outing and database.read(lambda tx: rows.run(tx, outing.run)).workflow == rows.DREAM_WORKFLOW:
        advice = "Change, push or merge its branch with git. If it failed, run the dream or `ticket retire` again."
        raise Refusal(f"{outing.row.id} is a proposal, which only a person merges.", advice, code="COMMAND_REFUSED")


def meant_by(database: Database, wanted: str) -> str:
    """A guess at the latest run's feature, from a misspelt name or from the path that `fleet up` took."""
    if not (latest := database.read(rows.latest_fleet_run)):
        return ""
    features = database.read(lambda tx: runs.plan(tx, latest.id, latest.revision)).features
    path = PurePath(wanted.partition("#")[0])
    if path.parts and (found := [each.id for each in features if PurePath(each.source).is_relative_to(path)]):
        return f"Give a feature's name, and not its plan's path: {listing(found)}. "
    return did_you_mean(wanted.partition("/")[0], [each.id for each in features])


def find_work(database: Database, wanted: str, run: str | None = None) -> tuple[Outing, rows.TaskRow | None]:
    """By FEATURE or FEATURE/TASK."""
    name, _, task = wanted.partition("/")
    known_run = not run or database.read(lambda tx: rows.find_run(tx, run))
    if not known_run or not (outing := last_outing(database, name, run)):
        advice = f"{meant_by(database, wanted)}`cohorte fleet status` lists the features."
        raise NotFound(f"No run{f' `{one_line(run)}`' if run else ''} has had a feature `{one_line(wanted)}`.", advice)
    named = database.read(lambda tx: rows.tasks_by_name(tx, outing.run))
    tasks = {key[1]: row for key, row in named.items() if row.feature == name}
    if task and task not in tasks:
        advice = f"{did_you_mean(task, tasks)}`cohorte fleet why {name}` lists its tasks."
        raise NotFound(f"The feature {name} has no task `{one_line(task)}`.", advice)
    return outing, tasks.get(task)
