"""`design-snapshot`: the design as it is now, kept as a revision that never changes."""

import shlex
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...domain.errors import Refusal, Unavailable
from ...domain.text import one_line
from ...domain.v3_records import Ref
from ...knowledge.memory.admitting import Porter
from ...ports.design.documents import Content, as_saved, capture_file
from ...ports.files import write_whole
from ...ports.formats.config_model import SHARED
from ...ports.formats.linked_tables import DesignTable
from ...ports.formats.v3.kinds import canonical_json, content_hash
from ...storage import registry
from ...storage.database import Tx
from ..context import Context, option
from ..v3 import terms
from ..v3.grounds import Grounds, GroundsRequest, find_grounds, path_of
from ..v3.outputs import output_path


class Source(NamedTuple):
    provider: str
    where: str
    snapshot_path: str


class Capture(NamedTuple):
    content: Content
    source: str  # a link without what sharing added to it
    version: str
    sha256: str


@dataclass(frozen=True)
class SnapshotRequest(GroundsRequest):
    output: str | None = option(None, "also write the design to this file", metavar="FILE")


@dataclass(frozen=True)
class Snapshot:
    status: str  # `captured` or `skipped`
    reason: str | None = None
    provider: str = "none"
    source: str | None = None
    version: str | None = None
    sha256: str | None = None
    artifact: Ref | None = None
    output: str | None = None
    next_command: str | None = None


def snapshot(context: Context, request: SnapshotRequest) -> Snapshot:
    grounds = find_grounds(context, request.repo, request.profile)
    if not (source := source_of(grounds, request.profile)):
        return Snapshot("skipped", why_disabled(grounds))
    output = output_of(grounds, source, request)
    found = capture(grounds, source, request.profile)
    ref = keep(grounds, found)
    if output:
        write_whole(output, as_saved(found.content))
    written, then = output and str(output), shlex.join(["cohorte", "align-ds-plan", *flags_of(request)])
    return Snapshot("captured", None, source.provider, found.source, found.version, found.sha256, ref, written, then)


def flags_of(request: GroundsRequest) -> list[str]:
    """Those that the next command needs too."""
    given = (("--profile", request.profile), ("--repo", request.repo))
    return [word for flag, value in given if value for word in (flag, value)]


def source_of(grounds: Grounds, profile: str | None) -> Source | None:
    """None if design is disabled. Unless a profile is named, a [design] table comes before a stored one."""
    table = (grounds.config or terms.config_of(grounds.root)).design if profile is None else None
    if table and table.source:
        is_link = table.source.strip().lower().startswith(("http:", "https:", "www.figma.", "figma.com/"))
        return Source("figma" if is_link else "file", table.source, table.snapshot_path)
    own = grounds.profile.integrations.design
    path = own.snapshot_path or DesignTable.blank().snapshot_path
    return Source(own.provider, own.source, path) if own.enabled and own.source else None


def why_disabled(grounds: Grounds) -> str:
    if grounds.config:
        return "Design is disabled: cohorte.toml has no `source` in [design]."
    return f"Design is disabled: `integrations.design.enabled` is false ({grounds.label})."


def capture(grounds: Grounds, source: Source, profile: str | None) -> Capture:
    try:
        if source.provider == "figma":
            from ...ports.design.figma import capture_figma, link_in

            link = link_in(source.where)
            name, (content, version) = link.url, capture_figma(link)
        else:
            name = source.where
            content, version = capture_file(_file_of(grounds, name, may_be_outside=bool(profile)), one_line(name))
    except Refusal as error:
        redacted = Porter().redacted
        raise Unavailable(
            f"The design is blocked. {redacted(error.message)}",
            redacted(error.remediation),
            code="DESIGN_UNAVAILABLE",
            retryable=error.retryable,
            details={"status": "blocked", "provider": source.provider},
        ) from None
    digest = content_hash(content)
    return Capture(content, name, one_line(version or digest[:12], 100), digest)


def _file_of(grounds: Grounds, name: str, may_be_outside: bool) -> Path:
    """A config that comes with a repository must not have a file of yours stored, and shown to an agent."""
    path = path_of(Context(str(grounds.root)), name)
    if not may_be_outside and not path.is_relative_to(grounds.root):
        raise Refusal(f"{one_line(name)} is outside the repository.", "Copy it in, or name it in a --profile.")
    return path


def keep(grounds: Grounds, found: Capture) -> Ref:
    """An unchanged design is the same revision again."""
    record = {"source": found.source, "version": found.version, "sha256": found.sha256, "content": found.content}

    def put(tx: Tx) -> Ref:
        grounds.register(tx)
        return registry.put_artifact(tx, f"design:{grounds.profile.project_id}", canonical_json(record))

    with closing(grounds.project.create_database()) as database:
        return database.write(put)


def output_of(grounds: Grounds, source: Source, request: SnapshotRequest, *others: Path) -> Path | None:
    """It is none of the files that the command reads."""
    files = (grounds.root / source.where, grounds.root / SHARED, *others)
    return output_path(grounds.context, request.output, request.profile, *map(str, files))


def save_own(grounds: Grounds, name: str, data: bytes) -> Path:
    """In the data directory."""
    (folder := Path(grounds.project.folder, "design")).mkdir(parents=True, exist_ok=True)
    write_whole(folder / name, data)
    return folder / name
