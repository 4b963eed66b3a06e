"""Jobs that go on by the mock clock, whether or not a supervisor is alive."""

from dataclasses import dataclass, field, replace

import trio

from cohorte.domain.jobs import Ending, Job, Outcome, Presence, Progress
from cohorte.domain.standing import Cause, Halt, Standing

TOKENS = 100  # for each reply


@dataclass
class Life:
    job: Job
    began: float
    ends: float
    outcome: Outcome
    progress: list  # of moments, and what is told at each
    changed: trio.Event = field(default_factory=trio.Event)
    heard: set = field(default_factory=set)

    @property
    def is_running(self):
        return trio.current_time() < self.ends

    @property
    def told(self):
        return [entry for moment, entry in self.progress if moment <= min(self.ends, trio.current_time())]

    def end_early(self, seconds, **how):
        if (moment := trio.current_time() + seconds) < self.ends:
            self.ends, self.outcome = moment, replace(self.outcome, report=None, **how)
            self.ring()

    def ring(self):
        self.changed.set()
        self.changed = trio.Event()


class SimulatedExecutor:
    def __init__(self, cast, fate, watch):
        self._cast, self._fate, self._watch = cast, fate, watch
        self.lives = watch.lives

    def reboot(self):
        for life in self.lives.values():
            life.end_early(0, ending=Ending.LOST, exit_code=None, standing=Standing())

    def lack_of_room(self):
        return None

    async def lacks(self, programs):
        await self._fate.before()
        return []

    async def recover(self, open_jobs):
        await self._fate.before()
        self._watch.adopted(open_jobs)

    async def start(self, job):
        await self._fate.before()
        if job.id not in self.lives:
            self._watch.about_to_start(job)
            now, (seconds, outcome) = trio.current_time(), self._cast.play(job)
            replies = self._fate.randrange(3) if _has_a_driver(job) else 0
            usage = Progress("agent.usage", {"input_tokens": TOKENS, "turns": 1})
            progress = [(now + seconds * (number + 1) / (replies + 1), usage) for number in range(replies)]
            self.lives[job.id] = Life(job, now, now + seconds, outcome, progress)
        await self._fate.after()

    async def find(self, job):
        await self._fate.before()
        life = self.lives.get(job)
        return Presence.ABSENT if life is None else Presence.RUNNING if life.is_running else Presence.ENDED

    async def attach(self, job, offset, sink):
        await self._fate.before()
        life = self.lives[job]
        while True:
            if len(told := life.told) > offset:
                await sink(told[offset:], offset := len(told))
            elif not life.is_running:
                await self._fate.after()
                return replace(life.outcome, seconds=life.ends - life.began + 1e-6)
            else:
                with trio.move_on_at(min([life.ends, *(moment for moment, _ in life.progress[offset:])])):
                    await life.changed.wait()

    async def steer(self, job, message, text):
        await self._fate.before()
        life = self.lives[job]
        if (listens := life.is_running and _has_a_driver(life.job)) and message not in life.heard:
            life.heard.add(message)
            life.progress.insert(len(life.told), (trio.current_time(), Progress("agent.steered", {"message": message})))
            life.ring()
        return listens

    async def drafts(self, job):
        await self._fate.before()
        return {}

    async def curb(self, job):
        await self._fate.before()
        halt = Standing("session", Halt(Cause.BUDGET))
        self.lives[job].end_early(1, ending=Ending.EXITED, exit_code=1, standing=halt)

    async def stop(self, job):
        await self._fate.before()
        self.lives[job].end_early(self._fate.choice([0, 2]), ending=Ending.STOPPED, exit_code=None, standing=Standing())
        await self._fate.after()

    def release(self, job):
        self._watch.released(job)


def _has_a_driver(job):
    return hasattr(job.program, "agent") and job.program.agent.driver != "command"
