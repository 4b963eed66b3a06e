"""From words to a request. Flags and help come from the request's own fields."""

import argparse
import json
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, NamedTuple, NoReturn, get_args

from ...domain.errors import UsageError
from ...domain.text import nearest, one_line
from ...workflows.operations import OPERATIONS, Context

_ABOUT = "cohorte runs a fleet of coding agents in git worktrees, and lands checked, reviewed work."
_SHARED = {
    "--json": "print one JSON object",
    "--data-dir DIR": "keep state and worktrees here (or set COHORTE_DATA_DIR)",
    "-h, --help": "show help; after a command, its own",
    "--version": "show the version",
}


class Call(NamedTuple):
    name: str
    function: Callable[[Context, Any], Any]
    request: object
    as_json: bool
    data_dir: str | None


class _Parser(argparse.ArgumentParser):
    def __init__(self, name: str, summary: str) -> None:
        # With a width given, argparse does not import shutil, which costs as much as the database.
        def formatter(prog: str) -> argparse.HelpFormatter:
            return argparse.HelpFormatter(prog, max_help_position=28, width=100)

        super().__init__(f"cohorte {name}", description=summary, allow_abbrev=False, formatter_class=formatter)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{one_line(message)}.", f"See `{self.prog} --help`.")


def parse(words: list[str]) -> Call | str:
    """The call to make, or the text that was asked for."""
    name, rest = _split(words)
    if "--version" in rest:
        from importlib.metadata import version

        number = version("cohorte")
        return json.dumps({"ok": True, "data": {"version": number}}) if "--json" in rest else f"cohorte {number}"
    if name not in OPERATIONS:
        return _overview(name, rest)
    request_type, function = OPERATIONS[name].load()
    parser = _Parser(name, OPERATIONS[name].summary)
    for each in fields(request_type):
        _declare(parser, each)
    parser.add_argument("--json", action="store_true", help=_SHARED["--json"] + " a line" * OPERATIONS[name].streams)
    parser.add_argument("--data-dir", metavar="DIR", help=_SHARED["--data-dir DIR"])
    values = vars(parser.parse_intermixed_args(rest))
    as_json, data_dir = values.pop("json"), values.pop("data_dir")
    given = {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}  # pyright: ignore[reportUnknownArgumentType, reportUnknownVariableType]
    return Call(name, function, request_type(**given), as_json, data_dir)


def _split(words: list[str]) -> tuple[str, list[str]]:
    """The command's name, and all the other words."""
    name: list[str] = []
    rest: list[str] = []
    for index, word in enumerate(words):
        is_value = index > 0 and words[index - 1] in ("--data-dir", "--run")
        incomplete = not name or any(known.startswith(" ".join(name) + " ") for known in OPERATIONS)
        (name if incomplete and not is_value and not word.startswith("-") else rest).append(word)
    return " ".join(name), rest


def _declare(parser: argparse.ArgumentParser, field: Field[Any]) -> None:
    about = field.metadata
    settings: dict[str, Any] = {"default": field.default, "help": about["meaning"]}
    if field.type is bool:
        settings["action"] = "store_true"
    else:
        settings |= {"type": (get_args(field.type) or (field.type,))[0], "metavar": about["metavar"]}
    if "bare" in about:
        settings |= {"nargs": "?", "const": about["bare"]}
    if about.get("positional"):
        parser.add_argument(field.name, nargs="*" if field.default == () else "?", **settings)
    else:
        flags = filter(None, [about.get("short"), "--" + field.name.replace("_", "-")])
        parser.add_argument(*flags, **settings)


def _overview(name: str, rest: list[str]) -> str:
    listed = {each: operation.summary for each, operation in OPERATIONS.items() if each.startswith(f"{name} ".lstrip())}
    if not listed:
        by_verb = {each.split()[-1]: each for each in OPERATIONS} | {"fleet": "fleet"}
        verb = nearest(name.rpartition(" ")[2], by_verb)
        guess = f"Did you mean `{by_verb[verb]}`? " if verb else ""
        raise UsageError(f"There is no command `{one_line(name)}`.", f"{guess}`cohorte --help` lists them.")
    if rest and not {"-h", "--help"} & set(rest):
        raise UsageError("No command was given.", "`cohorte --help` lists them.")
    commands, options = ([f"  {key:16}{text}" for key, text in table.items()] for table in (listed, _SHARED))
    return "\n".join([_ABOUT, "", "usage: cohorte COMMAND [OPTIONS]", "", *commands, "", *options])
