"""An HTTP relay on loopback, in front of a test's own server. It records calls, and fails as it is told to."""

import contextlib
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Relay:
    """`answer(method, path)` may return (status, headers, body) in place of the server's."""

    def __init__(self, port=None):
        self.calls, self.loses_next_change = [], False
        self.answer = lambda method, path: None
        relay = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                relay.calls.append((self.command, self.path, self.headers.get("Authorization")))
                status, headers, content = relay.answer(self.command, self.path) or self.forward(body)
                if relay.loses_next_change and self.command != "GET" and status < 300:
                    relay.loses_next_change = False
                    return
                with contextlib.suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in (headers | {"Content-Length": len(content)}).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

            def forward(self, body):
                with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                    connection.request(self.command, self.path, body or None, dict(self.headers))
                    reply = connection.getresponse()
                    headers = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
                    return reply.status, headers, reply.read()

            do_GET = do_POST = do_PATCH = serve  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
