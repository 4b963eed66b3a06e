"""The one way to make an agent or a command run."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Protocol

from ..domain.jobs import Job, JobId, Outcome, Presence, Progress

# Takes new progress, and the offset from which to read on.
ProgressSink = Callable[[Sequence[Progress], int], Awaitable[None]]


class Executor(Protocol):
    """A job lives on its own: it outlasts whoever started it, and anyone can attach to it."""

    async def recover(self, open_jobs: Collection[JobId]) -> None:
        """Called first, with the current step of every open attempt. What other attempts held is free."""
        ...

    def lack_of_room(self) -> str | None:
        """Why nothing new should start now, such as a disk that is nearly full. Nothing announces its end."""
        ...

    async def lacks(self, programs: Collection[str]) -> list[str]:
        """Those that no job could run. Each is a bare name or an absolute path."""
        ...

    async def start(self, job: Job) -> None:
        """Starting a job that was already started does nothing."""
        ...

    async def find(self, job: JobId) -> Presence: ...

    async def attach(self, job: JobId, offset: int, sink: ProgressSink) -> Outcome:
        """Returns when the job and all its descendants have ended. May be repeated until the next step starts."""
        ...

    async def steer(self, job: JobId, message: int, text: str) -> bool:
        """Hands a message to a running agent, once for each number. Its receipt comes as progress.

        False if the agent has ended or has no way to listen.
        """
        ...

    async def drafts(self, job: JobId) -> dict[str, str]:
        """The files of code that a running job has written so far, by path, as far as that is cheap to tell."""
        ...

    async def curb(self, job: JobId) -> None:
        """Tells an agent that its budget is spent: it may finish, but asks the model nothing more."""
        ...

    async def stop(self, job: JobId) -> None:
        """Asks the job to end; `attach` tells when it has."""
        ...

    def release(self, job: JobId) -> None:
        """The job's attempt is over, and its work is saved: what it held can serve another."""
        ...
