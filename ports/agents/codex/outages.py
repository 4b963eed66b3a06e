"""Which of Codex's errors are outages."""

import re
import time
from datetime import datetime, timedelta
from typing import Any, cast

from ....domain.standing import Cause, Halt
from ..filters import blames_the_prompt
from .install import Table, table

_OVERLOADS = ("serverOverloaded", "internalServerError", "flexUnavailable", "policyCapacityUnavailable")
_NO_ANSWER = ("httpConnectionFailed", "responseStreamConnectionFailed", "responseStreamDisconnected")
# Codex has one code for a limit that resets and for credit that is gone.
_NO_CREDIT = re.compile(r"quota exceeded|out of credits|spend cap|to use codex with your", re.IGNORECASE)
_BROKEN_STREAM = re.compile(
    r"stream disconnected|error sending request|request timed out|connection failed", re.IGNORECASE
)
# A reply that a content filter or the limit on output ended is told as a broken stream, but concerns one task only.
_CUT_REPLY = "Incomplete response returned"
_TRY_AGAIN = re.compile(r"try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)", re.IGNORECASE)


def outage(error: Table, *limits: Table) -> Halt | None:
    """`limits` are those that Codex told, the latest last. A provider's words are dropped: they may quote the key."""
    (kind, status), message = _kind_of(error), str(error.get("message"))
    if kind == "unauthorized" or status == 401:
        return Halt(Cause.LOGIN, "Codex's login or key was refused.")
    if kind == "usageLimitExceeded" or status == 402:
        # The error does not name its limit. To wake too early costs only one try.
        resets = filter(None, (*map(_reset_of, limits), _reset_in(message)))
        resets_at = min((each for each in resets if each > time.time()), default=None)
        is_depleted = limits and str(limits[-1].get("rateLimitReachedType")).endswith("credits_depleted")
        if status == 402 or _NO_CREDIT.search(message) or (is_depleted and not resets_at):
            return Halt(Cause.LOGIN, "Codex's account has no credit left, or its plan does not include Codex.")
        return Halt(Cause.LIMIT, "Codex's usage limit is reached.", resets_at)
    if kind == "rateLimitExceeded" or status == 429:
        return Halt(Cause.LIMIT, "Codex's rate limit is reached.")
    if kind in _OVERLOADS or status >= 500:
        return Halt(Cause.OVERLOAD, "Codex's provider is overloaded.")
    if not status and _CUT_REPLY not in message and (kind in _NO_ANSWER or _BROKEN_STREAM.match(message)):
        return Halt(Cause.OVERLOAD, "Codex's provider does not answer.")
    return None


def gave_up(error: Table, *limits: Table) -> Halt | None:
    """A 403 counts only now: a proxy may give it to a WebSocket, and Codex then goes on over HTTP."""
    if _kind_of(error)[1] == 403:
        if blames_the_prompt(str(error.get("message"))):
            return None
        return Halt(Cause.LOGIN, "Codex's provider denies access (403). Check the key's rights, model and region.")
    return outage(error, *limits)


def _kind_of(error: Table) -> tuple[str, int]:
    """With the status of HTTP, or 0."""
    info: Any = error.get("codexErrorInfo") or ""
    kind = next(iter(cast(Table, info)), "") if isinstance(info, dict) else str(info)
    return kind, table(error, "codexErrorInfo", kind).get("httpStatusCode") or 0


def _reset_of(limits: Table) -> float | None:
    windows = (table(limits, name) for name in ("primary", "secondary"))
    return max((each.get("resetsAt") or 0 for each in windows if each.get("usedPercent", 0) >= 100), default=0) or None


def _reset_in(message: str) -> float | None:
    """It is in local time, with no date if that is today, and cut to the minute."""
    if not (found := _TRY_AGAIN.search(message)):
        return None
    day = found[1] + found[2] if found[1] else f"{datetime.now():%b %d, %Y}"
    try:
        return (datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p") + timedelta(minutes=1)).timestamp()
    except ValueError:
        return None
