"""What `code routes` prints."""

from collections.abc import Iterator

from ...domain.text import counted, one_line
from ...workflows.code.routes import Routes

_WIDEST = 48  # a longer cell moves only the rest of its own row


def routes(result: Routes) -> Iterator[str]:
    rows = [
        (
            each.method,
            one_line(each.pattern),
            one_line(each.handler) or "(inline)",
            f"{each.handler_path or each.path}:{each.handler_line or each.line}",
            each.framework + (f" @{each.branch}" if each.branch else ""),
        )
        for each in result.routes
    ]
    widths = [min(_WIDEST, max(map(len, column))) for column in zip(*rows, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    if left := result.omitted.get("routes"):
        yield f"{counted(left, 'route')} left out. Give a filter, or a larger --budget."
    elif not rows:
        yield f"No route matches, of {result.total}." if result.total else "No web routes were found."
