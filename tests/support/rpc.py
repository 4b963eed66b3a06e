"""A client of `cohorte/1`, on real pipes or a real socket."""

import contextlib
import itertools
import json
import socket
import subprocess

from cohorte.storage import events

from .site import COHORTE, PATIENCE

HELLO = {"protocol_major": 1, "protocol_minor": 0, "client": {"name": "test"}}


def frame(to, method, params=None):
    request = {"jsonrpc": "2.0", "id": to, "method": method} | ({} if params is None else {"params": params})
    return json.dumps(request).encode() + b"\n"


def piped(site, *frames):
    """All that `rpc --stdio` answers to these."""
    given = b"".join(frames)
    command = [COHORTE, "rpc", "--stdio"]
    done = subprocess.run(command, input=given, cwd=site.repo, env=site.env, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(line) for line in done.stdout.splitlines()]


def log_events(site, count, project=None, **data):
    with contextlib.closing(site.project.create_database()) as database:

        def write(tx):
            for _ in range(count):
                events.append(tx.of(project or tx.project), "test.noted", None, data=data)

        database.write(write)


class Client:
    def __init__(self, reader, writer, capabilities=()):
        self.reader, self.writer = reader, writer
        self.notifications, self._answers, self._ids = [], {}, itertools.count(1)
        self.hello = self.call("initialize", **HELLO, capabilities=list(capabilities))

    @classmethod
    def on_socket(cls, path):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(path))
            return cls(connection.makefile("rb"), connection.makefile("wb"))

    @classmethod
    def on_stdio(cls, site, *capabilities):
        process = site.start("rpc", "--stdio", stdin=subprocess.PIPE, stderr=None)
        client = cls(process.stdout.buffer, process.stdin.buffer, capabilities)
        client.process = process
        return client

    def close(self):
        self.writer.close()
        self.reader.close()

    def send(self, method, /, **params):
        self.writer.write(frame(to := next(self._ids), method, params))
        self.writer.flush()
        return to

    def answer(self, to):
        while to not in self._answers:
            self._take()
        return self._answers.pop(to)

    def call(self, method, /, **params):
        answer = self.answer(self.send(method, **params))
        assert "result" in answer, answer
        return answer["result"]

    def error(self, method, /, **params):
        return codes(self.answer(self.send(method, **params)))

    def told(self, method):
        return [each["params"] for each in self.notifications if each["method"] == method]

    def listen(self, enough):
        while not enough():
            self._take()

    def _take(self):
        line = self.reader.readline()
        assert 0 < len(line) <= 1 << 20
        if "method" in (said := json.loads(line)):
            self.notifications.append(said)
        else:
            self._answers[said["id"]] = said


def codes(answer):
    return answer["error"]["code"], answer["error"]["data"]["code"]
