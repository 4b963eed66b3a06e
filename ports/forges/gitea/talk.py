"""What was said on a pull request of Gitea or Forgejo, and whether by someone who may write."""

from datetime import datetime
from functools import cached_property
from typing import Any

from ....domain.delivery import Comment
from .api import Api

_NOBODY: Any = {"id": -1, "login": "Ghost"}
_WRITING = ("write", "admin", "owner")
_VERDICTS = ("APPROVED", "REQUEST_CHANGES")


def comments_on(api: Api, repo: str, number: int) -> list[Comment]:
    listed = api.pages(f"{repo}/pulls/{number}/reviews")
    reviews = [review for review in listed if review["state"] in (*_VERDICTS, "COMMENT") and review["user"]]
    writers = _Writers(api, repo, {review["user"]["id"] for review in reviews if review["official"]})
    said: list[tuple[datetime, Comment]] = []

    def add(kind: str, item: Any, time: str, **more: Any) -> None:
        user, text = item["user"] or _NOBODY, api.clean(item["body"] or "")
        # One that was imported from another forge stands under the importer's name.
        may_write = not item.get("original_author") and writers.include(user)
        comment = Comment(f"{kind}-{item['id']}", user["login"], may_write, text, **more)
        said.append((datetime.fromisoformat(time), comment))

    for item in api.decoded(api.call("GET", f"{repo}/issues/{number}/comments")):  # this list has no pages
        add("comment", item, item["created_at"])
    # A person's new verdict dismisses their older ones, though a second request for changes withdraws nothing.
    asking = {
        review["user"]["id"] for review in reviews if review["state"] == "REQUEST_CHANGES" and not review["dismissed"]
    }
    on_lines: list[tuple[Any, Any, bool]] = []
    for review in reviews:
        approves = review["state"] == "APPROVED"
        dismissed = review["dismissed"] and (approves or review["user"]["id"] not in asking)
        if review["body"] or review["state"] in _VERDICTS:
            add("review", review, review["submitted_at"], reviews=True, approves=approves, settled=dismissed)
        if review["comments_count"]:
            items: list[Any] = api.get(f"{repo}/pulls/{number}/reviews/{review['id']}/comments") or []
            on_lines += [(item, review, dismissed) for item in sorted(items, key=lambda item: item["id"])]
    resolved = {_thread(item) for item, _, _ in on_lines if item["resolver"]}  # only its first comment says so
    for item, review, dismissed in on_lines:
        time = max(item["created_at"], review["submitted_at"], key=datetime.fromisoformat)
        line, settled = item["position"] or item["original_position"] or None, dismissed or _thread(item) in resolved
        add("line", item, time, path=item["path"], line=line, reviews=True, settled=settled)
    return [comment for _, comment in sorted(said, key=lambda pair: pair[0])]


def _thread(item: Any) -> tuple[object, ...]:
    return item["pull_request_review_id"], item["path"], item["position"], item["original_position"]


class _Writers:
    """Asked afresh for each reading, since rights are taken away. In doubt, a person may not write."""

    def __init__(self, api: Api, repo: str, official: set[int]) -> None:
        self._api, self._repo, self._official = api, repo, official
        self._known: dict[int, bool] = {}

    def include(self, user: Any) -> bool:
        if user["id"] not in self._known:
            self._known[user["id"]] = user["id"] > 0 and self._ask(user)  # deleted users and Actions are below 0
        return self._known[user["id"]]

    def _ask(self, user: Any) -> bool:
        api = self._api
        reply = api.call("GET", f"{self._repo}/collaborators/{user['login']}/permission", allow=(403, 404))
        if reply.status != 403:
            return reply.status == 200 and api.decoded(reply)["permission"] in _WRITING
        # Only an admin may ask that of others. Assignees are the writers, and teams that may read pull requests.
        if user["id"] not in self._assignees:
            return False
        if self._teams is not None and all(map(_may_push, self._teams)):
            return True
        members = (f"/teams/{team['id']}/members/{user['login']}" for team in self._teams or () if _may_push(team))
        return user["id"] in self._official or any(
            api.call("GET", path, allow=(403, 404)).status == 200 for path in members
        )

    @cached_property
    def _assignees(self) -> set[int]:
        return {user["id"] for user in self._api.decoded(self._api.call("GET", f"{self._repo}/assignees"))}

    @cached_property
    def _teams(self) -> list[Any] | None:
        """None if they cannot be known. A person's repository has none, and answers 405."""
        reply = self._api.call("GET", f"{self._repo}/teams", allow=(403, 404, 405))
        return self._api.decoded(reply) if reply.status == 200 else [] if reply.status == 405 else None


def _may_push(team: Any) -> bool:
    units: dict[str, str] = team["units_map"] or {}
    return team["permission"] in ("admin", "owner") or units.get("repo.code") in _WRITING
