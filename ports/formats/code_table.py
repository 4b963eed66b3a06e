"""The config's [code] table. Queries read it through `code_settings`."""

from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from ...domain.code_settings import MOST_WORKERS, CodeSettings
from .code_settings import place
from .documents import PATH_SCHEMA, Table

_USUAL = CodeSettings()

Place = Annotated[
    str, AfterValidator(place), WithJsonSchema(PATH_SCHEMA | {"pattern": r"^(?![./]*$)[^*?\[\]{}\\\x00-\x1f]+$"})
]


class CodeTable(Table):
    auto_sync: bool = Field(
        _USUAL.auto_sync, description="false: a query answers from the last `code sync`, without looking at the files."
    )
    workers: int | None = Field(
        None, ge=1, le=MOST_WORKERS, description="Parse workers; by default as many as cores and memory allow."
    )
    ignore: list[str] = Field(
        default_factory=list[str], description="Files to keep out of the graph, as lines of a .gitignore."
    )
    map: Place = Field(_USUAL.map, description="The file that `code map` writes.")
    skills: Place = Field(_USUAL.skills, description="The folder of skills, which the map lists.")
