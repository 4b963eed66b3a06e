"""Delivery: where a finished branch is pushed, and what a forge says of its pull request."""

from enum import StrEnum

from .records import frozen


class ForgeKind(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    GITEA = "gitea"  # and Forgejo
    NONE = "none"  # it only takes the push


class MergeMethod(StrEnum):
    MERGE = "merge"
    SQUASH = "squash"
    REBASE = "rebase"


@frozen
class Remote:
    """It is stored with the plan, so it holds no secret."""

    name: str  # git's
    forge: ForgeKind = ForgeKind.NONE
    url: str = ""  # the forge's own address: scheme, host, port and any prefix
    repository: str = ""  # OWNER/NAME, or GROUP/SUBGROUP/NAME
    token: str = ""  # an `env:` or `op://` reference; '' leaves it to the forge's usual variable or login


@frozen
class Delivery:
    """What follows once a feature has passed the gate, and its destination is the branch to push."""

    into: str  # the remote's branch that the work is meant for
    remote: Remote | None = None  # None: it waits for a ship request, and then for the `Ship` command that names one
    follows: bool = True  # False: the work is done when the pull request is open
    merges: bool = False  # by itself, once the forge allows it
    method: MergeMethod = MergeMethod.MERGE
    draft: bool = False
    appendix: str = ""  # Markdown for the end of the description
    branch: str = ""  # the name to push under, if not the destination's
    passed: bool = False  # the branch that the feature starts with has passed the gate, and a person asks for its push
    built_in: str = ""  # an earlier run that took the feature through the gate, and holds its evidence


@frozen
class Aim:
    """What the config says of pull requests, before the remote has been looked at."""

    remote: str = "origin"
    forge: ForgeKind | None = None  # None: the remote tells
    url: str = ""
    repository: str = ""
    token: str = ""
    merges: bool = False
    method: MergeMethod = MergeMethod.MERGE
    draft: bool = False

    def at(self, remote: Remote, into: str) -> Delivery:
        return Delivery(into, remote, merges=self.merges, method=self.method, draft=self.draft)


@frozen
class Opening:
    """A pull request to be opened."""

    branch: str
    into: str
    title: str
    body: str
    draft: bool = False


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class Ci(StrEnum):
    NONE = "none"  # nothing has reported on this commit
    PENDING = "pending"
    PASSED = "passed"
    FAILED = "failed"


@frozen
class CiJob:
    name: str
    state: Ci
    id: str = ""  # by which its log is asked for
    url: str = ""
    summary: str = ""
    required: bool = False  # if the forge says so


@frozen
class PullRequest:
    number: int
    url: str
    state: PullState
    branch: str
    into: str
    head: str
    body: str = ""
    draft: bool = False
    conflicts: bool | None = None  # None: the forge has yet to work it out
    merge_commit: str | None = None
    ci: Ci = Ci.NONE  # of `head`, as are the jobs
    jobs: tuple[CiJob, ...] = ()
    talk: str = ""  # changes whenever its comments may have
    title: str = ""
    ended_at: float | None = None  # when it was merged or closed, by the forge's clock; None if that does not say


@frozen
class Comment:
    """Its text is untrusted, whoever wrote it."""

    id: str  # unique in the pull request, and the same after an edit
    author: str
    may_write: bool  # to the repository
    text: str
    path: str | None = None
    line: int | None = None
    reviews: bool = False  # it is part of a review or on a line, and not mere conversation
    approves: bool = False
    settled: bool = False  # resolved or dismissed


def required_checks(jobs: tuple[CiJob, ...]) -> list[str]:
    """All of CI's jobs, unless the forge says which are required."""
    return [job.name for job in jobs if job.required] or [job.name for job in jobs]
