"""From an event's time to its arrival, with 50 subscribers and one more that never reads.

python bench/feed_latency.py [--tasks 150]
"""

import argparse
import contextlib
import json
import os
import selectors
import socket
import statistics
import sys
import time
from datetime import datetime
from urllib.parse import urlsplit

from rig import PATIENCE, WRITE, Rig, chain, leave, show, until
from wsproto import ConnectionType, WSConnection
from wsproto.events import AcceptConnection, Request, TextMessage

AGENT = f'if [ $COHORTE_TASK = t0 ]; then read -r _ < "$HOME/gate"; fi; {WRITE}'
SUBSCRIBERS = 50


class Subscriber:
    """It only notes when bytes arrive, and reads them afterwards, so that its own work is not in the figure."""

    def __init__(self, url, buffer=1 << 20):
        self.socket, self._protocol, self._arrivals = socket.socket(), WSConnection(ConnectionType.CLIENT), []
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        self.socket.connect((url.hostname, url.port))
        self.socket.sendall(self._protocol.send(Request(url.netloc, f"{url.path}?{url.query}")))
        while not any(isinstance(each, AcceptConnection) for each in self._protocol.events()):
            self._protocol.receive_data(self.socket.recv(1) or sys.exit("the feed refused a subscriber"))

    def take(self):
        """False at the end."""
        data = self.socket.recv(1 << 16)
        self._arrivals.append((time.time(), data))
        return bool(data)

    def delays(self):
        text = ""
        for arrived, data in self._arrivals[:-1]:
            self._protocol.receive_data(data)
            for part in (each for each in self._protocol.events() if isinstance(each, TextMessage)):
                text += part.data
                if part.message_finished:
                    yield arrived - datetime.fromisoformat(json.loads(text)["time"]).timestamp()
                    text = ""


def listen(subscribers):
    with selectors.DefaultSelector() as selector:
        for each in subscribers:
            selector.register(each.socket, selectors.EVENT_READ, each)
        while selector.get_map():
            for key, _ in selector.select(PATIENCE) or sys.exit("the feed fell silent"):
                if not key.data.take():
                    selector.unregister(key.fileobj)


def figures(tasks=150):
    with Rig(AGENT) as rig, contextlib.ExitStack() as sockets:

        def latest():
            return rig.read(lambda tx: tx.rows("SELECT seq, kind FROM events ORDER BY seq DESC LIMIT 1"))[0]

        os.mkfifo(rig.folder / "gate")
        rig.plan(chain(tasks))
        rig.cohorte("fleet", "up")
        until(lambda: latest()[1] == "agent.turn.started", "the first agent")
        url, first = urlsplit(rig.project.feed_url()), latest()[0]
        stuck, subscribers = Subscriber(url, buffer=1), [Subscriber(url) for _ in range(SUBSCRIBERS)]
        for each in (stuck, *subscribers):
            sockets.enter_context(each.socket)
        (rig.folder / "gate").write_text("\n")
        listen(subscribers)
        rig.expect_merged(tasks)
        delays = [delay * 1000 for each in subscribers for delay in each.delays()]
        if len(delays) != (sent := latest()[0] - first) * SUBSCRIBERS:
            sys.exit(f"{len(delays)} arrivals of {sent} events")
    name, detail = f"feed, {SUBSCRIBERS} subscribers and one stuck: p99", f"median {statistics.median(delays):.1f} ms"
    yield show(name, statistics.quantiles(delays, n=100)[-1], 25, " ms", detail)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int, default=150)
    leave(figures(parser.parse_args().tasks))
