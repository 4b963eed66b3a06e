"""Pull requests with their check runs and commit statuses, many to a query."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from ....domain.delivery import Ci, CiJob, PullRequest, PullState
from ....domain.text import one_line
from ..forge import ForgeError
from ..jobs import ci_of
from ..program_api import Page, Shape
from .graph import PAGE, Graph, Oid

# Far below the limit of 500,000 nodes; what binds is that GitHub ends a query after ten seconds.
BATCH = 20
_FIELDS = """number url state title headRefName baseRefName headRefOid body isDraft isCrossRepository mergeable
mergeCommit { oid } updatedAt closedAt comments { totalCount } reviews { totalCount } reviewThreads { totalCount }"""
_PROTECTION = "refUpdateRule { requiredStatusCheckContexts }"
_RULES = """rules(first: 100) { nodes { parameters {
... on RequiredStatusChecksParameters { requiredStatusChecks { context } } } } }"""
_NO_RULES = "Field 'rules' doesn't exist"  # an older Enterprise Server
_GREEN = ("SUCCESS", "NEUTRAL", "SKIPPED")
# A job that outlasts its `timeout-minutes` is reported as cancelled.
_RED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "CANCELLED")


def _checks(number: int, after: str = "null") -> str:
    required = f"isRequired(pullRequestNumber: {number:d})"
    return f"""oid statusCheckRollup {{ contexts(first: 100, after: {after}) {{ {PAGE} nodes {{
    ... on CheckRun {{ databaseId name status conclusion url: detailsUrl title {required}
      checkSuite {{ app {{ slug }} workflowRun {{ event workflow {{ name }} }} }} }}
    ... on StatusContext {{ name: context state url: targetUrl title: description {required} }} }} }} }}"""


class _Workflow(Shape):
    name: str


class _Run(Shape):
    event: str
    workflow: _Workflow


class _App(Shape):
    slug: str


class _Suite(Shape):
    app: _App | None = None
    workflow_run: _Run | None = None


class _Check(Shape):
    """A check run, or a commit status."""

    name: str
    database_id: int | None = None
    status: str = ""
    conclusion: str | None = None
    state: str = ""
    url: str | None = None
    title: str | None = None
    is_required: bool = False
    check_suite: _Suite | None = None


class _Rollup(Shape):
    contexts: Page[_Check]


class _Commit(Oid):
    status_check_rollup: _Rollup | None = None


class _Tip(Shape):
    commit: _Commit


class _Count(Shape):
    total_count: int


class _Demand(Shape):
    context: str


class _Parameters(Shape):
    required_status_checks: tuple[_Demand, ...] = ()


class _Rule(Shape):
    parameters: _Parameters | None = None


class _Protection(Shape):
    required_status_check_contexts: list[str | None] | None = None


class _Base(Shape):
    ref_update_rule: _Protection | None = None
    rules: Page[_Rule] | None = None

    def demands(self) -> Iterator[str]:
        if self.ref_update_rule:
            yield from filter(None, self.ref_update_rule.required_status_check_contexts or ())
        for rule in self.rules.nodes if self.rules else ():
            if rule and rule.parameters:
                yield from (demand.context for demand in rule.parameters.required_status_checks)


class _Pull(Shape):
    number: int
    url: str
    state: str
    head_ref_name: str
    base_ref_name: str
    head_ref_oid: str
    body: str
    is_draft: bool
    is_cross_repository: bool
    mergeable: str
    merge_commit: Oid | None
    updated_at: str
    comments: _Count
    reviews: _Count | None
    review_threads: _Count
    title: str = ""
    closed_at: str | None = None
    base_ref: _Base | None = None
    commits: Page[_Tip] | None = None

    def plain(self) -> PullRequest:
        counts = (part.total_count for part in (self.comments, self.reviews, self.review_threads) if part)
        return PullRequest(
            self.number,
            self.url,
            {"MERGED": PullState.MERGED, "CLOSED": PullState.CLOSED}.get(self.state, PullState.OPEN),
            self.head_ref_name,
            self.base_ref_name,
            self.head_ref_oid,
            self.body,
            self.is_draft,
            conflicts={"MERGEABLE": False, "CONFLICTING": True}.get(self.mergeable),
            merge_commit=self.merge_commit.oid if self.merge_commit else None,
            talk=" ".join((self.updated_at, *map(str, counts))),
            title=self.title,
            ended_at=datetime.fromisoformat(self.closed_at).timestamp() if self.closed_at else None,
        )


def find(graph: Graph, branch: str) -> list[PullRequest]:
    fields = f"""pullRequests(headRefName: $branch, first: 100, after: $after,
    orderBy: {{field: CREATED_AT, direction: DESC}}) {{ {PAGE} nodes {{ {_FIELDS} }} }}"""

    def page(after: str | None) -> Page[_Pull]:
        return graph.read(Page[_Pull], fields, "pullRequests", branch=branch, after=after)

    pulls = graph.api.every(page(None), page)
    return [pull.plain() for pull in pulls if not pull.is_cross_repository and pull.head_ref_name == branch]


def look(graph: Graph, numbers: Collection[int]) -> dict[int, PullRequest]:
    wanted, seen = sorted(set(numbers)), dict[int, PullRequest]()
    for start in range(0, len(wanted), BATCH):
        for pull in _batch(graph, wanted[start : start + BATCH]):
            jobs = _jobs(_all_checks(graph, pull), pull.base_ref.demands() if pull.base_ref else ())
            seen[pull.number] = replace(pull.plain(), jobs=jobs, ci=ci_of(jobs))
    return seen


def _batch(graph: Graph, numbers: list[int]) -> Iterable[_Pull]:
    rules = _RULES if graph.has_rulesets else ""
    fields = " ".join(
        f"p{number:d}: pullRequest(number: {number:d}) {{ {_FIELDS} baseRef {{ {_PROTECTION} {rules} }} "
        f"commits(last: 1) {{ nodes {{ commit {{ {_checks(number)} }} }} }} }}"
        for number in numbers
    )
    try:
        return filter(None, graph.read(dict[str, _Pull | None], fields).values())
    except ForgeError as error:
        if not rules or _NO_RULES not in error.message:
            raise
    graph.has_rulesets = False
    return _batch(graph, numbers)


def _all_checks(graph: Graph, pull: _Pull) -> Iterable[_Check]:
    def page(after: str | None) -> Page[_Check]:
        fields = f"object(expression: $head) {{ ... on Commit {{ {_checks(pull.number, '$after')} }} }}"
        commit = graph.read_if_there(_Commit, fields, "object", head=pull.head_ref_oid, after=after)
        return commit.status_check_rollup.contexts if commit and commit.status_check_rollup else Page[_Check]()

    tip = pull.commits.nodes[-1] if pull.commits and pull.commits.nodes else None
    if not tip or tip.commit.oid != pull.head_ref_oid:  # the list of commits lags behind a push, or is cut short
        return graph.api.every(page(None), page)
    rollup = tip.commit.status_check_rollup
    return graph.api.every(rollup.contexts, page) if rollup else ()


def _jobs(checks: Iterable[_Check], demanded: Iterable[str]) -> tuple[CiJob, ...]:
    latest: dict[tuple[str, ...], CiJob] = {}
    for check in sorted(checks, key=lambda check: check.database_id or 0):
        suite = check.check_suite or _Suite()
        app, run = suite.app.slug if suite.app else "", suite.workflow_run
        word = check.state or (check.conclusion if check.status == "COMPLETED" else None) or check.status
        # A rerun replaces its job. Another workflow's job of that name, or another event's, is a job of its own.
        key = (check.name, "status" if check.state else app, *((run.workflow.name, run.event) if run else ()))
        latest[key] = CiJob(
            check.name,
            Ci.PASSED if word in _GREEN else Ci.FAILED if word in _RED else Ci.PENDING,
            id=str(check.database_id) if check.database_id and app in ("github-actions", "") else "",
            url=check.url or "",
            summary=one_line(check.title or word.lower().replace("_", " ")),
            required=check.is_required,
        )
    # One red job of a matrix cancels its siblings, whose logs then say nothing.
    jobs = sorted(latest.values(), key=lambda job: job.summary == "cancelled")
    absent = sorted(set(demanded) - {job.name for job in jobs})
    return (*jobs, *(CiJob(name, Ci.PENDING, summary="has not reported", required=True) for name in absent))
