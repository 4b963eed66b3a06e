"""Telling an outage from an error. The protocol has a code only for a missing login, so the rest is read from words."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace

from ....domain.standing import Cause, Halt
from ....domain.text import one_line
from ..filters import blames_the_prompt

_AUTH_REQUIRED = -32000
_CODES = {
    _AUTH_REQUIRED: Cause.LOGIN,
    401: Cause.LOGIN,
    402: Cause.LOGIN,
    429: Cause.LIMIT,
    503: Cause.OVERLOAD,
    529: Cause.OVERLOAD,
}
_STATUS = re.compile(r"(?:status|code|http|error)\W{0,4}([45]\d\d)\b", re.IGNORECASE)
_WORDS = {
    Cause.LOGIN: r"unauthori[sz]ed|unauthenticated|authentication[ _](?:required|failed|error|credentials)"
    r"|(?:invalid|incorrect|missing)[ _](?:x-)?api[ _-]?key"
    r"|api[ _-]?key[ _](?:is )?(?:not valid|invalid|missing|expired)"
    r"|not logged in|token (?:has |is )?expired|credit balance|insufficient (?:balance|credits)",
    Cause.LIMIT: r"(?:rate|usage)[ _-]?limit|(?<!disk )quota|too many requests|resource.{1,10}exhausted"
    r"|exhausted your capacity",
    Cause.OVERLOAD: r"overloaded|service[ _]unavailable|high demand",
}
# Not the error's own code: Gemini CLI gives 500 for whatever it cannot name.
_OUT_OF_ORDER = re.compile(
    r"(?:status|code|http|error)\W{0,4}50[024]\b|fetch failed|(?:cannot|unable to) connect to (?:the )?API"
    r"|\b(?:ECONNREFUSED|ECONNRESET|ENOTFOUND|EAI_AGAIN|ETIMEDOUT)\b",
    re.IGNORECASE,
)
_WAIT = re.compile(
    r"(?:retry|try again|resets?) (?:in|after) ((?:\d{1,9}(?:\.\d+)? ?[a-z]+,? ?(?:and )?)+)", re.IGNORECASE
)
_SECONDS = {
    "ms": 0.001,
    "mil": 0.001,
    "s": 1,
    "sec": 1,
    "m": 60,
    "min": 60,
    "h": 3600,
    "hou": 3600,
    "d": 86400,
    "day": 86400,
}


def outage(text: str, code: object = None) -> Halt | None:
    codes = [code, *map(int, _STATUS.findall(text))]
    by_code = (_CODES.get(each) for each in codes if isinstance(each, int))
    by_words = (cause for cause, words in _WORDS.items() if re.search(words, text, re.IGNORECASE))
    if not (cause := next(filter(None, (*by_code, *by_words)), None)):
        return None
    return Halt(cause, one_line(text, 300), _reset_time(text) if cause is Cause.LIMIT else None)


def gave_up(text: str, code: object, headers: Mapping[str, object] | None = None) -> Halt | None:
    """A server's other errors, and a broken connection, count only now: the agent's retries outlast most of them."""
    is_forbidden = code == 403 or "403" in _STATUS.findall(text)
    if is_forbidden and blames_the_prompt(text):  # first, since it may quote the prompt
        return None
    if halt := outage(text, code):
        seconds = _asked_wait(headers or {}) if halt.cause is Cause.LIMIT else 0
        return replace(halt, resets_at=time.time() + seconds) if seconds else halt
    if is_forbidden:
        return Halt(Cause.LOGIN, one_line(text, 300))
    return Halt(Cause.OVERLOAD, one_line(text, 300)) if _OUT_OF_ORDER.search(text) else None


def _asked_wait(headers: Mapping[str, object]) -> float:
    named = {name.lower(): str(value).strip() for name, value in headers.items()}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(?:\.[0-9]+)?", named.get(name, "")):
            return float(named[name]) * unit
    return 0


def _reset_time(text: str) -> float | None:
    told = _WAIT.search(text)
    parts = re.findall(r"([\d.]+) ?([a-z]+)", told[1].lower()) if told else []
    seconds = sum(float(number) * _SECONDS.get(unit[:3], 0) for number, unit in parts)
    return time.time() + seconds if seconds else None
