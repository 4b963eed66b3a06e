"""Simulated channels, with a herald and digests that are killed at any step beside a simulated run."""

import contextlib
from collections import Counter, defaultdict
from functools import partial

import trio

from cohorte.actors.herald import Herald
from cohorte.actors.posting import due, in_doubt, poster_of
from cohorte.domain.notices import Channel, Kind, Sort
from cohorte.ports.notifiers.notifier import Fault, NotPosted
from cohorte.storage import approvals, effects, notices

from .running import Simulation

CHANNELS = Channel(Kind.SLACK), Channel(Kind.WEBHOOK)


class Killed(Exception):
    pass


class World:
    """The notifiers, and the store as a process that may die sees it."""

    project = "simulated"

    def __init__(self, simulation):
        self._simulation, self._fate, self.read = simulation, simulation.fate, simulation.store.read
        self._locks, self._limits, self._told = defaultdict(trio.Lock), defaultdict(float), {}
        self.arrived, self.is_rough = {each.kind: [] for each in CHANNELS}, True

    def _odds(self, chance):
        return self.is_rough and self._fate.odds(chance)

    def _may_die(self):
        if self._odds(0.04):
            self._simulation.watch.kinds["posters killed"] += 1
            raise Killed

    async def write(self, transaction):
        told = self._told.pop(trio.lowlevel.current_task(), None)
        self._may_die()
        result = self._simulation.store.write_now(transaction)
        if told:  # a wait that was never recorded binds no one
            self._limits[told[0]] = told[1]
        self._may_die()
        return result

    def alone_on(self, channel):
        return self._locks[channel.kind]

    def new_id(self):
        return f"msg_{self._fate.getrandbits(64)}"

    async def post(self, channel, post):
        require, now = self._simulation.watch.require, self._simulation.now
        require(self.read(lambda tx: effects.find(tx, f"post {post.id}")).state == "intended", "a post with no intent")
        require(now() >= self._limits[channel.kind] - 1e-3, "a post before its Retry-After")
        for number in filter(None, (each.request for each in post.notices)):
            state = self.read(lambda tx, number=number: approvals.find(tx, number)).state
            require(state == "pending", "an answered request was posted")
        await trio.sleep(self._fate.expovariate(2))
        if self._odds(0.1):
            self._told[trio.lowlevel.current_task()] = channel.kind, now() + 20
            raise NotPosted(Fault.PASSING, "it answered 429", wait=20)
        if self._odds(0.2):
            raise NotPosted(self._fate.choice(list(Fault)), "it failed")
        self.arrived[channel.kind].append(post)
        if self._odds(0.1):
            raise NotPosted(Fault.UNCERTAIN, "it gave no answer")


class Notifying(Simulation):
    async def run(self):
        self._world = World(self)
        self.store.write_now(lambda tx: notices.switch_on(tx, (each.kind for each in CHANNELS)))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._again_and_again, 3, self._herald)
            for _ in range(2):
                nursery.start_soon(self._again_and_again, 40, self._digest)
            await super().run()
            nursery.cancel_scope.cancel()
        self._world.is_rough = False
        await self._digest()
        self._judge()

    async def _again_and_again(self, seconds, process):
        while True:
            await trio.sleep(self.fate.expovariate(1 / seconds))
            try:
                await process()
            except* Killed:
                pass

    async def _herald(self):
        await Herald(self._world, self._world, lambda: CHANNELS, partial(trio.sleep, 2)).run()

    async def _digest(self):
        for channel in CHANNELS:
            with contextlib.suppress(NotPosted):
                async with poster_of(self._world, self._world, channel) as poster:
                    await trio.sleep(poster.asked_to_wait())
                    while await poster.post_next(Sort.OUTCOME):
                        pass

    def _judge(self):
        require, read = self.watch.require, self.store.read
        wanted = Counter((e.kind, e.feature) for e in read(lambda tx: notices.events_after(tx, 0, notices.OUTCOMES)))
        require(not [each for each in read(effects.open_intents) if each.kind == "post"], "a post was left open")
        for channel in CHANNELS:
            posts = self._world.arrived[channel.kind]
            if channel.kind is Kind.WEBHOOK:  # its receiver drops an id that it knows
                posts = {each.id: each for each in reversed(posts)}.values()
            got = Counter((n.kind, n.feature) for each in posts if each.sort is Sort.OUTCOME for n in each.notices)
            doubted = read(lambda tx, channel=channel: in_doubt(tx, channel))
            require(got <= wanted, "an outcome was posted twice", got - wanted)
            require(wanted <= got + Counter((r.notice.kind, r.notice.feature) for r in doubted), "an outcome was lost")
            require(not read(lambda tx, channel=channel: due(tx, channel, Sort.OUTCOME)), "an outcome was left")
            asked = Counter(n.request for each in posts for n in each.notices if n.request)
            require(max(asked.values(), default=0) <= 1 + (channel.kind is Kind.SLACK), "a request was repeated")
            self.watch.kinds.update({"requests posted": len(asked), "outcomes in doubt": len(doubted)})
