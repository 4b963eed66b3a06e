"""What `init` did. Its findings were shown before it asked."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...workflows.init import Initialised
    from .views import Lines


def init(result: Initialised) -> Lines:
    names = " and ".join(result.files)
    if result.outcome == "written":
        yield f"Wrote {names}."
        if spec := next((name for name in result.files if "/" in name), None):
            yield f"Describe a feature in {spec}, and remove its `draft` line."
    elif result.outcome == "unchanged":
        yield "There is nothing to add to cohorte.toml."
    elif result.outcome == "unasked":
        yield f"Nothing was written, since there is no terminal to ask on. --yes writes {names}."
    else:
        yield "Nothing was written."
    if result.outcome != "previewed":
        yield f"Its V3 profile, for `cohorte loop`, is {result.profile_path}."
    yield f"Next: {result.next_command}"
