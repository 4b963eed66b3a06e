"""What all forges share about CI: the state of a commit, and a log as plain text."""

import re
from collections.abc import Iterable

from ...domain.delivery import Ci, CiJob
from ...domain.text import printable

_ESCAPES = r"\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
_TIME = r"\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z ?"


def ci_of(jobs: Iterable[CiJob]) -> Ci:
    """One red job is enough, though others still run."""
    states = {job.state for job in jobs}
    return next((state for state in (Ci.FAILED, Ci.PENDING, Ci.PASSED) if state in states), Ci.NONE)


def plain_log(text: str, limit: int) -> str:
    """Its last `limit` characters, without colours, the time of each line, or what a carriage return overwrote."""
    lines = re.sub(f"(?m)^{_TIME}", "", re.sub(_ESCAPES, "", text)).split("\n")
    plain = printable("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))
    return plain[max(0, len(plain) - limit) :]
