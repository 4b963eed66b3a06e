"""The JSON object that ends a reply, for clients that have no other way to report."""

import json
from typing import Any

from ...domain import limits

_MOST_TRIES = 2_000


def last_object(text: str) -> dict[str, Any] | None:
    """Only one that stands last counts, bare or in a fence: JSON that a reply merely quotes is no report."""
    tail = text[-limits.REPORT_BYTES :].rstrip().rstrip("`").rstrip()
    start = len(tail) if tail.endswith("}") else 0
    for _ in range(_MOST_TRIES):
        if (start := tail.rfind("{", 0, start)) < 0:
            break
        try:
            found, end = json.JSONDecoder().raw_decode(tail, start)
        except (ValueError, RecursionError):
            continue
        if end == len(tail):
            return found
    return None
