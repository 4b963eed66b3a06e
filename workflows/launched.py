"""The result of a command that starts a run, or adds to one."""

from dataclasses import dataclass, field

from ..domain.errors import Exit
from ..domain.plan import Argv
from .preview import Preview
from .status import Status


@dataclass(frozen=True)
class Launched(Status):
    left_out: dict[str, str] = field(default_factory=dict[str, str])
    warnings: list[str] = field(default_factory=list[str])
    preview: Preview | None = None
    waited: bool = False
    interrupted: bool = False
    billed: dict[str, str] = field(default_factory=dict[str, str])
    unread: list[str] = field(default_factory=list[str])  # the warnings about lines that could not be read
    commands: dict[str, Argv] = field(default_factory=dict[str, Argv])  # those found in other tools' files

    @property
    def exit_code(self) -> Exit:
        from .waiting import exit_code_of

        return Exit.INTERRUPTED if self.interrupted else exit_code_of(self) if self.waited else Exit.OK
