"""How a task's work departs from what it declared, and what its changes mean for other work."""

from collections.abc import Iterable, Mapping, Sequence

from .records import frozen
from .scope import ANYTHING
from .text import listing, one_line

OUTSIDE, SET_ASIDE = "outside", "set_aside"  # a changed path beyond `touches`; a new one that did not merge
MISSING, UNTOUCHED, UNCHECKED = "missing", "untouched", "unchecked"  # a declared symbol
SIGNATURE, REMOVED = "signature", "removed"  # a public symbol that was not declared
CALLERS = "callers"  # a declared symbol has another signature, and calls of it are as they were

MOST_KEPT = 50  # of findings, changed signatures and uses, each


@frozen
class Drift:
    kind: str
    name: str  # the symbol, or the path
    path: str
    line: int  # 0: none
    text: str
    callers: tuple[str, ...] = ()  # those left behind, each PATH:LINE

    def __str__(self) -> str:
        return self.text + (f"; unchanged calls: {listing(self.callers, 10)}" if self.callers else "")


@frozen
class Reshaped:
    """A public symbol whose signature has changed, or that is gone."""

    name: str  # qualified
    path: str
    line: int
    kind: str
    old: str
    new: str  # "" if it is gone
    moved_to: str = ""

    @property
    def fate(self) -> str:
        if self.new:
            return f"changed from `{one_line(self.old)}` to `{one_line(self.new)}`"
        return f"was moved to {one_line(self.moved_to)}" if self.moved_to else "was removed"


@frozen
class Use:
    of: Reshaped
    places: tuple[str, ...]  # each PATH:LINE, or a reason in words


@frozen
class Home:
    """Where a declared symbol is."""

    path: str
    line: int
    name: str  # qualified
    kind: str  # `text` if no parser says so, and it only stands there


@frozen
class Examined:
    drift: tuple[Drift, ...] = ()
    reshaped: tuple[Reshaped, ...] = ()


@frozen
class Declaration:
    """A task's change, and the symbols that it declared."""

    old: str
    commit: str
    symbols: tuple[str, ...]
    scope: tuple[str, ...] = (ANYTHING,)
    plans: tuple[str, ...] = ()  # entries for the plan's own files, which name every symbol
    within: tuple[str, ...] | None = None  # the paths of the change that are the task's, if not all are


@frozen
class Examination:
    """A question for the port: the drift in a change's symbols."""

    change: Declaration
    paths: tuple[str, ...]

    @property
    def commit(self) -> str:
        return self.change.commit

    @property
    def is_about_text(self) -> bool:
        return bool(self.change.symbols)

    def empty(self) -> Examined:
        return Examined()


@frozen
class MissingSymbols:
    """A question for the port: which declared symbols do not exist."""

    change: Declaration
    paths: tuple[str, ...] = (ANYTHING,)
    is_about_text: bool = True

    @property
    def commit(self) -> str:
        return self.change.commit

    def empty(self) -> tuple[str, ...]:
        return ()


@frozen
class Uses:
    """A question for the port: where the files within some entries, and some drafts, use what was reshaped."""

    reshaped: tuple[Reshaped, ...]
    commit: str
    entries: tuple[str, ...]
    symbols: tuple[str, ...]
    drafts: Mapping[str, str]  # by path; they stand in for the commit's files
    text: str = ""  # what the task is asked to do

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(each.path for each in self.reshaped)

    def empty(self) -> tuple[Use, ...]:
        return ()


def beyond_touches(changed: Iterable[str], set_aside: Iterable[str] = ()) -> list[Drift]:
    return [
        *(Drift(OUTSIDE, path, path, 0, f"{one_line(path)} is outside `touches`") for path in changed),
        *(
            Drift(SET_ASIDE, path, path, 0, f"{one_line(path)} is outside `touches`, and set aside")
            for path in set_aside
        ),
    ]


def plan_entries(source: str) -> tuple[str, ...]:
    """A plan file, and those like it in its folder."""
    folder, ending = source.rpartition("/")[0], source.rpartition(".")[2]
    return (source, "**/*.kvx", *([f"{folder}/*.{ending}"] if folder else [])) if source else ()


def lacking(names: Sequence[str]) -> str:
    return f"declared symbol{'s do' if len(names) > 1 else ' does'} not exist: {listing(names, 20)}"
