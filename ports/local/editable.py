"""Editable Python installs that point at the user's checkout: left alone, a worktree's tests would pass on its code."""

import ast
import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...domain.plan import Step


class Editable(NamedTuple):
    import_paths: tuple[str, ...]  # from the repository's root
    warnings: list[str]


def find_editable(root: Path, steps: Iterable[Step]) -> Editable:
    """Reads each Python environment that these steps could reach. Runs nothing."""
    folders = [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if os.path.isabs(entry)]
    hidden: list[str] = []
    for site in _site_folders(root, steps):
        for pointer in (*site.glob("*.pth"), *site.glob("*.egg-link")):
            lines = _read(pointer).splitlines()
            folders += [Path(line.strip()) for line in lines if os.path.isabs(line.strip())]
        for finder in (
            *site.glob("__editable___*_finder.py"),
            *site.glob("_*_editable*.py"),
            *site.glob("_editable_impl_*.py"),
        ):
            mapped = dict(_mapping(source := _read(finder)))
            hidden += [finder.stem] if not mapped and f"{root}/" in source else []
            for name, place in mapped.items():
                parts = tuple(name.split("."))
                if place.with_suffix("").parts[-len(parts) :] == parts:
                    folders.append(place.parents[len(parts) - 1])
                elif place.resolve().is_relative_to(root):
                    hidden.append(name)
    inside = (folder.resolve().relative_to(root) for folder in folders if folder.resolve().is_relative_to(root))
    paths = dict.fromkeys(str(folder) for folder in inside if "site-packages" not in folder.parts)
    warnings = [
        f"An editable install takes {', '.join(sorted(set(hidden))[:5])} from your checkout, in a way that PYTHONPATH "
        "cannot override, so checks may test that code. Install into each worktree with a step under [setup]."
    ]
    return Editable(tuple(paths), warnings if hidden else [])


def _site_folders(root: Path, steps: Iterable[Step]) -> list[Path]:
    programs, prefixes = {"python", "python3"}, {Path.home() / ".local", Path(os.environ.get("VIRTUAL_ENV", root))}
    for step in steps:
        programs |= {step.argv[0]} if "/" not in step.argv[0] else set[str]()
        # One may be named inside a shell's script, or in a PATH.
        mentioned = re.findall(r"""(/[^\s:"';=]+)/bin\b""", " ".join((*step.argv, *step.env.values())))
        prefixes |= {*map(Path, mentioned), root / Path(step.argv[0]).parent.parent}
    prefixes |= {Path(found).parent.parent for found in map(shutil.which, programs) if found}
    prefixes |= {marker.parent for marker in root.glob("*/pyvenv.cfg")}
    return sorted(site for prefix in prefixes for site in prefix.glob("lib/python3*/*-packages"))


def _mapping(source: str) -> Iterator[tuple[str, Path]]:
    """Setuptools' table of import names and where they are."""
    if found := re.search(r"^MAPPING\b[^=\n]*= *(\{.*\})$", source, re.MULTILINE):
        with contextlib.suppress(ValueError, SyntaxError, AttributeError, TypeError):
            yield from ((str(name), Path(place)) for name, place in ast.literal_eval(found[1]).items())


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
