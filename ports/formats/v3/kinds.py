"""The kinds of value that V3's files share."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ....domain.text import one_line


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def _slug(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,80}", text):
        raise ValueError("must be 1 to 80 characters of a-z, 0-9 and `-`")
    return text


def _sha(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", text):
        raise ValueError("must be 64 lowercase hex digits")
    return text


def _relative(path: str) -> str:
    if path != "." and ({"", ".", ".."} & set(path.split("/")) or "\\" in path or "\0" in path):
        raise ValueError("must be a path from the repository's root, with no `..`, `./`, backslash or outer `/`")
    return path


def _exactly_one(value: object) -> object:
    """pydantic's Literal[1] would take 1.0 and true."""
    if type(value) is not int or value != 1:
        raise ValueError("must be 1, the only version of this format")
    return value


Slug = Annotated[str, AfterValidator(_slug)]
Relative = Annotated[str, AfterValidator(_relative)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Text = Annotated[str, Field(min_length=1, max_length=65_536)]
Revision = Annotated[int, Field(ge=1)]
Version = Annotated[Literal[1], BeforeValidator(_exactly_one)]


class Ref(Strict):
    id: str = Field(min_length=1)
    revision: Revision
    sha256: Annotated[str, AfterValidator(_sha)]


def none() -> list[Any]:
    return []


def refuse_repeats(names: Iterable[str], where: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"`{where}` has `{one_line(name)}` {count} times; each must be there once")


def canonical_json(value: object) -> str:
    """Defaults filled in, keys sorted, no spaces, and non-ASCII as it is."""
    plain = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    return json.dumps(plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def content_hash(value: object) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()
