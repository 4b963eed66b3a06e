"""A config that spells out each default, in comments: so it sets nothing, and overrides no other tool's file."""

import json
import textwrap
from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from .config_keys import Key, Setting, settings_in, spelling
from .config_model import LOCAL, VERSION, Config

_OPENING = """\
# Cohorte's settings, at their defaults. To change one, remove its `# `, or run `cohorte config set KEY VALUE`.
# Tables with names of your own, such as [checks] and [agents], are not listed. `cohorte init` finds your checks.
"""
_WIDTH = 120


def with_defaults(name: str) -> str:
    config, settings = Config.blank(), settings_in({})
    lines = [_OPENING, f"version = {VERSION}"]
    for table, field in Config.model_fields.items():
        if isinstance(inner := getattr(config, table), BaseModel) and (name == LOCAL or table != "advisor"):
            lines += ["", *_comment(field.description), f"[{table}]", *_keys(inner, (table,), settings)]
    return "\n".join(lines) + "\n"


def _keys(table: BaseModel, key: Key, settings: Mapping[Key, Setting]) -> Iterator[str]:
    for name, field in type(table).model_fields.items():
        if isinstance(inner := getattr(table, name), BaseModel):
            yield from _keys(inner, (*key, name), settings)
        elif setting := settings.get((*key, name)):
            value = " is not set" if setting.value is None else f" = {json.dumps(setting.value, ensure_ascii=False)}"
            yield from (*_comment(field.description), f"# {spelling((*key[1:], name))}{value}")


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", _WIDTH, initial_indent="## ", subsequent_indent="## ")
