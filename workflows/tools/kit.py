"""The tools that are offered, and the call that each stands for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, cast

from ...domain.agent_tools import AGENT_TOOLS, check_call
from ...domain.errors import NotFound
from ...domain.text import did_you_mean, one_line
from ..calling import catalog
from ..calling.params import Invalid
from ..effects import ADDING, READ_ONLY

# Enough to learn the code, plan, and run a fleet. To approve is left to a person.
# Each has what a model must know beyond the operation's summary.
USUAL = {
    "code_context": "Call it before you search or read files.",
    "code_impact": "Call it before you change a signature.",
    "memory_recall": "",
    "memory_remember": "For decisions and constraints that the code does not show. Never a secret.",
    "plan": "It takes minutes. Give `assume`, or it may stop to ask the user. Only `run` starts a fleet.",
    "spec_status": "",
    "fleet_up": "Preview with `dry_run`. It returns once the run has started; agents then spend tokens and land work.",
    "fleet_status": "",
    "fleet_wait": "Give a `timeout`, and call it again while the run goes on.",
    "fleet_why": "Call it for whatever is blocked or has failed.",
    "fleet_steer": "",
    "fleet_down": "",
}
# These never end, serve tools themselves, or would put a secret into a model's context.
_NO_TOOLS = ("fleet.attach", "code.watch", "tool.list", "tool.call", "secret.get")
_READING_INPUT = ("intake", "memory.import", "hook.ingest", "hook.post-edit", "advisor.ask")
_CWD = {"type": "string", "description": "a repository or worktree, if not the server's"}
_INPUT = {"type": "string", "description": "what it reads as standard input"}

METHODS = {each.replace(".", "_").replace("-", "_"): each for each in catalog.SERVED if each not in _NO_TOOLS}


@dataclass(frozen=True)
class Tool:
    name: str
    method: str  # of JSON-RPC
    description: str
    annotations: dict[str, bool]
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]


class Kit:
    def __init__(self, everything: bool = False, more: Iterable[str] = (), for_agent: bool = False) -> None:
        self.for_agent = for_agent
        extra = [name for each in more for name in each.replace(",", " ").split()]
        for name in extra:
            _method_of(name)
        self.names = list(AGENT_TOOLS if for_agent else METHODS if everything else dict.fromkeys((*USUAL, *extra)))

    def tools(self) -> list[Tool]:
        return [self._tool(name) for name in self.names]

    def call_for(self, name: str, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The method and its params. Refuses what was not offered. The operation checks the values."""
        if self.for_agent:
            check_call(name, arguments)
        method = _method_of(name)
        if name not in self.names:
            raise NotFound(f"`{name}` is not served.", f"Start `cohorte mcp` with --all, or with --tool {name}.")
        known = _arguments_of(method)
        if strays := [one_line(key, 80) for key in arguments if key not in known]:
            advice = f"{did_you_mean(strays[0], known)}It takes {', '.join(known)}."
            raise Invalid(f"`{name}` has no argument `{strays[0]}`.", advice)
        return method, _as_meant(method, arguments)

    def _tool(self, name: str) -> Tool:
        method = METHODS[name]
        about, operation = catalog.described(method), method.replace(".", " ")
        if self.for_agent:
            description, given = AGENT_TOOLS[name].description, AGENT_TOOLS[name].schema
        else:
            description = f"{about.summary} {USUAL.get(name, '')}".rstrip()
            every = about.params["properties"] | {"cwd": _CWD, "input": _INPUT}
            given = about.params | {"properties": {key: _terse(every[key]) for key in _arguments_of(method)}}
        is_local = operation in READ_ONLY | ADDING
        hints = {"readOnlyHint": operation in READ_ONLY, "destructiveHint": not is_local, "openWorldHint": not is_local}
        return Tool(name, method, description, hints, given, _output_schema(about))


def _method_of(name: str) -> str:
    if name not in METHODS:
        advice = f"{did_you_mean(shown := one_line(name, 80), METHODS)}`cohorte tool list --all` lists them."
        raise NotFound(f"There is no tool `{shown}`.", advice)
    return METHODS[name]


def _arguments_of(method: str) -> list[str]:
    own = [each.name for each in fields(catalog.SERVED[method].load()[0])]
    ending = [name for name in own if not catalog.is_endless(method, {name: True})]
    return [*ending, "cwd", *(["input"] if method in _READING_INPUT else [])]


def _as_meant(method: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Models send null for what they leave out, and one text where a list of words is asked for."""
    lists = {each.name for each in fields(catalog.SERVED[method].load()[0]) if each.type == tuple[str, ...]}
    given = ((key, value) for key, value in arguments.items() if value is not None)
    return {key: [value] if key in lists and isinstance(value, str) else value for key, value in given}


def _terse(schema: dict[str, Any]) -> dict[str, Any]:
    """To leave an argument out says null, and some hosts take no unions."""
    kept = {key: value for key, value in schema.items() if key not in ("anyOf", "default")}
    return schema.get("anyOf", [{}])[0] | kept | ({"default": schema["default"]} if schema.get("default") else {})


def _output_schema(about: catalog.Description) -> dict[str, Any]:
    data = cast(dict[str, Any], _untitled(about.data))
    shared = data.pop("$defs")
    properties = {
        "exit_code": {"type": "integer", "description": "as the command's; 0 is success"},
        "data": data,
        "cut": {"type": "array", "items": {"type": "string"}, "description": "what was left out, to fit"},
    }
    if about.streams:
        properties["items"] = {"type": "array", "items": {"type": "object"}, "description": "what it printed"}
    return {"type": "object", "properties": properties, "required": ["exit_code", "data"], "$defs": shared}


def _untitled(schema: object) -> object:
    if isinstance(schema, dict):
        entries = cast(dict[str, object], schema).items()
        return {key: _untitled(value) for key, value in entries if not (key == "title" and isinstance(value, str))}
    return [_untitled(each) for each in cast(list[object], schema)] if isinstance(schema, list) else schema
