"""How a plan is worked by hand, and which file says so."""

from enum import StrEnum
from pathlib import Path
from typing import Any

from ..code_settings import kvx_folder
from ..config_model import LOCAL, SHARED, Config
from ..documents import read_toml, validate
from .kvx_workflow import read_workflow

WORKFLOW = "workflow.kvx"


class Mode(StrEnum):
    STANDARD = "standard"  # one task at a time, and only `done` unblocks others
    PROD = "prod"  # one at a time, and `implemented` unblocks them too
    PARALLEL = "parallel"  # as prod, with any number of tasks whose paths are apart


def read_mode(root: Path, plan: Path) -> Mode:
    if plan.suffix.lower() != ".kvx":
        return configured_mode(root)[0]
    path = workflow_path(root, plan)
    return Mode(read_workflow(path, WORKFLOW).mode) if path.exists() else Mode.STANDARD


def configured_mode(root: Path) -> tuple[Mode, str | None]:
    """And the file that sets it."""
    mode, name = spec_setting(root, "mode")
    return Mode(mode), name


def spec_setting(root: Path, key: str) -> tuple[Any, str | None]:
    """Of `[spec]`, with the file that sets it. Work by hand needs no config, so the rest of one is not judged."""
    for name in (LOCAL, SHARED):
        if (root / name).exists():
            table = validate(Config, {"spec": read_toml(root / name, name).get("spec", {})}, name).spec
            if key in table.model_fields_set:
                return getattr(table, key), name
    return getattr(Config.blank().spec, key), None


def workflow_path(root: Path, plan: Path) -> Path:
    """Of a kvx plan. It need not exist."""
    near = (folder / WORKFLOW for folder in (plan.parent, plan.parent.parent))
    return next((path for path in near if path.is_file()), root / kvx_folder(root) / WORKFLOW)
