"""A pull request's conversation, reviews and threads."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from pydantic import Field

from ....domain.delivery import Comment
from ..program_api import Page, Shape
from .graph import PAGE, Graph

_SAID = "id body publishedAt isMinimized author { __typename login }"
_REPLIES = f"{PAGE} nodes {{ {_SAID} state pullRequestReview {{ state }} }}"
_PARTS = {
    "comments": _SAID,
    "reviews": f"{_SAID} state",
    "reviewThreads": f"id isResolved path line originalLine comments(first: 100) {{ {_REPLIES} }}",
}


class _Author(Shape):
    kind: str = Field(alias="__typename")
    login: str


class _Review(Shape):
    state: str


class _Said(Shape):
    id: str
    body: str
    published_at: str | None
    is_minimized: bool
    author: _Author | None  # None once the account is deleted
    state: str = ""
    pull_request_review: _Review | None = None


class _Replies(Shape):
    comments: Page[_Said]


class _Thread(_Replies):
    id: str
    is_resolved: bool
    path: str
    line: int | None
    original_line: int | None


class _Talk(_Replies):
    reviews: Page[_Said]
    review_threads: Page[_Thread]


def comments(graph: Graph, number: int, may_write: Callable[[str], bool]) -> list[Comment]:
    may_write, found = cache(may_write), list[Comment]()
    spoken = [pair for pair in _everything(graph, number) if pair[0].state != "PENDING"]
    for said, thread in sorted(spoken, key=lambda pair: pair[0].published_at or ""):
        if said.state == "COMMENTED" and not said.body.strip():  # it only holds comments on lines
            continue
        # GraphQL gives a bot's name bare, and a person may have the same one.
        author, is_bot = (said.author.login, said.author.kind == "Bot") if said.author else ("ghost", False)
        is_dismissed = (said.pull_request_review or said).state == "DISMISSED"
        found.append(
            Comment(
                said.id,
                f"{author}[bot]" if is_bot else author,
                bool(said.author) and not is_bot and may_write(author),
                said.body,
                path=thread.path if thread else None,
                line=(thread.line or thread.original_line) if thread else None,
                reviews=bool(said.state),
                approves=said.state == "APPROVED",
                settled=is_dismissed or said.is_minimized or bool(thread and thread.is_resolved),
            )
        )
    return found


def _everything(graph: Graph, number: int) -> Iterator[tuple[_Said, _Thread | None]]:
    def fields(*parts: str) -> str:
        lists = (f"{part}(first: 100, after: $after) {{ {PAGE} nodes {{ {_PARTS[part]} }} }}" for part in parts)
        return f"pullRequest(number: {number:d}) {{ {' '.join(lists)} }}"

    def more(shape: Any, part: str, after: str) -> Any:
        return graph.read(shape, fields(part), "pullRequest", part, after=after)

    def replies(thread: str, after: str) -> Page[_Said]:
        inner = f"... on PullRequestReviewThread {{ comments(first: 100, after: $after) {{ {_REPLIES} }} }}"
        text = f"query($id: ID!, $after: String) {{ node(id: $id) {{ {inner} }} }}"
        data, _ = graph.api.query(text, {"id": thread, "after": after})
        return graph.api.read(_Replies, data.get("node")).comments

    talk = graph.read_if_there(_Talk, fields(*_PARTS), "pullRequest", after=None)
    if talk is None:
        return
    for part, first in (("comments", talk.comments), ("reviews", talk.reviews)):
        yield from ((said, None) for said in graph.api.every(first, partial(more, Page[_Said], part)))
    for thread in graph.api.every(talk.review_threads, partial(more, Page[_Thread], "reviewThreads")):
        yield from ((said, thread) for said in graph.api.every(thread.comments, partial(replies, thread.id)))
