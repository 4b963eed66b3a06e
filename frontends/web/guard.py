"""What every request must pass, and the headers of every answer."""

import secrets
import time

import trio
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...workflows.dashboard import Address
from ..rpc import peers

_TICKET_SECONDS = 120.0
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cache-control", b"no-store"),  # every address holds the token
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Guard:
    """The token is in each address. A cookie would also be sent to every other port of this machine."""

    def __init__(self, app: ASGIApp, address: Address, data_dir: str) -> None:
        self._app, self._address, self._data_dir = app, address, data_dir
        port = "" if address.port == 80 else f":{address.port}"
        self._hosts = [f"{name}{port}" for name in ("127.0.0.1", "localhost")]
        self._origins = [f"http://{host}" for host in self._hosts]
        self._ticket, self._ticket_ends = "", 0.0

    def ticket_url(self) -> str:
        """It leads to the page once. A browser is started with it, since anyone can read a process's arguments."""
        self._ticket, self._ticket_ends = secrets.token_urlsafe(24), time.monotonic() + _TICKET_SECONDS
        return f"{self._origins[0]}/?ticket={self._ticket}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"].endswith("http.response.start"):
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        answer = await self._own_answer(HTTPConnection(scope))
        await (answer or self._app)(scope, receive, send_with_headers)

    async def _own_answer(self, request: HTTPConnection) -> Response | None:
        hosts, port = request.headers.getlist("host"), self._address.port
        if len(hosts) != 1 or hosts[0].lower() not in self._hosts:
            forwarding = f"Through ssh, keep the port: ssh -L {port}:127.0.0.1:{port}"
            return _forbidden(f"The dashboard answers only as {' or '.join(self._hosts)}. {forwarding}")
        if any(origin not in self._origins for origin in request.headers.getlist("origin")):
            return _forbidden("Another site may not call the dashboard.")
        has_token = _same(request.query_params.get("token", ""), self._address.token)
        if not has_token and not self._has_ticket(request):
            return _forbidden("The token is missing or wrong. Open the whole address that `cohorte ui` printed.")
        if objection := await trio.to_thread.run_sync(peers.tcp_objection, request["client"], port, self._data_dir):
            return _forbidden(objection)
        if has_token:
            return None
        if not self._has_ticket(request):  # another request took it meanwhile
            return _forbidden("This link has been used. Open the address that `cohorte ui` printed.")
        self._ticket_ends = 0.0
        return RedirectResponse(f"/?token={self._address.token}", 303)

    def _has_ticket(self, request: HTTPConnection) -> bool:
        is_valid = request["type"] == "http" and time.monotonic() < self._ticket_ends
        return is_valid and _same(request.query_params.get("ticket", ""), self._ticket)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _forbidden(why: str) -> Response:
    return PlainTextResponse(f"{why}\n", 403)
