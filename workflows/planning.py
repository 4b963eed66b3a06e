"""From the user's config and specs to a plan."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..domain.errors import NotFound
from ..domain.plan import Feature, Plan, Settings
from ..domain.refs import delivery_branch
from ..domain.text import did_you_mean, listing, one_line
from ..domain.validation import check_plan
from ..ports.formats.config import Config, read_config
from ..ports.formats.documents import bad_file
from ..ports.formats.spec import read_spec
from ..ports.formats.templates import read_templates
from ..ports.git.process import Git
from . import preflight
from .record import Record

SPECS = "specs"


class Planned(NamedTuple):
    plan: Plan
    left_out: dict[str, str]  # feature: "landed" or "draft"
    warnings: list[str]


def plan_fleet(git: Git, root: Path, cwd: Path, named: Sequence[str], everything: bool, agents: int | None) -> Planned:
    config = read_config(root)
    settings = _settings(git, root, config, agents)
    to_branches = config.fleet.land == "branch"
    record = Record(git, settings.base, to_branches)
    explicit = [path for name in named for path in _find(name, root, cwd)]
    everything = everything or not named
    warnings = _overlooked(root) if everything else []
    features: list[Feature] = []
    left_out: dict[str, str] = {}
    for path in dict.fromkeys([*explicit, *(_specs_in(root / SPECS) if everything else ())]):
        if record.has_landed(path.stem) and path not in explicit:
            left_out[path.stem] = "landed"
            continue
        label = str(path.relative_to(root) if path.is_relative_to(root) else path)
        feature, draft = read_spec(path, label)
        if draft and path in explicit:
            raise bad_file(label, "it is a draft", "Remove `draft = true` when it is ready to run.")
        if draft:
            left_out[feature.id] = "draft"
        elif rest := record.what_is_left(feature):
            features.append(rest)
        else:
            left_out[feature.id] = "landed"
            if record.differs_from(feature):
                warnings.append(f"{label} has changed since it landed. Only a new task would run.")
    in_run = {feature.id for feature in features}
    for index, feature in enumerate(features):
        _check_requirements(feature, in_run, record, root, left_out)
        stacked_on = [
            name for name in feature.requires if to_branches and (name in in_run or record.is_on_branch(name))
        ]
        features[index] = replace(
            feature,
            requires=tuple(name for name in feature.requires if name in in_run),
            destination=delivery_branch(feature.id) if to_branches else settings.base,
            stacked_on=tuple(map(delivery_branch, stacked_on)),
        )
    plan = Plan(settings, tuple(features))
    check_plan(plan)
    _check_programs(git, root, plan)
    return Planned(plan, left_out, [*warnings, *_backslashes(plan)])


def _check_programs(git: Git, root: Path, plan: Plan) -> None:
    base = plan.settings.base
    for name, command in plan.settings.checks.items():
        preflight.check_program(git, root, base, command, f"The check `{one_line(name)}`", "it in [checks]")
    verifies = {task.verify[0]: (feature, task) for feature in plan.features for task in feature.tasks if task.verify}
    for feature, task in verifies.values():
        who = f"{feature.source}: the task `{task.id}`"
        preflight.check_program(git, root, base, task.verify, who, "its `verify`")


def _overlooked(root: Path) -> list[str]:
    nested = sorted(str(path.relative_to(root)) for path in (root / SPECS).glob("*/**/*.toml"))
    return [f"Specs in folders below {SPECS}/ run only when named: {listing(nested)}."] if nested else []


def _backslashes(plan: Plan) -> list[str]:
    entries = [entry for feature in plan.features for task in feature.tasks for entry in task.scope if "\\" in entry]
    return [f"In `touches`, folders are separated by /, and a backslash is part of a name: {listing(entries)}."] * bool(
        entries
    )


def _settings(git: Git, root: Path, config: Config, agents: int | None) -> Settings:
    fleet = config.fleet
    worker = preflight.located(config.agent(fleet.worker, "worker"), str(root))
    reviewer = fleet.reviewer or fleet.worker
    checks = {name: tuple(check.argv) for name, check in (config.checks or {}).items()}
    return Settings(
        base=preflight.base_branch(git, fleet.base),
        worker=worker,
        reviewer=None if reviewer == "none" else preflight.located(config.agent(reviewer, "reviewer"), str(root)),
        agents=agents or fleet.agents,
        retries=fleet.retries,
        fix_cycles=fleet.fix_cycles,
        stall=fleet.stall,
        wall=fleet.wall,
        strict_scope=fleet.scope == "strict",
        checks=checks,
        prompts=read_templates(root),
    )


def _specs_in(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise bad_file(str(folder), f"it cannot be read ({error.strerror})", "Check its permissions.") from None
    # Editors and macOS leave hidden files beside the real ones.
    return [folder / name for name in names if name.lower().endswith(".toml") and not name.startswith(".")]


def _find(name: str, root: Path, cwd: Path) -> list[Path]:
    known = {path.stem: path for path in _specs_in(root / SPECS)}
    given = Path(os.path.normpath(cwd / name))
    if name in known:
        return [known[name]]
    if os.path.isdir(given) and (found := _specs_in(given)):
        return found
    if os.path.exists(given) and not os.path.isdir(given):
        if given.suffix.lower() != ".toml":
            raise bad_file(one_line(name), "a spec must be a .toml file", "Write the feature as specs/NAME.toml.")
        return [given]
    advice = f"{did_you_mean(Path(name).stem, known)}Name a feature under {SPECS}/, or the path of its file."
    raise NotFound(f"There is no spec `{one_line(name)}`.", advice)


def _check_requirements(
    feature: Feature, in_run: set[str], record: Record, root: Path, left_out: dict[str, str]
) -> None:
    for name in feature.requires:
        if name in in_run or record.has_landed(name):
            continue
        known = {path.stem: path for path in _specs_in(root / SPECS)}
        if left_out.get(name) == "draft":
            problem, advice = "is a draft", "Remove `draft = true` from its spec."
        elif name not in known:
            problem, advice = "is unknown", f"{did_you_mean(name, known)}Name a feature under {SPECS}/."
        elif record.has_work_of(name) and not record.what_is_left(read_spec(known[name], f"{SPECS}/{name}").feature):
            continue
        else:
            problem, advice = "has not landed and is not in this run", f"Run `cohorte fleet up {name} {feature.id}`."
        raise bad_file(feature.source, f"it requires the feature `{one_line(name)}`, which {problem}", advice)
