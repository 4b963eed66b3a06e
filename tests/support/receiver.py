"""A service on loopback that takes notifications: Slack's at /slack/…, and signed ones at /hook/…."""

import base64
import json
import threading
import time
from typing import NamedTuple

from .loopback import Answer, Loopback
from .site import to_toml, until

KEY = "whsec_" + base64.b64encode(b"a key that only these tests know").decode()
TABLES = {"slack": {"slack": "env:TEAM"}, "webhook": {"webhook": "env:PLACE", "webhook_secret": "env:SEAL"}}


def switch_on(site, *kinds, **more):
    table = {key: value for kind in kinds for key, value in TABLES[kind].items()}
    site.write("cohorte.local.toml", to_toml({"notify": table | more}))


class Received(NamedTuple):
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        return self.json.get("data", self.json)["text"]


class Receiver:
    def __init__(self):
        self.got = {"slack": [], "hook": []}
        self.answers = {"slack": [], "hook": []}  # for the next calls; a function is called for its answer
        self.released = threading.Event()
        self._server = Loopback(self._serve)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.variables = {"TEAM": f"{self.url}/slack/T0/hush1", "PLACE": f"{self.url}/hook/hush2", "SEAL": KEY}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def hang(self):
        self.released.wait()

    def texts(self, name="slack"):
        return [each.text for each in self.got[name]]

    def nth(self, count, name="slack"):
        return until(lambda: self.got[name][count - 1 :], f"post {count} to {name}")[0]

    def _serve(self, _, target, headers, body):
        name = target.split("/")[1]
        self.got[name].append(got := Received(dict(headers), body, time.time()))
        if self.answers[name]:
            return answer() if callable(answer := self.answers[name].pop(0)) else answer
        return Answer(200, b"ok") if got.text else Answer(400, b"no_text")
