"""Finding a project's specs."""

import os
from functools import cached_property
from pathlib import Path

from ..domain.errors import NotFound
from ..domain.text import did_you_mean, listing, one_line
from ..ports.formats.documents import bad_file

SPECS = "specs"


class SpecFolder:
    def __init__(self, root: Path, cwd: Path) -> None:
        self._root, self._cwd = root, cwd

    @cached_property
    def by_name(self) -> dict[str, Path]:
        return {path.stem: path for path in specs_in(self._root / SPECS)}

    def label(self, path: Path) -> str:
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def find(self, name: str) -> list[Path]:
        """By a feature's name, or the path of a file or a folder."""
        given = Path(os.path.normpath(self._cwd / name))
        if name in self.by_name:
            return [self.by_name[name]]
        if os.path.isdir(given) and (found := specs_in(given)):
            return found
        if os.path.exists(given) and not os.path.isdir(given):
            if given.suffix.lower() != ".toml":
                raise bad_file(one_line(name), "a spec must be a .toml file", "Write the feature as specs/NAME.toml.")
            return [given]
        advice = f"{did_you_mean(Path(name).stem, self.by_name)}Name a feature under {SPECS}/, or the path of its file."
        raise NotFound(f"There is no spec `{one_line(name)}`.", advice)

    def overlooked(self) -> list[str]:
        nested = sorted(self.label(path) for path in (self._root / SPECS).glob("*/**/*.toml"))
        return [f"Specs in folders below {SPECS}/ run only when named: {listing(nested)}."] if nested else []


def specs_in(folder: Path, label: str | None = None) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise bad_file(
            label or str(folder), f"it cannot be read ({error.strerror})", "Check its permissions."
        ) from None
    # Editors and macOS leave hidden files beside the real ones.
    return [folder / name for name in names if name.lower().endswith(".toml") and not name.startswith(".")]
