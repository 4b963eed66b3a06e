"""`code index`, `sync`, `watch`, `info` and `branches`, as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...domain.text import counted, duration, one_line

if TYPE_CHECKING:
    from ...workflows.code.about import Branches, Info
    from ...workflows.code.syncing import Flaw, Synced

_MOST_NAMED = 20
# Those that a user expects least come first.
_USUAL_REASONS = ("secret", "repository", "link", "pointer", "binary")
_STATES = {
    "fresh": "up to date",
    "stale": "files have changed since; `cohorte code sync` reads them",
    "unindexed": "not indexed yet; `cohorte code index` does that",
}


def synced(result: Synced) -> Iterator[str]:
    size = f"{one_line(result.branch)}: {counted(result.files, 'file')}"
    if result.state == "queued":
        yield "Syncing in the background."
    elif result.state == "fresh":
        yield f"{size}, synced recently enough."
    else:
        workers = f" by {counted(result.workers, 'worker')}" if result.workers else ""
        work = f"{result.changed} changed, {result.parsed} parsed{workers}, {result.reused} reused"
        yield f"{size}; {work if result.changed or result.parsed else 'up to date'} ({duration(result.seconds)})."
        yield from _flaws(result.skipped, result.partly_read, _MOST_NAMED)


def info(result: Info) -> Iterator[str]:
    machine, origin = result.machine, result.workers_origin
    quota = f", a quota of {machine.quota:g}" if machine.quota else ""
    limits = f"{machine.online} online, {machine.allowed} allowed{quota}"
    memory = f"; {machine.memory_bytes / 2**30:.1f} GiB of memory free" if machine.memory_bytes is not None else ""
    why = f"as the {origin} allow{'s' * (origin == 'memory')}" if origin in ("cores", "memory") else f"set in {origin}"
    rows = {
        "Worktree": f"{one_line(result.root)}, on {one_line(result.branch)}",
        "State": f"synced {_time(result.synced_at)}; " * bool(result.synced_at) + _STATES[result.state],
        "Files": ", ".join(f"{count:,} {name}" for name, count in result.languages.items()) or "none",
        "Graph": f"{result.file} ({result.bytes / 2**20:.1f} MiB)",
        "Holds": f"{counted(result.contents, 'content')}, for {counted(result.views, 'view')}",
        "Machine": f"{counted(machine.cores, 'core')} ({limits}){memory}",
        "Workers": f"{result.workers}, {why}; all projects share {counted(result.slots, 'slot')}",
        "Syncs": "each query syncs first" if result.auto_sync else "implicit syncs are off",
        "Paths": ", ".join(f"{name}: {path}" for name, path in result.paths.items()),
    }
    yield from (f"{name:9} {text}" for name, text in rows.items())
    yield from _flaws(result.skipped, result.partly_read, None if result.names_all else _MOST_NAMED)
    yield from (f"warning: {one_line(warning)}" for warning in result.warnings)


def branches(result: Branches) -> Iterator[str]:
    width = min(40, max((len(each.name) for each in result.branches), default=0))
    for each in result.branches:
        size = "not indexed" if each.files is None else counted(each.files, "file")
        where = one_line(each.worktree or "") + f", synced {_time(each.synced_at)}" * bool(each.synced_at)
        yield f"{'*' if each.is_current else ' '} {each.name:{width}}  {size:>12}  {each.head[:12]:12}  {where}"


def _flaws(skipped: list[Flaw], partly_read: list[Flaw], most: int | None) -> Iterator[str]:
    for title, flaws in (("Skipped", skipped), ("Read as far as they parse", partly_read)):
        if flaws:
            yield f"{title}, {counted(len(flaws), 'file')}:"
        ordered = sorted(
            flaws, key=lambda flaw: flaw.reason in _USUAL_REASONS and 1 + _USUAL_REASONS.index(flaw.reason)
        )
        yield from (f"  {one_line(flaw.path)}: {flaw.detail}" for flaw in ordered[:most])
        if most and len(flaws) > most:
            yield f"  and {len(flaws) - most} more; `cohorte code info --skipped` names them all"


def _time(stamp: str | None) -> str:
    from datetime import datetime

    return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M:%S") if stamp else ""
