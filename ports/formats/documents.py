"""Reading a text or TOML file however it was saved, and saying in plain words what is wrong with one."""

import codecs
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, NamedTuple, Self, TypeVar, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import ErrorDetails

from ...domain import limits, scope
from ...domain.errors import Refusal
from ...domain.text import nearest, one_line

M = TypeVar("M", bound=BaseModel)

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# tomllib takes quadratic time over a key with thousands of dots.
_DEEP_KEY = re.compile(
    rf"""(?:^[ \t\[]*+|[{{,][ \t]*+)(?:(?:[\w-]++|"[^"\n]{{0,99}}+"|'[^'\n]{{0,99}}+')[ \t]*+\.[ \t]*+){{{limits.NESTING}}}""",  # noqa: E501
    re.MULTILINE,
)
# A character of a command, or a quoted part of it.
_PIECE = r"""(?:[^'"\\]|\\[\s\S]|'[^']*'|"(?:[^"\\]|\\[\s\S])*")"""
_ODD_SPACE = rf"^{_PIECE}*?[\xa0\u202f\u3000]"
_EXPECTED = {
    "string_type": "must be text in quotes",
    "int_type": "must be a whole number, without quotes",
    "bool_type": "must be true or false, without quotes",
    "list_type": 'must be a list, such as ["a", "b"]',
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "string_too_short": "must not be empty",
}


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    @classmethod
    def blank(cls) -> Self:
        """Only defaults. Validating an empty table would first build its validator, which takes milliseconds."""
        return cls.model_construct()


def _split_command(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        words, as_typed = shlex.split(value), shlex.split(value, posix=False)
    except ValueError as error:
        raise ValueError(f"cannot be split into words ({str(error).lower()})") from None
    if not value.isascii() and re.match(_ODD_SPACE, value):  # it looks like two words, and would run as one
        raise ValueError("holds a no-break or other unusual space: type a plain one, or put that word in quotes")
    if operator := next((word for word in as_typed if word in ("&&", "||", "|", ">", ">>", "<", "2>&1")), None):
        raise ValueError(f'holds `{operator}`, but no shell runs: write ["sh", "-c", "…"]')
    return words


def _runnable(words: list[str]) -> list[str]:
    if not words or not words[0]:
        raise ValueError("must name a program")
    if any("\0" in word for word in words):
        raise ValueError("holds a NUL character")
    return words


# The rules above and those of `scope.normalise`, for JSON Schema. Patterns keep to what Python and JavaScript share.
NO_NUL = r"^[^\x00]*$"
_NO_PROGRAM = r"""^\s*(?:$|(?:''|"")+(?:\s|$))"""
_OPERATOR = rf"^(?:{_PIECE}*\s)?(?:&&|\|\|?|>>?|<|2>&1)(?:\s|$)"
COMMAND_SCHEMA: dict[str, Any] = {
    "anyOf": [
        {
            "type": "string",
            "pattern": f"^{_PIECE}*$",
            "not": {"pattern": rf"\x00|{_ODD_SPACE}|{_NO_PROGRAM}|{_OPERATOR}"},
        },
        {
            "type": "array",
            "minItems": 1,
            "items": {"type": "string", "pattern": NO_NUL},
            "allOf": [{"prefixItems": [{"minLength": 1}]}],
        },
    ]
}
PATH_SCHEMA: dict[str, Any] = {
    "type": "string",
    "maxLength": limits.TOUCHES_LENGTH,
    "not": {
        "pattern": r"^\s*$|\x00|^(?:/|~/|~$|[A-Za-z]:[\\/]|\.\.\\|(?:\./+)*\.\.(?:/|$))|(?:^|/)\.[gG][iI][tT](?:/|$)"
    },
}

Command = Annotated[
    list[str], BeforeValidator(_split_command), AfterValidator(_runnable), WithJsonSchema(COMMAND_SCHEMA)
]


def _normalised(entries: list[str]) -> list[str]:
    found: list[str] = []
    for entry in entries:
        try:
            found.append(scope.normalise(entry))
        except ValueError as error:
            raise ValueError(f"has `{one_line(entry, 120)}`, which {error}; give a path from its root") from None
    return found


Paths = Annotated[list[str], AfterValidator(_normalised), WithJsonSchema({"type": "array", "items": PATH_SCHEMA})]
Title = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), WithJsonSchema({"type": "string", "pattern": r"\S"})
]


def bad_file(label: str, problem: str, remediation: str) -> Refusal:
    return Refusal(f"{label}: {problem}.", remediation, details={"file": label})


class Saved(NamedTuple):
    """A file as it was saved: `raw` has its byte-order mark and line endings, so it encodes to the same bytes."""

    raw: str
    encoding: str

    @property
    def text(self) -> str:
        return self.raw.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")

    @property
    def data(self) -> bytes:
        return self.raw.encode(self.encoding)


def read_text(path: Path, label: str) -> str:
    return read_saved(path, label).text


def read_saved(path: Path, label: str) -> Saved:
    limit = limits.EXPORT_BYTES if path.suffix.lower() in (".jsonl", ".ndjson") else limits.FILE_BYTES
    try:
        if path.exists() and not path.is_file():
            raise bad_file(label, "this is not a file", "Name a file.")
        with path.open("rb") as file:
            data = file.read(1 << 16)  # a read allots all that it asks for
            data += file.read(limit + 1 - len(data)) if len(data) == 1 << 16 else b""
    except OSError as error:
        raise bad_file(label, f"it cannot be read ({error.strerror})", "Check its path and permissions.") from None
    return decoded(data, label, limit)


def decoded(data: bytes, label: str, limit: int = limits.FILE_BYTES) -> Saved:
    if len(data) > limit:
        raise bad_file(label, f"it is over the limit of {limit >> 20} MiB", "Split it into several files.")
    encoding = encoding_of(data)
    try:
        return Saved(data.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise bad_file(label, f"line {line} is not valid {encoding.upper()}", "Save the file as UTF-8.") from None


def encoding_of(data: bytes) -> str:
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and 0 in data[:2] and any(data[:2]):
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    return encoding


def read_toml(path: Path, label: str) -> dict[str, Any]:
    return parse_toml(read_text(path, label), label)


def parse_toml(text: str, label: str) -> dict[str, Any]:
    too_deep = bad_file(label, f"it nests deeper than the limit of {limits.NESTING}", "Flatten it.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        raise bad_file(label, f"invalid TOML: {one_line(str(error))}", _toml_advice(line)) from None


def _toml_advice(line: str) -> str:
    if line.lstrip().startswith("```"):
        return "That line is a Markdown code fence: remove it, and the closing one."
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return "That line has curly quotes: type straight ones."
    if re.search("[\xa0\u200b\u3000]", line):
        return "That line has a no-break or other unusual space: type a plain one."
    if "://" in line or re.match(r"\s*(?:notify\.)?webhook_secret", line):  # it may hold a secret
        return "Mend that line: text stands in quotes."
    return f"Mend that line: {one_line(line, 120)}" if line.strip() else "Look for an unclosed quote or bracket."


def validate(model: type[M], document: Mapping[str, Any], label: str) -> M:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise bad_file(label, *_explain(model, first)) from None


def _explain(model: type[BaseModel], error: ErrorDetails) -> tuple[str, str]:
    names = [one_line(part, 80) for part in error["loc"] if isinstance(part, str)]
    key, where = names[-1], f" in [{'.'.join(names[:-1])}]" if names[:-1] else ""
    if error["type"] == "extra_forbidden":
        valid = keys_at(model, error["loc"][:-1])
        guess = nearest(key, valid, cutoff=0.4)
        advice = f"Did you mean `{guess}`? " if guess else ""
        return f"unknown key `{key}`{where}", f"{advice}The keys here are: {', '.join(valid)}."
    if error["type"] == "missing":
        return f"`{key}` is missing{where}", f"Add `{key} = …`{where}."
    said = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    subject = f"{'an entry of ' if isinstance(error['loc'][-1], int) else ''}`{key}`{where}"
    problem = f"{subject} {_EXPECTED.get(error['type'], said)}"
    # What is wrong with these may be that they hold a secret.
    secretive = ("pr.token", "pr.url", "advisor.key", "advisor.url", "executor.api_key", "executor.tls_key")
    if ".".join(names) in (*secretive, "executor.address", "executor.remote") or names[0] == "notify":
        return problem, "Change its value."
    return problem, f"Change its value, which is {one_line(repr(error['input']), 80)}."


def keys_at(model: type[BaseModel], location: Sequence[int | str]) -> list[str]:
    return list(type_at(model, location).model_fields)


def type_at(model: type[BaseModel], location: Sequence[int | str]) -> Any:
    kind: Any = model
    for part in location:
        kind = kind.model_fields[str(part)].annotation if hasattr(kind, "model_fields") else get_args(kind)[-1]
        kind = bare(kind)
    return kind


def bare(kind: Any) -> Any:
    """A field's type, without its rules and without None."""
    while get_origin(kind) in (Annotated, UnionType, Union):
        kind = get_args(kind)[0]
    return kind
