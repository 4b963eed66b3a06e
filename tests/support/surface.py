"""The public surface, read from the product. `python -m tests.support.surface` records what was added to it."""

import inspect
import json
import re
import sys
from pathlib import Path
from typing import get_type_hints

from cohorte.domain.errors import CohorteError, Exit
from cohorte.domain.events import KINDS, Event
from cohorte.frontends import client
from cohorte.frontends.cli.arguments import parse
from cohorte.frontends.rpc.session import Session
from cohorte.workflows.calling import catalog
from cohorte.workflows.calling.params import schema_of
from cohorte.workflows.logs import Output
from cohorte.workflows.operations import OPERATIONS
from cohorte.workflows.schemas import all_schemas
from cohorte.workflows.tools.kit import Kit
from cohorte.workflows.v3.protocol import METHODS

from .promises import ITSELF, as_text, compare

ROOT = Path(__file__).parents[2]
SNAPSHOT = ROOT / "tests/surface.txt"
UPDATE = "python -m tests.support.surface"
BROKEN = "This breaks programs that depend on cohorte. Keep the old form working beside the new one:"
ADDED = f"The public surface has grown. If later versions are to keep all of this, run `{UPDATE}`:"
_HEAD = f"# The public surface, written by `{UPDATE}`. tests/support/promises.py explains a line.\n"
_STREAMED = {"events": Event, "fleet logs": Output, "fleet attach": Output}
_SOURCE = ("actors", "domain", "frontends", "knowledge", "ports", "storage", "supervisor", "workflows")


def surface():
    shapes = _Shapes()
    for name, schema in all_schemas().items():
        shapes.add(f"file {name}", schema, is_input=True)
    for name, operation in sorted(OPERATIONS.items()):
        result = _STREAMED.get(name) or get_type_hints(operation.load()[1])["return"]
        shapes.add(f"json {name}", catalog._schema_of_result(result))
    for name, method in METHODS.items():
        shapes.add(f"rpc {name}", schema_of(get_type_hints(method.load())["request"]), is_input=True)
    for name, (_, params, _) in Session.OWN_METHODS.items():
        shapes.add(f"rpc {name}", schema_of(params), is_input=True)
    for name, method in METHODS.items():
        shapes.add(f"json {name}", catalog._schema_of_result(get_type_hints(method.load())["return"]))
    for name, (_, _, result) in Session.OWN_METHODS.items():
        shapes.add(f"json {name}", catalog._schema_of_result(result))
    lists = {
        "error keys": CohorteError("", "").record(),
        "exit codes": [f"{each.name}={each.value}" for each in Exit],
        "mcp default tools": Kit().names,
        "mcp tools of agents": Kit(for_agent=True).names,
    }
    named = {subject: dict.fromkeys(names, ()) for subject, names in lists.items()}
    named |= _by_prefix("method", [*Session.OWN_METHODS, *METHODS, *catalog.SERVED]) | _by_prefix("event", KINDS)
    return _HEAD + as_text(shapes.lines | named | _commands() | _errors() | _python())


def _commands():
    def types(parameter):
        marks = [mark for mark in ("required", "value_optional") if parameter[mark]]
        return [parameter["type"] + "[]" * parameter.get("repeats", False), *marks]

    described = json.loads(parse(["--json", "help"]))["data"]
    lines = {"command *": {flag: [each["type"]] for each in described["options"] for flag in each["flags"]}}
    for command in described["commands"]:
        # An argument's name is public too: it is the param of JSON-RPC and MCP.
        arguments = {f"{place}.{each['name']}": types(each) for place, each in enumerate(command["arguments"], 1)}
        # A second spelling of a required flag asks nothing new of a caller.
        flags = {flag: types(each | {"required": False}) for each in command["options"] for flag in each["flags"]}
        flags |= {each["flags"][-1]: types(each) for each in command["options"]}
        lines[f"command {command['name']}"] = arguments | flags
    return lines


def _errors():
    """No table in the source lists the codes. These are the documented ones that the source still spells."""
    spelt = set(re.findall(r'"([A-Z_]+)"', source()))
    return {f"error {code}": {} for code in first_column("commands.md", "[A-Z_]+") if code in spelt}


def source():
    return "".join(path.read_text("utf-8") for folder in _SOURCE for path in (ROOT / folder).rglob("*.py"))


def first_column(page, pattern):
    cells = re.findall(r"(?m)^\| (.*?) \|", (ROOT / "docs" / page).read_text("utf-8"))
    return re.findall(f"`({pattern})`", " ".join(cells))


def _by_prefix(kind, names):
    lines = {}
    for name in names:
        lines.setdefault(f"{kind} {name.partition('.')[0]}", {})[name] = ()
    return lines


def _python():
    lines = {}
    for name in client.__all__:
        value, members = getattr(client, name), {}
        if isinstance(value, type):
            members = dict.fromkeys(get_type_hints(value), ())
        else:
            for place, each in enumerate(inspect.signature(value).parameters.values(), 1):
                label = each.name if each.kind is each.KEYWORD_ONLY else f"{place}.{each.name}"
                members[label] = ["required"] if each.default is each.empty else []
        lines[f"python {client.__name__}.{name}"] = members
    return lines


class _Shapes:
    """JSON Schemas as lines. An object that several of them share has one."""

    def __init__(self):
        self.lines, self._names = {}, {}

    def add(self, subject, schema, is_input=False):
        self._subject, self._defined, self._is_input = subject, schema.get("$defs", {}), is_input
        self.lines[subject] = self._members(schema) if "properties" in schema else {ITSELF: self._types(schema)}

    def _members(self, schema):
        required = schema.get("required", ()) if self._is_input else ()
        members = schema["properties"].items()
        return {name: self._types(each) | ({"required"} if name in required else set()) for name, each in members}

    def _types(self, schema, title="Object"):
        if not isinstance(schema, dict):
            return {"any"}
        if "$ref" in schema:
            return self._types(self._defined[title := schema["$ref"].rpartition("/")[2]], title)
        if "enum" in schema or "const" in schema:
            return {f"={each}".replace(" ", "+") for each in schema.get("enum") or [schema["const"]]}
        if "anyOf" in schema:
            return {kind for each in schema["anyOf"] for kind in self._types(each)}
        if "properties" in schema:
            return {self._shape(schema, title)}
        if schema.get("type") == "array":
            items = schema.get("prefixItems") or [schema.get("items")]
            return {f"{kind}[]" for each in items for kind in self._types(each)}
        if schema.get("type") == "object":
            inner = self._types(schema.get("additionalProperties"))
            return {"object"} if inner == {"any"} else {kind + "{}" for kind in inner}
        return {schema.get("type", "any")}

    def _shape(self, schema, title):
        identity = (title, self._is_input, *sorted(self._reached(json.dumps(schema), set())))
        if identity not in self._names:
            name = title.lstrip("_")
            if f"shape {name}" in self.lines:  # another class of the same name
                name += "@" + "-".join(self._subject.split()[1:])
            self._names[identity], self.lines[f"shape {name}"] = name, {}
            self.lines[f"shape {name}"] = self._members(schema)
        return self._names[identity]

    def _reached(self, text, seen):
        if text not in seen:
            seen.add(text)
            for title in re.findall(r'"#/\$defs/([^"]+)"', text):
                self._reached(json.dumps(self._defined[title]), seen)
        return seen


def told(heading, changes):
    return "\n  ".join([heading, *changes])


if __name__ == "__main__":
    today = surface()
    difference = compare(SNAPSHOT.read_text("utf-8"), today)
    if difference.broken:
        sys.exit(told(BROKEN, difference.broken))
    SNAPSHOT.write_text(today, "utf-8")
    print(told(f"Recorded {len(difference.added)} additions in {SNAPSHOT.relative_to(ROOT)}.", difference.added))
