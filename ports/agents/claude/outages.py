"""Tells an outage from Claude's errors. By itself, the client retries most of them for three minutes."""

import re

from ....domain.standing import Cause, Halt
from ..filters import blames_the_prompt

_BY_ERROR = {
    "authentication_failed": Cause.LOGIN,
    "billing_error": Cause.LOGIN,
    "oauth_org_not_allowed": Cause.LOGIN,
    "account_on_hold": Cause.LOGIN,
    "cloud_credential_error": Cause.LOGIN,
    "rate_limit": Cause.LIMIT,
    "overloaded": Cause.OVERLOAD,
}
_BY_STATUS = {401: Cause.LOGIN, 402: Cause.LOGIN, 429: Cause.LIMIT, 503: Cause.OVERLOAD, 529: Cause.OVERLOAD}
# The refusals that make an outage. After the first 401 the client refreshes its token.
_REFUSALS = {Cause.LOGIN: 2, Cause.LIMIT: 4, Cause.OVERLOAD: 3}
_OWN_DELAY_MS = 625  # the most that the client waits unasked before its first retry; then it doubles
# The API tells a spend limit of the user's own as a bad request, and the tier's monthly one as a rate limit.
_SPEND_LIMIT = re.compile(r"You have reached your (?:specified (?:workspace )?)?API usage limits")


class OutageWatch:
    def __init__(self) -> None:
        self.resets_at: float | None = None
        self.error: str | None = None
        self.has_api_key = self._was_told_to_wait = False
        self._run: list[Cause | None] = []

    def retrying(self, attempt: int, status: int | None, error: str | None, delay_ms: float) -> Halt | None:
        cause = _cause(status, error)
        self._run = [*self._run[: attempt - 1], cause]
        self._was_told_to_wait = (attempt > 1 and self._was_told_to_wait) or delay_ms > _OWN_DELAY_MS << (attempt - 1)
        # A rate limit names a wait. A key's monthly cap names none, and only the client's last error has its words.
        if cause is Cause.LIMIT and self.has_api_key and not self._was_told_to_wait:
            return None
        return self._halt(cause, "") if cause and self._run.count(cause) >= _REFUSALS[cause] else None

    def gave_up(self, status: int | None, text: str) -> Halt | None:
        """A server's other errors, and a broken connection, count only now: its own retries outlast most of them."""
        if status == 403 and blames_the_prompt(text):
            return None
        cause = Cause.LOGIN if _SPEND_LIMIT.search(text) else _cause(status, self.error)
        if not cause and self.error == "server_error":
            cause = Cause.OVERLOAD
        return self._halt(cause, text) if cause else None

    def _halt(self, cause: Cause, text: str) -> Halt:
        return Halt(cause, text, self.resets_at if cause is Cause.LIMIT else None)


def _cause(status: int | None, error: str | None) -> Cause | None:
    return _BY_STATUS.get(status or 0) or _BY_ERROR.get(error or "")
