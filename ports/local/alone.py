"""One check under a runner, in a folder as it is: with no worktree, run or supervisor."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

import trio

from ...domain.jobs import Access, Ending, JobId, Outcome
from ...domain.plan import Step
from . import liveness
from .folder import JobFolder, Request, write_json
from .launching import LauncherLink
from .provisioning import command


def run_in_place(
    step: Step, place: Path, wall: float, scratch: str, labels: Mapping[str, str], most_output: int, withheld: list[str]
) -> tuple[Outcome, bool]:
    """With whether the start of its output was cut off. Its descendants have ended, also after a Ctrl-C."""
    folder = JobFolder(f"{scratch}/jobs/{JobId('hand', 1, 0)}")
    request = Request(
        command=command(step, place, wall),
        setup=[],
        needs_setup=False,
        worktree=str(place),
        admin=scratch,
        variables={f"COHORTE_{name}": value for name, value in labels.items()},
        marker=f"COHORTE_JOB_{os.urandom(8).hex()}",
        commit="",
        access=Access.CHECK,
        driver=None,
        stall=None,
        referenced=[],
        env_files=[],
        stashes=[],
        withheld=withheld,
    )
    os.makedirs(folder.path)
    write_json(folder.request, request)
    with contextlib.closing(LauncherLink()) as launcher:
        try:
            launcher.launch(folder)
            trio.run(liveness.runner_ended, folder)
        finally:
            liveness.end_jobs([folder])
    text = folder.output_tail(most_output + 1).decode(errors="replace").encode()
    output, is_cut = text[-most_output:].decode(errors="ignore"), len(text) > most_output
    if (record := folder.read_exit_record()) is None:
        return Outcome(Ending.LOST, output=output), is_cut
    return Outcome(Ending(record["ending"]), record["code"], record["seconds"], output), is_cut
