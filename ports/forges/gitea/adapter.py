"""Pull requests on Gitea and Forgejo."""

import json
import shlex
import time
from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import chain, islice
from typing import Any

from ....domain.delivery import CiJob, Comment, MergeMethod, Opening, PullRequest, PullState, Remote
from ....domain.text import one_line
from ..forge import ForgeError, Quota, Trouble
from ..jobs import ci_of
from ..tokens import GITEA_VARIABLES
from .api import Api
from .checks import Checks
from .talk import comments_on

# Gitea says "not mergeable" both of a conflict and while it is still looking for one.
CHECKING_SECONDS = 5.0
CLOSED_SEARCHED = 500
_DRAFT = "WIP: "


class Gitea:
    def __init__(self, remote: Remote, environ: Mapping[str, str]) -> None:
        self._remote, self._environ = remote, environ
        self._api, self._repo = Api(remote, environ), f"/repos/{remote.repository}"
        self._checks = Checks(self._api, self._repo)
        self._unmergeable: dict[int, tuple[tuple[str, str], float]] = {}  # at which commits, and since when

    @property
    def quota(self) -> Quota | None:
        return self._api.quota

    def check_access(self) -> str:
        api, name = self._api, f"{self._remote.repository} on {self._remote.url}"
        with api.reading():
            if not (repository := api.get(self._repo)):
                advice = "Check the remote's address, and that the token's user is a collaborator."
                raise ForgeError(Trouble.DENIED, f"The token's user cannot see {name}.", advice)
            if not repository["permissions"]["push"]:
                raise ForgeError(Trouble.DENIED, f"The token's user may not push to {name}.", "Ask for write access.")
            if repository["archived"] or repository["mirror"] or not repository["has_pull_requests"]:
                message = f"{name} takes no pull requests: it is archived or a mirror, or they are turned off."
                raise ForgeError(Trouble.DENIED, message, "Change that in its settings.")
            # A token's scopes show only when they are used. No pull request has the number 0.
            api.call("PATCH", f"{self._repo}/pulls/0", {}, allow=(404, 422), is_trial=True)
            api.get(f"{self._repo}/issues/comments/0")
            user = api.call("GET", "/user", allow=(403,))  # a token that is bound to one repository may not ask
            return api.decoded(user)["login"] if user.status == 200 else ""

    def find(self, branch: str) -> list[PullRequest]:
        """The API cannot filter by branch, so closed ones are searched only as far as CLOSED_SEARCHED."""
        pulls = f"{self._repo}/pulls"
        with self._api.reading():
            if self._api.get(self._repo)["empty"]:  # its list of pull requests is "not found"
                return []
            closed = islice(self._api.pages(pulls, state="closed", sort="recentupdate"), CLOSED_SEARCHED)
            found = {
                pull["number"]: self._pull(pull)
                for pull in chain(self._api.pages(pulls, state="open"), closed)
                if pull["head"]["label"] == branch and pull["head"]["repo_id"] == pull["base"]["repo_id"]
            }
        return [found[number] for number in sorted(found, reverse=True)]

    def open(self, opening: Opening) -> PullRequest:
        reply = self._api.call("POST", f"{self._repo}/pulls", _fields(opening) | {"body": opening.body})
        with self._api.reading(changes=True):
            return self._pull(self._api.decoded(reply, changes=True))

    def look(self, numbers: Collection[int]) -> dict[int, PullRequest]:
        api, found = self._api, dict[int, Any]()
        with api.reading():
            if len(numbers) > 2:
                # Newest first, and never for more calls than asking for each would take.
                lowest, most = min(numbers), len(numbers) // 2 * api.page_size
                for pull in islice(api.pages(f"{self._repo}/pulls", state="open"), most):
                    found |= {pull["number"]: pull} if pull["number"] in numbers else {}
                    if pull["number"] <= lowest:
                        break
            for number in numbers:
                if number not in found and (pull := api.get(f"{self._repo}/pulls/{number}")):
                    found[number] = pull
            if len(found) < len(numbers):
                api.call("GET", self._repo)  # lost access must not read as pull requests that are gone
            jobs = self._checks.jobs_of({pull["head"]["sha"] for pull in found.values()} - {""})
            return {number: self._pull(pull, jobs.get(pull["head"]["sha"], ())) for number, pull in found.items()}

    def comments(self, number: int) -> list[Comment]:
        with self._api.reading():
            return comments_on(self._api, self._repo, number)

    def log(self, job: CiJob, limit: int) -> str:
        with self._api.reading():
            return self._checks.log(job, limit)

    def edit(self, number: int, into: str | None = None, body: str | None = None) -> None:
        if fields := {name: value for name, value in (("base", into), ("body", body)) if value is not None}:
            self._api.call("PATCH", f"{self._repo}/pulls/{number}", fields)

    def merge(self, number: int, head: str, method: MergeMethod) -> None:
        path = f"{self._repo}/pulls/{number}/merge"
        reply = self._api.call("POST", path, _merging(head, method), allow=(405, 409))
        if reply.status < 300:
            return
        if reply.status == 409 and b'"StdErr"' in reply.body:  # git's own failure, which comes with no `message`
            message = f"Pull request {number} conflicts with its base when it is merged by `{method.value}`."
            raise ForgeError(Trouble.REFUSED, message, "Resolve the conflict, or choose another method.")
        if reply.status == 409 or b"try again later" not in reply.body:
            raise self._api.failure(reply)
        if (pull := self.look([number]).get(number)) and pull.conflicts:
            raise ForgeError(Trouble.REFUSED, f"Pull request {number} conflicts with {one_line(pull.into)}.")
        message = f"{self._remote.url} is still working out whether pull request {number} can be merged."
        raise ForgeError(Trouble.LIMITED, message, "Try again in a few seconds.", wait=2.0)

    def commands_to_open(self, opening: Opening, body_file: str) -> list[str]:
        fields = [*(f"{name}={value}" for name, value in _fields(opening).items()), f"body@{body_file}"]
        return [self._curl("pulls", *(word for field in fields for word in ("--data-urlencode", field)))]

    def commands_to_merge(self, number: int, head: str, method: MergeMethod) -> list[str]:
        data = json.dumps(_merging(head, method))
        return [self._curl(f"pulls/{number}/merge", "-H", "Content-Type: application/json", "-d", data)]

    def _curl(self, path: str, *words: str) -> str:
        """The token goes through a pipe, where `ps` does not show it."""
        reference = self._remote.token
        usual = next((name for name in GITEA_VARIABLES if name in self._environ), GITEA_VARIABLES[0])
        name = reference.removeprefix("env:") or usual
        reader = ["op", "read", reference] if reference.startswith("op://") else ["printenv", name]
        value = f"${name}" if name.isidentifier() else f"$({shlex.join(reader)})"
        curl = ["curl", "-sS", "--fail-with-body", "-H", "@-", *words, f"{self._remote.url}/api/v1{self._repo}/{path}"]
        return f"""printf 'Authorization: token %s' "{value}" | {shlex.join(curl)}"""

    def _pull(self, pull: Any, jobs: tuple[CiJob, ...] = ()) -> PullRequest:
        ended = pull.get("merged_at") or pull.get("closed_at")
        return PullRequest(
            number=int(pull["number"]),
            url=pull["html_url"],
            state=PullState.MERGED if pull["merged"] else PullState(pull["state"]),
            branch=pull["head"]["label"],  # `ref` turns into refs/pull/N/head when the branch is deleted
            into=pull["base"]["ref"],
            head=pull["head"]["sha"],
            body=pull["body"] or "",
            draft=_is_draft(pull),
            conflicts=self._conflicts(pull),
            merge_commit=pull["merge_commit_sha"] if pull["merged"] else None,
            ci=ci_of(jobs),
            jobs=jobs,
            talk=f"{pull['updated_at']} {pull.get('comments') or 0} {pull.get('review_comments') or 0}",
            title=pull.get("title") or "",
            ended_at=datetime.fromisoformat(ended).timestamp() if ended else None,
        )

    def _conflicts(self, pull: Any) -> bool | None:
        number, commits, now = pull["number"], (pull["head"]["sha"], pull["base"]["sha"]), time.monotonic()
        before, since = self._unmergeable.pop(number, (None, now))
        if pull["mergeable"] or pull["merged"]:
            return False
        if _is_draft(pull) or pull["state"] != "open":  # a draft is never "mergeable"
            return None
        since = since if before == commits else now
        self._unmergeable[number] = (commits, since)
        return True if now - since >= CHECKING_SECONDS else None


def _is_draft(pull: Any) -> bool:
    return bool(pull.get("draft", pull["title"].upper().startswith(("WIP:", "[WIP]"))))


def _fields(opening: Opening) -> dict[str, str]:
    title = one_line(_DRAFT * opening.draft + opening.title, 250)
    return {"head": opening.branch, "base": opening.into, "title": title}


def _merging(head: str, method: MergeMethod) -> dict[str, str]:
    return {"Do": method.value, "head_commit_id": head}
