"""From a blob's bytes to what is stored of it."""

from typing import NamedTuple

from ...domain.text import one_line
from ...ports.formats.decoding import as_text
from ...ports.syntax import catalog
from ...storage.graph import contents
from ...storage.graph.readings import Outcome

_MINIFIED_BYTES, _MINIFIED_LINE = 20_000, 2000
_LFS = b"version https://git-lfs."


class Job(NamedTuple):
    blob: str
    language: str
    data: bytes

    def outcome(self, reason: str = "", detail: str = "", packed: contents.Packed | None = None) -> Outcome:
        size, lines = len(self.data), self.data.count(b"\n")
        return Outcome(self.blob, self.language, packed and tuple(packed), size, lines, reason, detail)


def read(job: Job) -> Outcome:
    """It raises only if the language cannot be read at all."""
    if (text := as_text(job.data)) is None:
        return job.outcome("binary", "binary")
    source = text.encode()
    if source.startswith(_LFS) and len(source) < 1024:
        return job.outcome("pointer", "a pointer of Git LFS")
    if len(source) > max(_MINIFIED_BYTES, _MINIFIED_LINE * (source.count(b"\n") + 1)):
        return job.outcome("minified", "minified: its lines are thousands of characters long")
    try:
        facts = catalog.read(job.language, source)
        packed = contents.pack(job.blob, job.language, source, facts)
    except ImportError:
        raise
    except Exception as error:
        return job.outcome("failed", f"reading it failed with {type(error).__name__}: {one_line(str(error), 80)}")
    if not facts.error_line:
        return job.outcome(packed=packed)
    has_facts = facts.definitions or facts.imports or facts.calls or facts.routes
    return job.outcome("broken", f"line {facts.error_line} does not parse", packed if has_facts else None)
