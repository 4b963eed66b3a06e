"""A description within a forge's limit."""

_CUT = "\n\n[The rest is too long for the forge.]\n"
_LONGEST_MARK = 500


def fitted(body: str, limit: int) -> str:
    """A last line that is an HTML comment is kept, since it may be what the pull request is known by."""
    if len(body) <= limit:
        return body
    last = body.rstrip().rpartition("\n")[2]
    end = _CUT + (f"\n{last}" if last.startswith("<!--") and len(last) <= _LONGEST_MARK else "")
    return body[: limit - len(end)] + end
