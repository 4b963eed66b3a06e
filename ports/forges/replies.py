"""What GitHub and GitLab say beside an answer: why they refuse, and how much of a quota is left."""

import contextlib
import json
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from .forge import Quota


def reason_in(body: bytes) -> str:
    """Both forges give a `message`; GitHub adds `errors`, and GitLab may give lists and tables in its place."""

    def words(value: Any) -> Iterator[str]:
        match value:
            case {"message": inner}:
                yield from words(inner)
            case {**table}:
                yield from (f"{key} {' '.join(words(inner))}" for key, inner in table.items())
            case [*items]:
                yield from (word for item in items for word in words(item))
            case _:
                yield str(value)

    with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
        given: Any = json.loads(body[: 1 << 16])
        parts = [given[key] for key in ("message", "errors", "error", "error_description") if given.get(key)]
        return ": ".join(words(parts))
    return ""


def quota_in(headers: Mapping[str, str]) -> Quota | None:
    left, reset = (headers.get(f"x-ratelimit-{n}") or headers.get(f"ratelimit-{n}", "") for n in ("remaining", "reset"))
    wait = seconds_until(reset, headers)
    return Quota(int(left), wait) if re.fullmatch("[0-9]{1,9}", left) and wait is not None else None


def seconds_until(given: str, headers: Mapping[str, str]) -> float | None:
    """Seconds, from seconds, a Unix time or a date. Times count by the server's clock, since ours may be wrong."""
    moment = float(given) if re.fullmatch("[0-9]{1,11}", given) else _date(given)
    if moment is None or moment < 1e9:
        return moment
    return max(0.0, moment - (_date(headers.get("date", "")) or time.time()))


def _date(text: str) -> float | None:
    with contextlib.suppress(ValueError, OverflowError):
        if date := parsedate_tz(text):
            return mktime_tz(date)
    return None
