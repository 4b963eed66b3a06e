"""A JSON schema in the strict form that the Responses API demands."""

from typing import Any

from .install import Table

_DROPPED = ("default", "title", "discriminator", "minLength", "maxLength")


class _OpenObject(Exception):
    pass


def strict(schema: Table) -> Table | None:
    """Every property is required, so one that may be null is given as null. None if there is no strict form."""
    try:
        return _strict(schema)
    except _OpenObject:
        return None


def _strict(schema: Table) -> Table:
    if "$ref" in schema:  # it may have no other key
        return {"$ref": schema["$ref"]}
    made: dict[str, Any] = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            made[key] = {name: _strict(each) for name, each in value.items()}
        elif key in ("anyOf", "oneOf"):
            made["anyOf"] = [_strict(each) for each in value]
        elif key not in _DROPPED:
            made[key] = _strict(value) if key == "items" else value
    if schema.get("type") == "object":
        if "properties" not in schema:
            raise _OpenObject
        made |= {"required": list(schema["properties"]), "additionalProperties": False}
    return made
