"""A folder that is in no repository, shown to discovery as if it were one."""

import contextlib
import tempfile
from collections.abc import Generator
from pathlib import Path

from ..git.process import Git

# With no .gitignore, installed packages would be listed file by file.
_LEFT_OUT = "node_modules/\n.venv/\nvenv/\ntarget/\n__pycache__/\n"


@contextlib.contextmanager
def as_repository(root: str) -> Generator[Git]:
    """Its index names the folder's files, and lies elsewhere. Nothing is written into the folder."""
    with tempfile.TemporaryDirectory() as scratch:
        Git(())("init", "--quiet", "--bare", "--template=", "--initial-branch=main", scratch)
        (left_out := Path(scratch, "left-out")).write_text(_LEFT_OUT)
        git = Git(["-C", root, "--git-dir", scratch, "--work-tree", root, "-c", f"core.excludesFile={left_out}"])
        git("add", "--intent-to-add", "--ignore-errors", ".", allow=None)
        yield git
