"""Finding a project's plans: its specs, and the plan files of other tools."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..domain.errors import NotFound, Refusal
from ..domain.marks import Watched
from ..domain.plan import Feature
from ..domain.text import did_you_mean, listing, one_line
from ..ports.formats.code_settings import kvx_folder, specs_folder
from ..ports.formats.current import fingerprint
from ..ports.formats.documents import bad_file

if TYPE_CHECKING:
    from ..domain.outline import Outline, Reading, Status

WORKFLOW = "workflow.kvx"
# Where other tools keep their plans, after Codify. Of two features with one name, the second is the first's mirror.
USUAL_PLACES = (
    "specs/*/tasks.md",
    ".kiro/specs/*/tasks.md",
    "openspec/changes/*/tasks.md",
    ".taskmaster/tasks/tasks.json",
    "tasks/tasks.json",
    ".beads/issues.jsonl",
)
_EXAMPLE = "example"  # the draft that `init` writes
_CHECKLISTS = ("todo.md", "plan.md", "tasks.md")  # at the root; only ever suggested
_FILE_NAMES = ("spec.kvx", "tasks.md", "tasks.json", "issues.jsonl")


class FoundPlan(NamedTuple):
    """One feature of a plan file."""

    path: Path
    label: str
    reading: "Reading"
    outline: "Outline"
    fingerprint: str = ""  # of the file, from before it was read

    @property
    def address(self) -> str:
        """What names it on a command line."""
        return f"{self.label}#{self.outline.id}" if len(self.reading.features) > 1 else self.label

    @property
    def marks(self) -> dict[str, "Status"]:
        return {item.id: item.status for item in self.outline.items}

    @property
    def needs_no_docs(self) -> bool:
        """The project's default is for work that is still to do, and not for what was finished before it was set."""
        stage = self.outline.documentation
        return bool(stage and stage.is_default) and all(
            each.status in ("done", "shelved") for each in self.outline.tasks
        )

    def feature(self) -> Feature:
        """With every task, whatever its status."""
        from ..domain.compiling import compile_outline

        outline = self.outline
        watched = Watched(str(self.path), self.fingerprint, self.reading.format, outline.part, outline.open_steps)
        return replace(compile_outline(outline, self.label), watched=watched)


class SpecFolder:
    def __init__(self, root: Path, cwd: Path) -> None:
        self.root, self._cwd = root, cwd
        self.unsaved: Mapping[str, str] = {}  # an editor's texts, which stand in for the files at these paths
        self._read: dict[Path, list[FoundPlan]] = {}

    @classmethod
    def around(cls, cwd: str) -> "SpecFolder":
        """Of the repository that holds this folder; outside any, of the folder itself."""
        here = Path(os.path.realpath(cwd))
        return cls(next((each for each in (here, *here.parents) if os.path.exists(each / ".git")), here), here)

    @cached_property
    def place(self) -> str:
        """Of our own specs, from the root."""
        return specs_folder(self.root)

    @cached_property
    def kvx_place(self) -> str:
        return kvx_folder(self.root)

    @cached_property
    def by_name(self) -> dict[str, Path]:
        return {path.stem: path for path in specs_in(self.root / self.place)}

    def label(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def plans(self, name: str) -> list[FoundPlan]:
        """By a feature's name, the path of a file or a folder, or `PATH#FEATURE`."""
        return [plan for path, wanted in self.find(name) for plan in self.read(path, wanted)]

    def plan(self, name: str) -> FoundPlan:
        """Refuses a name that means several features."""
        if len(found := self.plans(name)) == 1:
            return found[0]
        advice = f"Name one of: {listing([each.address for each in found], 20)}." if found else "Add a task to it."
        raise Refusal(f"`{one_line(name)}` holds {len(found)} features, and one is needed.", advice)

    def all_plans(self) -> list[FoundPlan]:
        """Refuses if one cannot be read. To go on past it, `read` each of `all_files`."""
        return [plan for path in self.all_files() for plan in self.read(path)]

    def all_files(self) -> list[Path]:
        return [*self.by_name.values(), *self.imported]

    @cached_property
    def imported(self) -> list[Path]:
        """The plan files of other tools, in their usual places."""
        return _in_usual_places(self.root, self.by_name)

    def read(self, path: Path, wanted: str | None = None) -> list[FoundPlan]:
        """A file's features; or the one with that name, tag or epic."""
        from ..ports.formats.docs_table import OWN_TABLE_FORMATS, project_default
        from ..ports.formats.plans.catalog import read_plan

        if path not in self._read:
            label, stamp = self.label(path), fingerprint(path) or ""
            reading = read_plan(path, label, self.unsaved.get(str(path)))
            if reading.format not in (*OWN_TABLE_FORMATS, "v3") and (stage := project_default(self.root)):
                reading = replace(
                    reading, features=tuple(replace(each, documentation=stage) for each in reading.features)
                )
            self._read[path] = [FoundPlan(path, label, reading, outline, stamp) for outline in reading.features]
        found = self._read[path]
        if wanted is None:
            return found
        if not (picked := _called(wanted, found)):
            names = [each.outline.id for each in found]
            advice = f"{did_you_mean(wanted, names)}Its features are: {listing(names, 20) or 'none'}."
            raise NotFound(f"{one_line(self.label(path))} has no feature `{one_line(wanted)}`.", advice)
        return picked

    def find(self, name: str) -> list[tuple[Path, str | None]]:
        """The files that a name means, each with the one feature that is meant, if not all are."""
        if not name:  # as a path it would be this folder, and an unset variable would name every feature
            raise NotFound("The name of a spec is empty.", "Name a feature, or the path of its file or folder.")
        if name in self.by_name:
            return [(self.by_name[name], None)]
        if found := self._at(name):
            return [(path, None) for path in found]
        place, _, wanted = name.rpartition("#")
        if place and len(found := self._at(place)) == 1:
            return [(found[0], wanted)]
        if own := next((path for path in self.imported if _own_folder(path) == name), None):
            return [(own, None)]
        if named := _called(name, self._readable()):
            return [(named[0].path, named[0].outline.id)]
        known = [*self.by_name, *(each.outline.id for each in self._readable())]
        advice = f"{did_you_mean(Path(name).stem, known)}Name a feature under {self.place}/, or the path of its file."
        raise NotFound(f"There is no spec `{one_line(name)}`.", advice)

    def _at(self, name: str) -> list[Path]:
        given = Path(os.path.normpath(self._cwd / name))
        if not os.path.isdir(given):
            return [given] if os.path.exists(given) or str(given) in self.unsaved else []
        if given == self.root and (everything := self.all_files()):
            return everything
        own = [] if given.name == "specs" or given == self.root / self.place else _plan_in(given)
        return own or specs_in(given) or _below(given) or _in_usual_places(given, ())

    def _readable(self) -> Iterator[FoundPlan]:
        for path in self.imported:
            try:
                yield from self.read(path)
            except Refusal:  # it is reported to whoever names it
                continue

    def codifys(self, every: bool) -> list[str]:
        """What runs unnamed where the only plans are Codify's: the active feature, or with `every` or none, all."""
        workflow = self.root / self.kvx_place / WORKFLOW
        if not os.path.isfile(workflow) or self.by_name.keys() - {_EXAMPLE}:
            return []
        if not all(plan.outline.draft for path in self.by_name.values() for plan in self.read(path)):
            return []
        from ..ports.formats.plans.kvx_workflow import read_workflow

        active = "" if every else read_workflow(workflow, self.label(workflow)).active_feature
        paths = (path for path in self.imported if workflow_of(path) == workflow)
        return [str(path) for path in paths if active in ("", path.parent.name)]

    def how_to_run_others(self) -> list[str]:
        checklists = [self.root / name for name in _names_in(self.root) if name.lower() in _CHECKLISTS]
        labels = [shlex.quote(os.path.relpath(path, self._cwd)) for path in (*self.imported, *checklists)]
        if not labels:
            return []
        example = f"`cohorte fleet up {one_line(labels[0])}`"
        return [f"Plans of other tools run when named, as in {example}. This project has {listing(labels, 10)}."]

    def overlooked(self) -> list[str]:
        nested = sorted(self.label(path) for path in (self.root / self.place).glob("*/**/*.toml"))
        return [f"Specs in folders below {self.place}/ run only when named: {listing(nested)}."] if nested else []


def is_spec(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def workflow_of(spec: Path) -> Path | None:
    """The settings that go with a kvx plan."""
    places = (spec.parent / WORKFLOW, spec.parent.parent / WORKFLOW) if spec.suffix.lower() == ".kvx" else ()
    return next((path for path in places if path != spec and os.path.isfile(path)), None)


def _called(name: str, plans: Iterable[FoundPlan]) -> list[FoundPlan]:
    plans = list(plans)
    by_part = (each for each in plans if name and each.outline.part == name)
    return [*(each for each in plans if each.outline.id == name), *by_part][:1]


def _own_folder(path: Path) -> str | None:
    """The name of a folder that holds one feature."""
    return path.parent.name if path.name.lower() in _FILE_NAMES[:2] else None


def _in_usual_places(root: Path, taken: Iterable[str]) -> list[Path]:
    found, names = list[Path](), set(taken)
    for place in (f"{kvx_folder(root)}/*/spec.kvx", *USUAL_PLACES):
        folder, wild, file = place.partition("/*/")
        for path in [each / file for each in _folders_in(root / folder)] if wild else [root / place]:
            if os.path.isfile(path) and _own_folder(path) not in names and not _is_mirror(path):
                found.append(path)
                names.update(filter(None, [_own_folder(path)]))
    return found


def _plan_in(folder: Path) -> list[Path]:
    """Beside a kvx file, tasks.md is only its mirror."""
    names = {name.lower(): name for name in _names_in(folder)}
    return [folder / names[name] for name in _FILE_NAMES if name in names and not _is_mirror(folder / names[name])][:1]


def _is_mirror(path: Path) -> bool:
    from ..ports.formats.rendering.stamps import is_rendered

    return is_rendered(path)


def _below(folder: Path) -> list[Path]:
    """As in `.kiro/specs`, or a level further up."""
    children = _folders_in(folder)
    found = [path for each in children for path in _plan_in(each)]
    return found or [path for child in children for each in _folders_in(child) for path in _plan_in(each)]


def _folders_in(folder: Path) -> list[Path]:
    names = (name for name in _names_in(folder) if name != "archive" and not name.startswith("."))
    return [folder / name for name in names if os.path.isdir(folder / name)]


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def specs_in(folder: Path, label: str | None = None) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
        if ".cohorte-ready" in names:  # `cohorte plan` is adding specs, or was killed as it did
            from ..ports.formats.publishing import finish_adding

            finish_adding(folder)
            names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise bad_file(
            label or str(folder), f"it cannot be read ({error.strerror})", "Check its permissions."
        ) from None
    # Editors and macOS leave hidden files beside the real ones.
    return [folder / name for name in names if name.lower().endswith(".toml") and not name.startswith(".")]
