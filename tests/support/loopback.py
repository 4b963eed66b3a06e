"""HTTP on loopback, with a throwaway certificate if asked."""

import json
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=loopback "
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
)


class Answer(NamedTuple):
    status: int
    body: object = None  # bytes, or what JSON can hold
    headers: dict = {}  # noqa: RUF012


class Loopback(ThreadingHTTPServer):
    def __init__(self, serve):
        """`serve` takes the method, target, headers and body. It gives an `Answer`, or None to hang up."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.serve, self.tls = serve, None

    def secure(self, folder):
        """Clients must trust the folder's ca.pem."""
        subprocess.run(_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "ca.pem", folder / "key.pem")

    def finish_request(self, request, client_address):
        try:
            with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
                super().finish_request(connection, client_address)
        except OSError:
            pass  # the client has gone, or does not trust the certificate


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def respond(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] == "chunked":
            size = int(self.rfile.readline(), 16)
            sent += self.rfile.read(size + 2)[:size]
            if not size:
                break
        if not (answer := self.server.serve(self.command, self.path, self.headers, sent)):
            return
        is_raw = isinstance(answer.body, bytes)
        body = answer.body if is_raw else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        usual = {"Content-Type": "text/plain" if is_raw else "application/json", "Content-Length": len(body)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = respond  # noqa: N815

    def log_message(self, *_):
        pass
