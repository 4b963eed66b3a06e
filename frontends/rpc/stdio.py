"""The process of `cohorte rpc --stdio`."""

import os
import signal
import sys

import trio

from .host import Host
from .session import Session
from .wires import StandardWire


async def serve(cwd: str, data_dir: str, config_dir: str) -> None:
    async with trio.open_nursery() as nursery:
        await Session(Host(nursery, cwd, data_dir, config_dir or None), StandardWire()).serve()
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to tidy: calls end when their pipes do
    trio.run(serve, sys.argv[1], sys.argv[2], sys.argv[3])
    os._exit(0)  # a thread may still wait for input
