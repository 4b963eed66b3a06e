"""A command agent that asks a server on loopback for each move."""

import contextlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from . import API_KEY, TOKENS_IN, TOKENS_OUT, Hang, Rig, Turn

AGENT = str(Path(__file__).with_name("command_agent.py"))


class CommandRig(Rig):
    counts_tokens = False  # it tells them in its report, at its end

    def __enter__(self):
        rig = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                move = rig.play(Turn(**json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
                if isinstance(move, Hang):
                    rig.closed.wait()
                    return
                reply = {"move": type(move).__name__, "tokens": [TOKENS_IN, TOKENS_OUT]} | vars(move)
                with contextlib.suppress(ConnectionError):
                    self.send_response(200)
                    self.end_headers()
                    self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.table = {"command": [sys.executable, "-I", AGENT, str(self._server.server_port)]}
        self.env = {"SCRIPTED_API_KEY": API_KEY}
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def is_client(self, process):
        with contextlib.suppress(psutil.Error):
            return AGENT in process.cmdline()


RIG = CommandRig
