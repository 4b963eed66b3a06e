"""What `check` prints."""

from collections.abc import Iterator

from ...workflows.v3.checking import CheckReport


def check(result: CheckReport) -> Iterator[str]:
    if result.truncated:
        yield "[The start of the output is cut off.]"
    yield from result.output.splitlines()
    why = result.environment_issue or (result.exit_code and f"exit code {result.exit_code}")
    yield f"{result.check_id}: {result.status}" + (f" ({why.replace('_', ' ')})" if why else "")
