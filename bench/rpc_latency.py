"""The service: how long a call takes, and how long from a commit to its event at 20 subscribers.

python bench/rpc_latency.py
"""

import contextlib
import json
import socket
import statistics
import time

from rig import PATIENCE, Rig, independent, leave, show

from cohorte.storage import events

SUBSCRIBERS = 20


class Client:
    def __init__(self, rig):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(f"{rig.project.data_dir}/service.sock")
            self.lines = connection.makefile("rwb")
        self.call("initialize", protocol_major=1, protocol_minor=0, client={})

    def call(self, method, **params):
        self.lines.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
        self.lines.flush()
        return json.loads(self.lines.readline())["result"]


def median_ms(action, rounds, before=lambda: None):
    def timed():
        before()
        began = time.perf_counter()
        action()
        return (time.perf_counter() - began) * 1000

    return statistics.median(timed() for _ in range(rounds))


def figures():
    with Rig() as rig:
        rig.plan(independent(3))
        rig.cohorte("fleet", "up", "--foreground")
        rig.cohorte("service", "start")
        client, *others = (Client(rig) for _ in range(SUBSCRIBERS))
        (run,) = client.call("runs.list")["items"]
        yield show("rpc, runs.get", median_ms(lambda: client.call("runs.get", run_id=run["id"]), 100), 10, " ms")
        status = median_ms(lambda: client.call("fleet.status", cwd=str(rig.root)), 10)
        yield show("rpc, fleet.status", status, 250, " ms")
        for each in (client, *others):
            each.call("events.subscribe")
        with contextlib.closing(rig.project.open_database()) as database:
            delay = median_ms(
                lambda: [json.loads(each.lines.readline())["params"] for each in (client, *others)],
                100,
                before=lambda: database.write(lambda tx: events.append(tx, "bench.noted", None)),
            )
        yield show(f"rpc, a live event at the last of {SUBSCRIBERS} subscribers", delay, 25, " ms")


if __name__ == "__main__":
    leave(figures())
