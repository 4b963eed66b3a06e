"""The executor on this machine. All that it must remember is in the jobs' folders."""

import contextlib
import os
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

import trio

from ...domain import limits
from ...domain.agents import Driver
from ...domain.jobs import Access, Briefing, Ending, Job, JobId, Outcome, Presence, Progress, Setup
from ..agents.policy import Places
from ..executor import ProgressSink
from ..git.process import GitError
from . import briefing, liveness
from .folder import JobFolder, Request, write_json
from .launching import LauncherLink
from .pool import Pool
from .provisioning import Provisioner, command, due_setup, forget_setup
from .secrets import Redactor

# Preparing and saving worktrees is git's work; more of it at once than this only adds waiting.
_GIT_THREADS = 16
_SAVE_TRIES, _SAVE_PAUSE_SECONDS = 3, 0.5


class LocalExecutor:
    def __init__(self, pool: Pool, provisioner: Provisioner, jobs_folder: str, places: Places) -> None:
        self._pool, self._provisioner, self._jobs_folder, self._places = pool, provisioner, jobs_folder, places
        self._launcher = LauncherLink()
        self._redactor = Redactor(os.environ)
        self._threads = trio.CapacityLimiter(_GIT_THREADS)

    def close(self) -> None:
        self._launcher.close()

    async def recover(self, open_jobs: Collection[JobId]) -> None:
        self._launcher.warm_up()
        in_use: dict[Any, str] = {}
        for job in open_jobs:
            requests = (self._folder(job._replace(step=step)).read_request() for step in range(job.step, -1, -1))
            if request := next(filter(None, requests), None):
                in_use[job.attempt] = request["worktree"]
        await trio.to_thread.run_sync(self._pool.recover, in_use)

    async def start(self, job: Job) -> None:
        await trio.to_thread.run_sync(self._start, job, limiter=self._threads)

    async def find(self, job: JobId) -> Presence:
        await trio.lowlevel.checkpoint_if_cancelled()
        folder = self._folder(job)
        if liveness.find_runner(folder):
            return Presence.RUNNING
        return Presence.ENDED if liveness.is_claimed(folder) else Presence.ABSENT

    async def attach(self, job: JobId, offset: int, sink: ProgressSink) -> Outcome:
        folder = self._folder(job)
        request = folder.read_request()
        if request is None:
            return Outcome(Ending.LOST)
        if request["driver"]:
            await _relay_until_ended(folder, offset, sink)
        else:
            await liveness.runner_ended(folder)
        return await trio.to_thread.run_sync(self._collect, job, folder, request, limiter=self._threads)

    async def steer(self, job: JobId, message: int, text: str) -> bool:
        return await self._tell_driver(job, {"id": message, "text": text})

    async def curb(self, job: JobId) -> None:
        await self._tell_driver(job, {"curb": True})

    async def stop(self, job: JobId) -> None:
        liveness.stop_runner(self._folder(job))
        await trio.lowlevel.checkpoint()

    def release(self, job: JobId) -> None:
        self._pool.release(job.attempt)

    async def _tell_driver(self, job: JobId, entry: dict[str, object]) -> bool:
        folder = self._folder(job)
        request = folder.read_request()
        if not request or request["driver"] in (None, Driver.COMMAND) or await self.find(job) is not Presence.RUNNING:
            return False
        folder.steering.append(entry)
        return True

    def _folder(self, job: JobId) -> JobFolder:
        return JobFolder(f"{self._jobs_folder}/{job}")

    def _start(self, job: Job) -> None:
        folder = self._folder(job.id)
        # The claim comes first: a worktree is never prepared again under a job that has started.
        if liveness.is_claimed(folder):
            return
        worktree = self._pool.prepare(job.id.attempt, job.commit, job.for_gate)
        os.makedirs(folder.path, exist_ok=True)
        self._provisioner.copy_included(worktree.git, worktree.path, job.workshop)
        variables = {f"COHORTE_{name}": value for name, value in job.labels.items()}
        variables |= self._provisioner.variables(worktree, job.workshop)
        if isinstance(job.program, Briefing):
            step = briefing.lay_out(folder, job.program, job.access, self._places)
            driver, stall = job.program.agent.driver, job.program.stall
            variables |= briefing.variables(folder, job.program)
        else:
            step, driver, stall = job.program, None, None
        request = Request(
            command=command(step, worktree.path, job.wall),
            setup=[] if job.setup is Setup.SKIP else due_setup(worktree, job.workshop, job.wall),
            needs_setup=job.setup is Setup.REQUIRED,
            worktree=str(worktree.path),
            variables=variables,
            marker=f"COHORTE_JOB_{os.urandom(8).hex()}",
            commit=job.commit,
            access=job.access,
            driver=driver,
            stall=stall,
        )
        write_json(folder.request, request)
        self._launcher.launch(folder)
        if not liveness.is_claimed(folder):
            raise ChildProcessError(f"no runner could claim {folder.path}")

    def _collect(self, job: JobId, folder: JobFolder, request: Request) -> Outcome:
        record = folder.read_exit_record()
        # Only Linux hands a runner its orphans.
        if record is None or sys.platform != "linux":
            liveness.end_marked(request["marker"])
        ending = Ending(record["ending"]) if record else Ending.LOST
        output = folder.output_tail(limits.OUTPUT_TAIL_BYTES).decode(errors="replace")
        worktree, snapshot = self._pool.at(request["worktree"]), None
        rewrote: list[str] = []
        is_check = request["access"] == Access.CHECK or ending is Ending.UNPREPARED
        for tries_left in reversed(range(_SAVE_TRIES)):
            try:
                if is_check:
                    rewrote = worktree.changed_files() if ending is Ending.EXITED else []
                    worktree.reset_to(request["commit"])
                else:
                    snapshot = worktree.snapshot(request["commit"], f"Work of job {job}\n", Path(folder.path, "attic"))
                break
            except (GitError, OSError) as error:
                self._pool.check_git()
                if tries_left and worktree.exists:
                    time.sleep(_SAVE_PAUSE_SECONDS)
                    continue
                self._pool.retire(job.attempt)
                if not is_check:
                    ending = Ending.UNSAVED if worktree.exists else Ending.LOST
                    where = f"The files stay in {worktree.path}." if worktree.exists else "The worktree was deleted."
                    output += f"\n{error}\n{where}"
                break
        if snapshot:
            forget_setup(worktree, [change.path for change in snapshot.changes])
        result = folder.read_result(limits.REPORT_BYTES)
        report = None if result is None else self._decode_report(result)
        standing, usage = briefing.read_standing(folder, request["driver"], report)
        return Outcome(
            ending,
            exit_code=record["code"] if record else None,
            seconds=record["seconds"] if record else 0,
            output=output,
            report=report,
            snapshot=snapshot,
            rewrote=tuple(rewrote),
            standing=standing,
            usage=usage,
        )

    def _decode_report(self, result: bytes) -> str:
        encoding = "utf-16" if result.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        return self._redactor.whole(result.decode(encoding, errors="replace").encode()).decode()


async def _relay_until_ended(folder: JobFolder, offset: int, sink: ProgressSink) -> None:
    ended = False

    async def await_the_end() -> None:
        nonlocal ended
        await liveness.runner_ended(folder)
        ended = True
        os.write(bell, b".")

    bell = folder.progress.listen()
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(await_the_end)
            while True:
                was_over = ended
                entries, read_to = folder.progress.read(offset)
                if read_to > offset:
                    await sink(list(filter(None, map(_as_progress, entries))), offset := read_to)
                elif was_over:
                    break
                else:
                    await trio.lowlevel.wait_readable(bell)
                    with contextlib.suppress(BlockingIOError):
                        os.read(bell, 1 << 16)
    finally:
        os.close(bell)


def _as_progress(entry: Any) -> Progress | None:
    """An agent can reach its folder, so only a job's own kinds of event are believed."""
    match entry:
        case {"kind": str(kind), "data": dict()} if kind.startswith("agent.") or kind == "attempt.nudged":
            return Progress(kind, entry["data"])
        case _:
            return None
