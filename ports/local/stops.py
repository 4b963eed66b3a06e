"""A stop that could not go into the database. It is an empty file, which needs no lock and no free space."""

import contextlib
import os
from typing import NamedTuple, Self


class StopNote(NamedTuple):
    run: str
    how: str
    key: str  # of the command that it becomes

    @classmethod
    def all_in(cls, project_folder: str) -> list[Self]:
        try:
            names = [name.split(".") for name in os.listdir(project_folder) if name.startswith("stop.")]
        except OSError:
            return []
        return [cls(*parts[1:]) for parts in names if len(parts) == 4 and parts[2] in ("drain", "now", "abandon")]

    def leave(self, project_folder: str) -> None:
        os.close(os.open(self._path(project_folder), os.O_WRONLY | os.O_CREAT, 0o600))

    def remove(self, project_folder: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path(project_folder))

    def _path(self, project_folder: str) -> str:
        return os.path.join(project_folder, ".".join(("stop", *self)))


def is_called_off(job_folder: str) -> bool:
    """A runner asks after its claim, and a command looks for claims after its note, so no job slips between."""
    project_folder, _, run, _, _ = job_folder.rsplit("/", 4)
    return any(note.run == run and note.how != "drain" for note in StopNote.all_in(project_folder))
