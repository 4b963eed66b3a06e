"""All chance in a simulation, and the faults that strike at each call of a port."""

import random

import trio


class Fault(Exception):
    """Put in on purpose."""


class Fate(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        # Each run has weather of its own: a fault that is always there would hide the bugs that need its absence.
        self.kills = self.choices([0, 0.002, 0.006, 0.03], [3, 4, 3, 1])[0]
        self.exceptions = self.choice([0, 0, 0.003, 0.02])
        self.trouble = self.choice([0, 0.1, 0.25, 0.5])  # of agents and checks
        self.yields = self.choices([0.03, 0.15, 0.6], [3, 2, 1])[0]
        self.delivers = seed % 11 == 10
        self.has_a_plan_file = seed % 4 == 3 and not self.delivers
        self.has_hands = seed % 5 == 4
        self.has_guesses = seed % 7 == 6
        self.is_calm = False
        self.supervisor = trio.CancelScope()
        self.killed = self.raised = 0

    def odds(self, chance):
        return self.random() < chance

    def calm(self):
        """From here on nothing goes wrong, so the run must finish."""
        self.kills = self.exceptions = self.trouble = 0
        self.is_calm = True

    async def before(self):
        """A cancelled actor gets no further. Others may go first, or the call may take time."""
        if (luck := self.random()) < self.yields:
            await trio.sleep(self.expovariate(2) if luck < self.yields / 10 else 0)
        else:
            await trio.lowlevel.checkpoint_if_cancelled()
        await self._strike()

    async def after(self):
        """The effect has happened, and its caller may never learn of it."""
        if self.odds(self.yields):
            await trio.lowlevel.cancel_shielded_checkpoint()
        await self._strike(3)

    async def _strike(self, weight=1):
        luck = self.random() / weight
        if luck < self.kills and not self.supervisor.cancel_called:
            self.killed += 1
            self.supervisor.cancel()
        if self.supervisor.cancel_called:
            await trio.lowlevel.checkpoint()
        if 1 / weight - luck < self.exceptions / 3:
            self.raised += 1
            raise Fault
