"""Which machine has each job, from the folders that the supervisor mirrors. Light enough for `fleet status`."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..domain.records import record
from ..storage import rows
from ..storage.database import Tx

if TYPE_CHECKING:
    from ..ports.temporal.protocol import Placement
    from ..storage.attempts import Attempt


@record
class RemoteJob:
    attempt: int  # its id
    feature: str
    task: str | None
    role: str
    host: str | None  # None: no worker has it
    waiting: str | None  # what holds it up


def remote_jobs(tx: Tx, jobs: str, run: str) -> list[RemoteJob]:
    """Those that have not ended. A run of this machine has none."""
    found: list[RemoteJob] = []
    for attempt, step, feature, task, role in rows.open_steps(tx, run):
        folder = f"{jobs}/{run}/{attempt}/{step}"
        if (placement := _placement(folder)) and not os.path.exists(f"{folder}/exit.json"):
            found.append(RemoteJob(attempt, feature, task or None, role, placement.host, placement.waiting))
    return found


def hosts_of(jobs: str, attempt: "Attempt") -> str | None:
    """Its steps may have run on several."""
    placements = (_placement(f"{jobs}/{attempt.job._replace(step=step)}") for step in range(attempt.step + 1))
    return ", ".join(dict.fromkeys(each.host for each in placements if each and each.host)) or None


def working_since(jobs: str, attempt: "Attempt") -> float | None:
    """When its work began, which on workers is when one took it. None while it waits for that."""
    placement = _placement(f"{jobs}/{attempt.job._replace(step=0)}")
    if placement and not placement.host and not attempt.step:
        return None
    return (placement and placement.since) or attempt.started_at


def seconds_taken(jobs: str, attempt: "Attempt") -> float | None:
    """None until it has ended. A worker's clock may be off, so it is never more than the attempt lasted here."""
    if attempt.ended_at is None:
        return None
    began = max(attempt.started_at, working_since(jobs, attempt) or attempt.ended_at)
    return round(max(0, attempt.ended_at - began), 3)


def held_up(jobs: Iterable[RemoteJob]) -> list[str]:
    """A sentence for each thing that they wait for."""
    waiting: dict[str, list[RemoteJob]] = {}
    for job in jobs:
        if job.waiting:
            waiting.setdefault(job.waiting.rstrip("."), []).append(job)
    return [
        f"{_name(first)} {why}." + f" So {'does' if len(others) == 1 else 'do'} {len(others)} more." * bool(others)
        for why, (first, *others) in waiting.items()
    ]


def _name(job: RemoteJob) -> str:
    return f"The task {job.feature}/{job.task}" if job.task else f"The {job.role} of {job.feature}"


def _placement(folder: str) -> "Placement | None":
    if not os.path.exists(f"{folder}/placement.json"):
        return None
    from ..ports.local.folder import JobFolder
    from ..ports.temporal.protocol import read_placement

    return read_placement(JobFolder(folder))
