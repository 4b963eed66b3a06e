"""`cohorte schemas`: JSON Schemas of what people and agents write, made from the models that read it."""

import copy
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from ..domain.errors import Unavailable, UsageError
from ..domain.text import duration
from ..ports.files import write_whole
from ..ports.formats import reports
from ..ports.formats.config_model import Config
from ..ports.formats.documents import PATH_SCHEMA
from ..ports.formats.spec import SPEC_MODEL
from ..ports.formats.values import DURATION_SCHEMA
from .context import Context, option

Schema = dict[str, Any]

# The models of reports are also shown to agents, in a stricter form than the reader takes, so the rest is said here.
_REPORT_KEYS = {
    "status": '"done" (the default); "already_done": nothing needed changing; "cannot": the task is blocked at once.',
    "note": 'What the reviewer should know, or for "cannot", why.',
    "also_touches": "Paths beyond `touches` that the work needs, each with the reason.",
    "verdict": '"approve" lets the feature land; "changes" sends it to a fixer.',
    "findings": "What is wrong with the work.",
    "severity": "How much it matters.",
    "line": "The line of that file.",
}


@dataclass(frozen=True)
class SchemasRequest:
    folder: str = option("", "where to write them; it is created", metavar="DIR", positional=True, required=True)


@dataclass(frozen=True)
class Written:
    files: list[str]


def schemas(context: Context, request: SchemasRequest) -> Written:
    if not request.folder.strip():
        raise UsageError("The folder's name is empty.", "Give one, or `.` for the current folder.")
    folder = Path(context.cwd, os.path.expanduser(request.folder))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        advice = "Name a folder that you can write to."
        raise Unavailable(f"{folder} cannot be made a folder ({error.strerror}).", advice) from None
    files = {folder / f"{name}.schema.json": schema for name, schema in all_schemas().items()}
    for path, schema in files.items():
        write_whole(path, f"{json.dumps(schema, indent=2)}\n".encode())
    return Written([str(path) for path in files])


def all_schemas() -> dict[str, Schema]:
    shared, local = _of_toml(Config), _of_toml(Config)
    shared["required"] = ["checks"]
    for table in _tables(shared):
        if "command" in table["properties"]:
            table["required"] = ["command"]
    for table in _tables(local):  # the shared file may have the rest
        table.pop("required", None)
    named = {
        "cohorte": ("cohorte.toml", shared),
        "cohorte.local": ("cohorte.local.toml", local),
        "spec": ("A feature: specs/NAME.toml", _of_toml(SPEC_MODEL)),
        "report": ("A worker's report", _of_report(reports._Work)),  # pyright: ignore[reportPrivateUsage]
        "verdict": ("A reviewer's verdict", _of_report(reports.OUTPUTS["verdict"])),
    }
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return {name: dialect | {"title": title} | schema for name, (title, schema) in named.items()}


class _ForJson(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class _ForToml(_ForJson):
    """TOML has no null."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        return self.generate_inner(schema["schema"])


def _generated(model: type[BaseModel], generator: type[GenerateJsonSchema]) -> Schema:
    schema = copy.deepcopy(model.model_json_schema(schema_generator=generator))
    for table in _tables(schema):
        del table["title"]  # the name of a class
    return schema


def _tables(schema: Schema) -> list[Schema]:
    return [schema, *schema.get("$defs", {}).values()]


def _of_toml(model: type[BaseModel]) -> Schema:
    schema = _generated(model, _ForToml)
    for key in (key for table in _tables(schema) for key in table["properties"].values()):
        if key.get("default") is None:
            key.pop("default", None)
        elif key.get("pattern") == DURATION_SCHEMA["pattern"]:
            key["default"] = duration(key["default"])
    return schema


def _of_report(model: type[BaseModel]) -> Schema:
    schema = _generated(model, _ForJson)
    for table in _tables(schema):
        for name, key in table["properties"].items():
            key["description"] = key.get("description") or _REPORT_KEYS[name]
            if "anyOf" not in key and "enum" in key:
                key["anyOf"] = [{"enum": key.pop("enum"), "type": key.pop("type")}]
            for choice in list(key.get("anyOf", ())):
                if name == "also_touches" and choice["type"] == "object":
                    choice["propertyNames"] = PATH_SCHEMA
                key["anyOf"] += _other_spellings(choice)
    return schema


def _other_spellings(choice: Schema) -> list[Schema]:
    """The reader takes a word in any case, and a number in quotes."""
    if "enum" in choice:
        words = ("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in choice["enum"])
        return [{"type": "string", "pattern": rf"^\s*(?:{'|'.join(words)})\s*$"}]
    if choice["type"] == "integer":
        return [{"type": "string", "pattern": r"^\s*\+?\d{1,9}(?:\.0+)?\s*$"}, {"type": "boolean"}]
    return []
