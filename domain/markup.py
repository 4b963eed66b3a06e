"""Text from specs and agents, made so that a forge shows it and obeys none of it.

A word joiner breaks up whatever has a meaning there. It is invisible, also in code, and unlike an escape it still
works when the forge copies the text into a commit message.
"""

import re

from .text import one_line, printable

_JOINER = "\u2060"
_OURS = r"cohorte(?=-[a-z]{1,20}\s{0,9}:)|<(?=!--)|this(?= reverts commit)|^[ \t]{0,9}/(?=[a-z])"
_THEIRS = (
    r"@(?=\S)",  # a mention
    r"<(?=[a-z/!?])|&(?=#|\w{1,32};)",  # HTML
    r"\](?=[(:])|\[(?=\[|skip|ci.skip|no.ci|actions.skip|issue:)",  # a link or an image; a word to CI
    r"[#!](?=\d)|\bgh(?=-\d)|/(?=(?:issues|pulls?|merge_requests|work_items)/\d)",  # what a keyword could close
    r"(?:clos|fix|resolv|implement)(?=[a-z]{0,3}:? {1,9}(?:issues? )?(?-i:[A-Z0-9_]{2,20})-\d)",  # or in Jira
)
_FLAGS = re.IGNORECASE | re.MULTILINE


def inert(text: str, limit: int = 10_000) -> str:
    """It keeps its lines."""
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    return _broken(printable("\n".join(text.splitlines())), "|".join((_OURS, *_THEIRS)))


def inert_line(text: str, limit: int = 300) -> str:
    return inert(one_line(text, limit), limit)


def inert_title(text: str, limit: int) -> str:
    """Some forges take its first word as the order to make a draft."""
    return _broken(inert_line(text, limit), r"^[\[(]?[dw](?=(?:raft|ip)\b)")[:limit]


def unforged(markdown: str) -> str:
    """For Markdown that is meant as such: only cohorte's own signs and quick actions are broken up."""
    return _broken(printable("\n".join(markdown.splitlines())), _OURS)


def code(text: str, limit: int = 200) -> str:
    line = inert_line(text, limit)
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", line))])
    return f"`{line}`" if ticks == "`" else f"{ticks} {line} {ticks}"


def _broken(text: str, pattern: str) -> str:
    return re.sub(pattern, rf"\g<0>{_JOINER}", text, flags=_FLAGS)
