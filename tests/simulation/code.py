"""The port for code, where there is none: it is slow, or has no answer, as the real one may."""

import trio


class SimulatedCode:
    def __init__(self, fate):
        self._fate = fate

    async def ask(self, question, seconds=2.0):
        if self._fate.odds(0.1):
            await trio.sleep(seconds)
            return None
        await trio.lowlevel.checkpoint()
        return question.empty()
