"""What `digest` and `notify` print."""

from collections.abc import Iterator

from ...domain.text import counted
from ...workflows.notifying import SWITCHING_ON, Posted


def digest(result: Posted) -> Iterator[str]:
    if not (result.channels or result.silenced_by):
        yield f"Notifications are off. {SWITCHING_ON}"
    yield from _silence(result)
    for each in result.channels:
        if each.posts:
            yield f"Posted {counted(each.notices, 'item')} to the {each.channel} channel."
        if each.trouble:
            kept = f" It keeps {counted(each.spooled, 'outcome')} for the next digest." if each.spooled else ""
            yield f"{each.trouble}{kept}"
        if each.in_doubt:
            yield f"The {each.channel} channel may lack these. `cohorte digest --resend` posts them again."
            yield from (f"  {line}" for line in each.in_doubt)


def notify(result: Posted) -> Iterator[str]:
    yield from _silence(result)
    yield from (each.trouble or f"Posted to the {each.channel} channel." for each in result.channels)


def _silence(result: Posted) -> Iterator[str]:
    if result.silenced_by:
        yield f"Nothing was posted: notifications are silenced by {result.silenced_by}."
