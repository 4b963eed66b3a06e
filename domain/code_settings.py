"""The settings of the code graph, and where its files go."""

from typing import NamedTuple

MOST_WORKERS = 64


class CodeSettings(NamedTuple):
    auto_sync: bool = True
    workers: int | None = None  # None: as many as the machine has room for
    ignore: tuple[str, ...] = ()
    map: str = "CODEMAP.md"  # paths are from the root
    skills: str = ".agents/skills"
    specs: str = "specs"
