"""The agent's process. Its error output may tell of an outage, and its output must hold only messages."""

import contextlib
import json
import subprocess
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence

import trio

from .. import rpc

_KEPT_BYTES = 2_000

Lines = Callable[[str], None]


class _Peer(rpc.Peer):
    logged: Lines
    strayed: Lines

    async def _keep_stderr(self) -> None:
        assert self.process.stderr
        rest = b""
        async for chunk in self.process.stderr:
            self._stderr = (self._stderr + chunk)[-_KEPT_BYTES:]
            *lines, rest = (rest[:_KEPT_BYTES] + chunk).split(b"\n")
            for line in lines:
                self.logged(line.decode(errors="replace"))
        self._stderr_ended.set()

    def _take(self, line: bytes, nursery: trio.Nursery) -> bool:
        if text := line.decode(errors="replace").strip():
            try:
                is_message = isinstance(json.loads(text), dict)
            except (ValueError, RecursionError):
                is_message = False
            if not is_message:
                self.strayed(text)
        return super()._take(line, nursery)


@contextlib.asynccontextmanager
async def spawn(
    command: Sequence[str],
    environment: Mapping[str, str],
    notified: rpc.Notified,
    asked: rpc.Asked,
    logged: Lines,
    strayed: Lines,
) -> AsyncGenerator[rpc.Peer]:
    """As `rpc.spawn`. `logged` gets each line of error output, and `strayed` each line of output that is no message."""
    pipe = subprocess.PIPE
    process = await trio.lowlevel.open_process(command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        async with trio.open_nursery() as nursery:
            peer = _Peer(process, notified, asked)
            peer.logged, peer.strayed = logged, strayed
            nursery.start_soon(peer.serve)
            yield peer
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await rpc._end(process)  # pyright: ignore[reportPrivateUsage]
