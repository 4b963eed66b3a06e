"""One check under a runner, in a folder as it is: with no worktree, run or supervisor."""

import os
import tempfile
from pathlib import Path

import trio

from ...domain.jobs import Access, Ending, JobId, Outcome
from ...domain.plan import Step
from . import liveness
from .folder import JobFolder, Request, write_json
from .launching import LauncherLink
from .provisioning import command


def run_in_place(step: Step, place: Path, wall: float, most_output: int) -> tuple[Outcome, bool]:
    """With whether the start of its output was cut off. Its descendants have ended, also after a Ctrl-C."""
    with tempfile.TemporaryDirectory(prefix="cohorte-check-") as made:
        folder, launcher = JobFolder(f"{made}/jobs/{JobId('check', 1, 0)}"), LauncherLink()
        os.makedirs(folder.path)
        write_json(folder.request, _request(step, place, wall, made))
        try:
            launcher.launch(folder)
            trio.run(liveness.runner_ended, folder)
        finally:
            liveness.end_jobs([folder])
            launcher.close()
        record, tail = folder.read_exit_record(), folder.output_tail(most_output + 1)
    text = tail.decode(errors="replace").encode()
    output, is_cut = text[-most_output:].decode(errors="ignore"), len(text) > most_output
    if record is None:
        return Outcome(Ending.LOST, output=output), is_cut
    return Outcome(Ending(record["ending"]), record["code"], record["seconds"], output), is_cut


def _request(step: Step, place: Path, wall: float, scratch: str) -> Request:
    return Request(
        command=command(step, place, wall),
        setup=[],
        needs_setup=False,
        worktree=str(place),
        admin=scratch,
        variables={},
        marker=f"COHORTE_JOB_{os.urandom(8).hex()}",
        commit="",
        access=Access.CHECK,
        driver=None,
        stall=None,
        referenced=[],
        env_files=[],
        stashes=[],
    )
