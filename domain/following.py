"""The rules for following a pull request: which comments count, how its description changes, and when to look."""

import re

from .delivery import Comment

SHORTEST_GAP, LONGEST_GAP = 1.0, 60.0
_SECONDS_A_PULL_REQUEST = 0.1
_PRAISE = "lgtm looks good great fine to me thanks thank you thx nice work job ship it approved approve ok okay +1"


def asks_for_work(comment: Comment) -> bool:
    """An approval's own text does not, but a remark on a line does, even in a review that approves."""
    if not comment.may_write or comment.settled or (comment.approves and not comment.path):
        return False
    words = re.findall(r"\+1|\w+", comment.text.casefold())
    is_for_a_bot = re.fullmatch(r"/[\w-]+", comment.text.strip())
    return not (is_for_a_bot or set(words) <= set(_PRAISE.split()))


def refreshed(found: str, old: str, new: str) -> str | None:
    """A description with cohorte's part of it replaced. None if that is the same, or a person has edited it."""
    found, old, new = (text.replace("\r\n", "\n").strip() for text in (found, old, new))
    return found.replace(old, new, 1) if old and old != new and old in found else None


def gap(quiet: float, pull_requests: int) -> float:
    """Seconds until the next look, when nothing has changed for so long."""
    return min(LONGEST_GAP, max(SHORTEST_GAP, quiet / 5, pull_requests * _SECONDS_A_PULL_REQUEST))


def pace(cost: int, left: int, resets_in: float) -> float:
    """The gap at which looks that cost so much use half of the quota that is left."""
    return min(resets_in, 2 * resets_in * cost / max(1, left))
