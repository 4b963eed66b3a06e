"""The built page. It is held in memory, so no request names a path on disk."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from importlib import resources
from importlib.resources.abc import Traversable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

_INDEX = "index.html"
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".txt": "text/plain",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}
_REFERENCE = re.compile(rb'\b(src|href)="\.?/([\w./-]+)"')
_NOT_BUILT = "This copy of cohorte has no built page. Run `npm ci && npm run build` in frontends/dashboard.\n"


class Page:
    def __init__(self, token: str) -> None:
        folder = resources.files(__name__.rpartition(".")[0]) / "static"
        self._files = dict(_read(folder)) if folder.is_dir() else {}
        self.id = sha256(b"\0".join(self._files.values())).hexdigest()[:12]
        if index := self._files.get(_INDEX):
            self._files[_INDEX] = _REFERENCE.sub(
                lambda found: b'%s="/%s?token=%s"' % (found[1], found[2], token.encode()), index
            )

    async def answer(self, request: Request) -> Response:
        name: str = request.path_params["name"] or _INDEX
        if name in self._files:
            kind = _TYPES.get(os.path.splitext(name)[1], "application/octet-stream")
            return Response(self._files[name], media_type=kind)
        if name == _INDEX:
            return PlainTextResponse(_NOT_BUILT, 503)
        if name in ("events", "rpc"):
            return PlainTextResponse("This is a websocket.\n", 426, {"upgrade": "websocket"})
        return PlainTextResponse("There is nothing here.\n", 404)


def _read(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in sorted(folder.iterdir(), key=lambda each: each.name):
        if entry.is_dir():
            yield from _read(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.read_bytes()
