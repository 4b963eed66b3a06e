"""From the user's config and specs to a plan."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..domain.errors import NotFound, Refusal
from ..domain.plan import Feature, Plan, Settings
from ..domain.refs import delivery_branch, short_ref
from ..domain.text import did_you_mean, one_line
from ..domain.validation import check_plan
from ..ports.formats.config import Config, read_config
from ..ports.formats.documents import bad_file
from ..ports.formats.spec import read_spec
from ..ports.formats.templates import read_templates
from ..ports.git import objects
from ..ports.git.process import Git
from . import preflight

SPECS = "specs"


class Planned(NamedTuple):
    plan: Plan
    left_out: dict[str, str]  # feature: "landed" or "draft"


def plan_fleet(git: Git, root: Path, cwd: Path, named: Sequence[str], everything: bool, agents: int | None) -> Planned:
    config = read_config(root)
    settings = _settings(git, root, config, agents)
    on_base = objects.landed_features(git, settings.base)
    to_branches = config.fleet.land == "branch"
    landed = on_base | (_landed_on_branches(git, settings.base) if to_branches else set[str]())
    explicit = [path for name in named for path in _find(name, root, cwd)]
    features: list[Feature] = []
    left_out: dict[str, str] = {}
    for path in dict.fromkeys([*explicit, *(_specs_in(root / SPECS) if everything or not named else ())]):
        if path.stem in landed:
            left_out[path.stem] = "landed"
            continue
        label = str(path.relative_to(root) if path.is_relative_to(root) else path)
        feature, draft = read_spec(path, label)
        if draft and path in explicit:
            raise bad_file(label, "it is a draft", "Remove `draft = true` when it is ready to run.")
        if draft:
            left_out[feature.id] = "draft"
        else:
            features.append(feature)
    in_run = {feature.id for feature in features}
    for index, feature in enumerate(features):
        _check_requirements(feature, in_run | landed, root, left_out)
        features[index] = replace(
            feature,
            requires=tuple(name for name in feature.requires if name in in_run),
            destination=delivery_branch(feature.id) if to_branches else settings.base,
            stacked_on=tuple(delivery_branch(name) for name in feature.requires if to_branches and name not in on_base),
        )
    plan = Plan(settings, tuple(features))
    check_plan(plan)
    return Planned(plan, left_out)


def _settings(git: Git, root: Path, config: Config, agents: int | None) -> Settings:
    fleet = config.fleet
    worker = preflight.located(config.agent(fleet.worker, "worker"), str(root))
    reviewer = fleet.reviewer or fleet.worker
    checks = {name: tuple(command) for name, command in (config.checks or {}).items()}
    preflight.check_programs(checks)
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


def _landed_on_branches(git: Git, base: str) -> set[str]:
    folder = delivery_branch("").rstrip("/")
    refs = git("for-each-ref", "--format=%(refname)", folder).text.splitlines()
    if folder in refs:
        problem = f'A branch named `{short_ref(folder)}` keeps git from making the branches of `land = "branch"`.'
        raise Refusal(problem, f"Rename it: `git branch -m {short_ref(folder)} NEW`.")
    names = (ref.removeprefix(f"{folder}/") for ref in refs)
    return {name for name in names if name in objects.landed_features(git, f"{base}..{delivery_branch(name)}")}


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


def _check_requirements(feature: Feature, available: set[str], root: Path, left_out: dict[str, str]) -> None:
    for name in feature.requires:
        if name not in available:
            known = {path.stem for path in _specs_in(root / SPECS)}
            if name in left_out:
                problem, advice = "is a draft", "Remove `draft = true` from its spec."
            elif name in known:
                problem, advice = (
                    "has not landed and is not in this run",
                    f"Run `cohorte fleet up {name} {feature.id}`.",
                )
            else:
                problem, advice = "is unknown", f"{did_you_mean(name, known)}Name a feature under {SPECS}/."
            raise bad_file(feature.source, f"it requires the feature `{one_line(name)}`, which {problem}", advice)
