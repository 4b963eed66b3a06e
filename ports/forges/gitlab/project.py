"""Both of GitLab's APIs, for one project."""

from collections.abc import Iterator
from types import GenericAlias
from typing import TypeVar, cast
from urllib.parse import quote, urlencode

from ..program_api import MOST_PAGES, Api

T = TypeVar("T")


class Project:
    def __init__(self, api: Api, name: str) -> None:
        self.api, self.name, self.path = api, name, f"projects/{quote(name, safe='')}"

    def ask(self, shape: type[T], query: str, **variables: object) -> T:
        data, _ = self.api.query(query, {"path": self.name, **variables})
        if data.get("project") is None:
            raise self.api.denied("The login cannot see")
        return self.api.read(shape, data["project"])

    def pages(self, shape: type[T], path: str, **query: object) -> Iterator[T]:
        listing = cast("type[list[T]]", GenericAlias(list, shape))
        for page in range(1, MOST_PAGES + 1):
            asked = urlencode({**query, "per_page": 100, "page": page}, doseq=True)
            reply = self.api.call("GET", f"{self.path}/{path}?{asked}")
            items = self.api.read(listing, reply.body)
            yield from items
            # A page may be short, or even empty, where GitLab hides some of it; and a proxy may drop the header.
            if not reply.headers.get("x-next-page", items):
                return
        raise self.api.endless()
