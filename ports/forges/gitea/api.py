"""Gitea's HTTP API, which Forgejo shares: bounded calls that take the token to one address only."""

import contextlib
import json
import re
from collections.abc import Generator, Iterator, Mapping
from functools import cached_property
from typing import Any

import httpx2

from ....domain.delivery import Remote
from ....domain.text import one_line
from ...http import NOT_SENT, Reply, client_for, exchange, retry_after
from ...local.secrets import masked
from ..forge import ForgeError, Quota, Trouble
from ..tokens import GITEA_VARIABLES, token_of

CALL_SECONDS = 60.0
LARGEST_REPLY = 32 << 20
MOST_PAGES = 1000
PAGE_SIZE = 50
_PROBE_SECONDS = 5.0
_MOST_REDIRECTS = 3
_NEW_TOKEN = "Make a token with the scopes write:repository, read:issue and read:user, and set GITEA_TOKEN to it."


def is_gitea(url: str) -> bool:
    """It is asked with no token."""
    try:
        with client_for(url, _PROBE_SECONDS) as client:
            reply = _exchange(client, client.build_request("GET", f"{url}/api/v1/version"), _PROBE_SECONDS)
        said = json.loads(reply.body)
        if reply.status == 200:
            return bool(re.match(r"v?\d+\.\d|dev", said["version"]))
        return "Only signed in user" in said["message"]
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


class Api:
    def __init__(self, remote: Remote, environ: Mapping[str, str]) -> None:
        self._remote, self._environ = remote, environ
        self._token = ""
        self._client: httpx2.Client | None = None
        self.quota: Quota | None = None

    def __del__(self) -> None:
        if self._client:
            self._client.close()

    def get(self, path: str, **query: str | int) -> Any:
        """None if there is no such thing."""
        reply = self.call("GET", path, query=query, allow=(404,))
        return None if reply.status == 404 else self.decoded(reply)

    def pages(self, path: str, key: str = "", **query: str | int) -> Iterator[Any]:
        """A server may thin a page out after cutting it, count too few, or give all on every page."""
        size, seen = self.page_size, set[int]()
        for page in range(1, MOST_PAGES + 1):
            reply = self.call("GET", path, query={**query, "limit": size, "page": page})
            listed: Any = self.decoded(reply)
            items: list[Any] = (listed[key] if key and key in listed else listed) or []
            fresh = [item for item in items if item and item["id"] not in seen]
            seen.update(item["id"] for item in fresh)
            yield from fresh
            total = reply.headers.get("x-total-count", "")
            if not (total.isdecimal() and page * size < int(total)) and (len(items) != size or not fresh):
                return
        raise ForgeError(Trouble.REFUSED, f"{self._remote.url} lists more than {MOST_PAGES} pages for {path}.")

    @cached_property
    def page_size(self) -> int:
        reply = self.call("GET", "/settings/api", allow=(403, 404))
        return max(1, min(PAGE_SIZE, self.decoded(reply)["max_response_items"])) if reply.status == 200 else PAGE_SIZE

    @contextlib.contextmanager
    def reading(self, changes: bool = False) -> Generator[None]:
        """Around code that takes replies apart."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError):
            raise self._silence("its reply is not what Gitea's API describes", changes) from None

    def call(
        self,
        method: str,
        path: str,
        body: Mapping[str, object] | None = None,
        query: Mapping[str, str | int] | None = None,
        allow: tuple[int, ...] = (),
        tail: int | None = None,
        is_trial: bool = False,
    ) -> Reply:
        """`allow` names the failures that are returned. With `tail`, only so many last bytes are kept."""
        url, changes = self._remote.url, method != "GET" and not is_trial
        self._token = self._token or token_of(self._remote, self._environ, GITEA_VARIABLES)
        if not self._token:
            raise ForgeError(Trouble.DENIED, f"There is no token for {url}: GITEA_TOKEN is not set.", _NEW_TOKEN)
        headers = {"Authorization": f"token {self._token}", "Content-Type": "application/json"}
        content = None if body is None else json.dumps(body).encode()
        try:
            client = self._client = self._client or client_for(url, CALL_SECONDS)
            request = client.build_request(
                method, f"{url}/api/v1{path}", params=query, content=content, headers=headers
            )
            reply = _exchange(client, request, CALL_SECONDS, tail)
            for _ in range(_MOST_REDIRECTS):
                # A renamed repository is followed, and nothing else.
                target = request.url.join(reply.headers.get("location", "/"))
                if reply.status not in (301, 302, 307, 308) or not str(target).startswith(f"{url}/api/v1/"):
                    break
                request = client.build_request(method, target, content=content, headers=headers)
                reply = _exchange(client, request, CALL_SECONDS, tail)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise self._silence(
                str(error) or type(error).__name__, changes and not isinstance(error, NOT_SENT)
            ) from None
        self.quota = _quota(reply.headers)
        if reply.status >= 300 and reply.status not in allow:
            raise self.failure(reply, changes)
        return reply

    def public_text(self, path: str, tail: int) -> bytes:
        """A download among the repository's web pages, if it needs no login."""
        url = f"{self._remote.url}/{self._remote.repository}/{path}"
        with contextlib.suppress(httpx2.HTTPError, OSError), client_for(url, CALL_SECONDS) as client:
            reply = _exchange(client, client.build_request("GET", url), CALL_SECONDS, tail)
            if reply.status == 200 and reply.headers.get("content-type", "").startswith("text/plain"):
                return reply.body
        return b""

    def decoded(self, reply: Reply, changes: bool = False) -> Any:
        try:
            return json.loads(reply.body)
        except (ValueError, RecursionError):
            raise self._silence("its reply is not JSON", changes) from None

    def absolute(self, link: str) -> str:
        return "/".join(self._remote.url.split("/")[:3]) + link if link.startswith("/") else link

    def clean(self, text: str) -> str:
        return masked(text, [self._token])

    def failure(self, reply: Reply, changes: bool = False) -> ForgeError:
        url, status, said = self._remote.url, reply.status, ""
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            said = one_line(self.clean(str(json.loads(reply.body)["message"])))
        message = f"{url} answered {status}: {said}" if said else f"{url} answered {status}."
        wait = retry_after(reply.headers)
        if status == 429 or (status in (403, 503) and wait is not None):
            wait = self.quota.resets_in if wait is None and self.quota else wait
            return ForgeError(Trouble.LIMITED, message, "Try again later.", wait)
        if status >= 500:
            return self._silence(f"it answered {status} {said}".strip(), changes)
        if status in (401, 403):
            return ForgeError(Trouble.DENIED, message, _NEW_TOKEN)
        if status < 400:
            advice = "The token is not sent there. Set the remote, or the forge's `url`, to today's address."
            return ForgeError(Trouble.REFUSED, f"{url} redirects to another address.", advice)
        advice = f"Check that the token's user can see {self._remote.repository}." if status == 404 else ""
        return ForgeError(Trouble.REFUSED, message, advice)

    def _silence(self, why: str, may_have_changed: bool) -> ForgeError:
        message = f"{self._remote.url} gave no usable answer: {one_line(self.clean(why)).rstrip('.')}."
        trouble = Trouble.UNCERTAIN if may_have_changed else Trouble.UNREACHABLE
        return ForgeError(trouble, message, "Check the network, and that the forge is up.")


def _exchange(client: httpx2.Client, request: httpx2.Request, seconds: float, tail: int | None = None) -> Reply:
    return exchange(client, request, seconds, LARGEST_REPLY, tail)


def _quota(headers: httpx2.Headers) -> Quota | None:
    """Gitea has no limit of its own. A proxy in front of it may send the IETF's `RateLimit` field."""
    limits = re.findall(r"\br=([0-9]{1,9}); ?t=([0-9]{1,9})", headers.get("ratelimit", ""))
    return min((Quota(int(left), float(seconds)) for left, seconds in limits), default=None)
