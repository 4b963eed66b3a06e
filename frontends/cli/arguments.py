"""From words to a call."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from ...workflows.operations import OPERATIONS, Context, RunRequest


class Call(NamedTuple):
    name: str
    function: Callable[[Context, Any], Any]
    request: object
    as_json: bool
    data_dir: str | None


def parse(words: list[str]) -> Call | str:
    """The call to make, or the text that was asked for."""
    if words[:1] == ["__complete"]:  # what the completion scripts call
        from .completion import candidates

        return "\n".join(candidates(words[1:]))
    name, rest = split(words)
    flags = set(rest[: rest.index("--")] if "--" in rest else rest)
    if "--version" in flags:
        from importlib.metadata import version

        number = version("cohorte")
        return as_reply({"version": number}) if "--json" in flags else f"cohorte {number}"
    if name not in OPERATIONS or {"-h", "--help"} & flags:
        from .help import answer

        return answer(name, rest, flags)
    request_type, function = OPERATIONS[name].load()
    if request_type is RunRequest and (plain := read_plainly(rest)):
        return Call(name, function, *plain)
    from .flags import read

    return Call(name, function, *read(name, request_type, rest))


def read_plainly(words: list[str]) -> tuple[RunRequest, bool, str | None] | None:
    """What `flags.read` gives for the usual words of `fleet status`, without the cost of argparse. None for others."""
    values: dict[str, str] = {}
    left = iter(words)
    for word in left:
        if word in ("--run", "--data-dir") and not (value := next(left, "-")).startswith("-"):
            values[word] = value
        elif word != "--json":
            return None
    return RunRequest(values.get("--run")), "--json" in words, values.get("--data-dir")


def as_reply(data: object) -> str:
    return json.dumps({"ok": True, "data": data}, default=vars)


def split(words: list[str]) -> tuple[str, list[str]]:
    """The command's name, and all the other words."""
    name: list[str] = []
    rest: list[str] = []
    for index, word in enumerate(words):
        is_value = index > 0 and words[index - 1] in ("--data-dir", "--run")
        incomplete = not name or any(known.startswith(" ".join(name) + " ") for known in OPERATIONS)
        (name if incomplete and not is_value and not word.startswith("-") else rest).append(word)
    return " ".join(name), rest
