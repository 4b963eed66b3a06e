"""Writes the dashboard's and the extension's types from the schemas: `python -m cohorte.frontends.typescript`."""

import json
from pathlib import Path
from typing import Any

from ..workflows.calling.catalog import ListRequest, describe
from ..workflows.calling.reading import READING
from ..workflows.context import Context

TARGET = Path(__file__).with_name("dashboard") / "src/api/types.ts"
_ACTING = (
    *("fleet.up", "fleet.add", "fleet.steer", "fleet.comment", "fleet.approve", "fleet.deny", "fleet.answer"),
    *("fleet.pause", "fleet.resume", "fleet.down", "fleet.cancel", "fleet.retry", "fleet.redo", "fleet.revert"),
)
EDITOR_TARGET = Path(__file__).parents[1] / "editors/vscode/src/rpc/types.ts"
EDITOR_METHODS = (
    *("task.list", "task.trace", "task.close", "memory.recall", "spec.check", "docs.check"),
    *("code.why", "code.changes", "code.test-impact"),
)
_PLAIN = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_HEAD = "// Written by `python -m cohorte.frontends.typescript`."


def typescript(wanted: tuple[str, ...] = ()) -> str:
    named: dict[str, str] = {}
    methods: list[str] = []
    for method in wanted or (*sorted(each for each in READING if each.startswith("view.")), *_ACTING):
        (item,) = describe(Context(), ListRequest(method)).items
        for name, schema in item.data["$defs"].items():
            body = _type(schema)
            text = f"export interface {name} {body}" if "properties" in schema else f"export type {name} = {body};"
            if named.setdefault(name, text) != text:
                raise ValueError(f"Two results are named {name}.")
        params = _members(item.params, item.params["required"], "      ")
        methods.append(f'  "{method}": {{\n    params: {{\n{params}    }};\n    data: {_type(item.data)};\n  }};\n')
    table = f"export interface Methods {{\n{''.join(methods)}}}"
    head = _HEAD if wanted else f"{_HEAD} workflows/watching/shapes/ explains the fields."
    return "\n\n".join([head, *(named[name] for name in sorted(named)), table]) + "\n"


def _members(schema: dict[str, Any], required: list[str], indent: str) -> str:
    members = schema["properties"].items()
    return "".join(f"{indent}{name}{'' if name in required else '?'}: {_type(each)};\n" for name, each in members)


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "enum" in schema or "const" in schema:
        return " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if "anyOf" in schema:
        return " | ".join(dict.fromkeys(map(_type, schema["anyOf"])))
    if "properties" in schema:  # a result has every field, also those with defaults
        return f"{{\n{_members(schema, list(schema['properties']), '  ')}}}"
    if schema.get("type") == "array":
        item = _type(schema.get("items", {}))
        return f"({item})[]" if " | " in item else f"{item}[]"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties", True)
        return f"Record<string, {'unknown' if values is True else _type(values)}>"
    return _PLAIN.get(schema.get("type", ""), "unknown")


if __name__ == "__main__":
    TARGET.write_text(typescript(), encoding="utf-8")
    EDITOR_TARGET.write_text(typescript(EDITOR_METHODS), encoding="utf-8")
