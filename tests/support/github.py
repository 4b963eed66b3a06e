"""GitHub Enterprise on loopback, as its REST and GraphQL references describe it. The real `gh` talks to it."""

from functools import partial

from cohorte.domain.delivery import Ci, ForgeKind, MergeMethod

from .graphql import FieldError, connection, execute
from .hosted import Hosted
from .loopback import Answer

_STATES = {Ci.PENDING: "PENDING", Ci.PASSED: "SUCCESS", Ci.FAILED: "FAILURE"}


def _invalid(message):
    return Answer(422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": message}]})


class GitHubServer(Hosted):
    kind, program, repository, quota_prefix = ForgeKind.GITHUB, "gh", "acme/widgets", "X-RateLimit"

    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        self.checks = {}  # by commit
        self.required, self.required_by_rules, self.has_rulesets = [], [], True
        self.scopes = "repo, read:org"
        self.listed_tip = None  # the commit that lists of commits still end with

    def variables(self, token):
        return {"GH_HOST": self.host, "GH_ENTERPRISE_TOKEN": token}

    # What others do

    def report(self, commit, name, state):
        status = {"__typename": "StatusContext", "context": name, "state": _STATES[state]}
        status |= {"targetUrl": f"{self.url}/ci/1", "description": None}
        status["isRequired"] = lambda **_: name in self.required + self.required_by_rules
        self.checks[commit] = [each for each in self.checks.get(commit, []) if each.get("context") != name] + [status]

    def check_run(self, commit, name, conclusion, log=None, workflow="CI", app="github-actions"):
        """With no conclusion it still runs. An earlier run of that name stays in the list."""
        identity = next(self.ids)
        run = {"event": "pull_request", "workflow": {"name": workflow}} if app == "github-actions" else None
        self.checks.setdefault(commit, []).append(
            {
                "__typename": "CheckRun",
                "databaseId": identity,
                "name": name,
                "status": "COMPLETED" if conclusion else "IN_PROGRESS",
                "conclusion": conclusion,
                "detailsUrl": f"{self.url}/{self.repository}/actions/runs/1/job/{identity}",
                "title": None,
                "isRequired": lambda **_: name in self.required + self.required_by_rules,
                "checkSuite": {"app": {"slug": app}, "workflowRun": run},
            }
        )
        if log is not None:
            stamped = (f"2026-01-01T10:00:00.1234567Z {line}\n" for line in log.splitlines())
            self.logs[identity] = ("\ufeff" + "".join(stamped)).encode()

    def fail_job(self, number, name, log):
        self.check_run(self.head_of(number), name, "FAILURE", log)

    def comment(self, number, author, text, part="comments", **more):
        pull, bot = self.pulls[number], (author or "").removesuffix("[bot]")
        who = author and {"__typename": "User" if bot == author else "Bot", "login": bot}
        said = {"id": f"C_{next(self.ids)}", "body": text, "publishedAt": self.touch(pull), "isMinimized": False}
        pull.talk.append(said := said | {"author": who, "part": part} | more)
        return said

    def review(self, number, author, text, approves=False, state=None):
        state = state or ("APPROVED" if approves else "CHANGES_REQUESTED")
        return self.comment(number, author, text, "reviews", state=state)

    def comment_on_line(self, number, author, text, path, line, review=None, thread=None):
        """Gives its thread."""
        review = review or self.review(number, author, "", state="COMMENTED")
        if not thread:
            thread = {"__typename": "PullRequestReviewThread", "id": f"T_{next(self.ids)}", "part": "reviewThreads"}
            thread |= {"isResolved": False, "path": path, "line": line, "originalLine": line}
            thread["comments"] = self._listing(number, thread["id"])
            self.pulls[number].talk.append(thread)
        state = "PENDING" if review["state"] == "PENDING" else "SUBMITTED"
        self.comment(number, author, text, thread["id"], state=state, pullRequestReview=review)
        return thread

    # REST

    def routes(self):
        own = f"/api/v3/repos/{self.repository}"
        return {
            "POST /api/graphql": self._graphql,
            f"POST {own}/pulls": self._open,
            rf"PATCH {own}/pulls/(?P<pull>\d+)": self._edit,
            rf"PUT {own}/pulls/(?P<pull>\d+)/merge": self._merge,
            f"GET {own}/collaborators/([^/]+)/permission": self._permission,
            rf"GET {own}/actions/jobs/(\d+)/logs": self._log,
        }

    def over_limit(self, call):
        message = "API rate limit exceeded for user ID 1."
        if call.path.endswith("graphql"):
            return Answer(200, {"errors": [{"type": "RATE_LIMITED", "message": message}]})
        return Answer(403, {"message": message})

    def serve(self, method, target, headers, sent):
        if target.startswith("/blobs/"):
            return Answer(200, self.logs[int(target.removeprefix("/blobs/"))])
        return super().serve(method, target, headers, sent)

    def _log(self, call, job):
        if int(job) not in self.logs:
            return Answer(410, {"message": "Gone"})
        return Answer(302, b"", {"Location": f"/blobs/{job}"})

    def _permission(self, call, login):
        if login not in self.rights:
            return Answer(404, {"message": f"{login} is not a user"})
        return Answer(200, {"permission": self.rights[login]})

    def _rest(self, pull):
        shown = {"number": pull.number, "html_url": self._pull(pull)["url"], "draft": pull.draft}
        return shown | {"head": {"ref": pull.branch, "sha": pull.head}, "body": pull.body or None}

    def _open(self, call):
        given = call.body
        if given["head"] not in self.heads or given["base"] not in self.heads:
            return Answer(422, {"message": "Validation Failed", "errors": [{"field": "head", "code": "invalid"}]})
        if self.open_from(given["head"], given["base"]):
            return _invalid(f"A pull request already exists for acme:{given['head']}.")
        if self.heads[given["head"]] == self.heads[given["base"]]:
            return _invalid(f"No commits between {given['base']} and {given['head']}")
        if len(given["title"]) > 256 or len(given["body"]) > 65536:
            return _invalid("The title or the body is too long")
        pull = self.add(given["head"], given["base"], given["title"], given["body"], draft=given["draft"])
        return Answer(201, self._rest(pull))

    def _edit(self, call, pull):
        into, body = call.body.get("base", pull.into), call.body.get("body", pull.body)
        if "base" in call.body and (into not in self.heads or pull.state != "open"):
            return _invalid(f"The base cannot be changed to '{into}'")
        if len(body) > 65536:
            return _invalid("The body is too long")
        pull.into, pull.body = into, body
        self.touch(pull)
        return Answer(200, self._rest(pull))

    def _merge(self, call, pull):
        if pull.state != "open" or pull.draft or not self.merged_tree(pull):
            return Answer(405, {"message": "Pull Request is not mergeable"})
        if call.body.get("sha", pull.head) != pull.head:
            return Answer(409, {"message": "Head branch was modified. Review and try the merge again."})
        self.land(pull, MergeMethod(call.body.get("merge_method", "merge")))
        return Answer(200, {"sha": pull.merge_commit, "merged": True, "message": "Pull Request successfully merged"})

    # GraphQL

    def _graphql(self, call):
        def mutate(handler, pull, body):
            answer = handler(call._replace(body=body), *pull)
            if answer.status >= 400:
                raise FieldError("UNPROCESSABLE", str(answer.body))
            return {"clientMutationId": None, "pullRequest": self._pull((*self.pulls.values(), *pull)[-1])}

        def create(**arguments):
            given = arguments["input"]
            ends = {"head": given["headRefName"], "base": given["baseRefName"]}
            return mutate(self._open, (), {"draft": False} | given | ends)

        def merge(**arguments):
            given = arguments["input"]
            pinned = {"sha": given["expectedHeadOid"]} if "expectedHeadOid" in given else {}
            pull = self.pulls[int(given["pullRequestId"].removeprefix("PR_"))]
            return mutate(self._merge, (pull,), pinned | {"merge_method": given["mergeMethod"].lower()})

        talk = {said["id"]: said for pull in self.pulls.values() for said in pull.talk}
        root = {
            "viewer": {"login": call.login},
            "repository": partial(self._repository, call.login),
            "node": lambda **arguments: talk[arguments["id"]],
            "__type": lambda name: {"fields": lambda **_: []},
            "createPullRequest": create,
            "mergePullRequest": merge,
        }
        result = execute(root, call.body["query"], call.body.get("variables"))
        return Answer(200, result, {"X-OAuth-Scopes": self.scopes})

    def _repository(self, login, owner, name):
        if f"{owner}/{name}" != self.repository:
            raise FieldError("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")

        def one(number):
            if number not in self.pulls:
                raise FieldError("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")
            return self._pull(self.pulls[number])

        def many(first, after=None, states=None, **filters):
            listed = [self._pull(pull) for pull in self.pulls.values() if pull.branch == filters["headRefName"]]
            listed = [pull for pull in listed if not states or pull["state"] in states]
            order = -1 if filters.get("orderBy", {}).get("direction") == "DESC" else 1
            return connection(listed[::order], self.page, first, after=after)

        return dict.fromkeys(("description", "parent", "sshUrl", "hasIssuesEnabled", "hasWikiEnabled")) | {
            **dict.fromkeys(("mergeCommitAllowed", "rebaseMergeAllowed", "squashMergeAllowed", "isPrivate"), True),
            "__typename": "Repository",
            "id": "R_1",
            "databaseId": 1,
            "name": name,
            "owner": {"login": owner},
            "defaultBranchRef": {"name": "main"},
            "isArchived": self.archived,
            "viewerPermission": self.rights[login].upper(),
            "pullRequest": one,
            "pullRequests": many,
            "object": lambda expression: self._commit(expression),
        }

    def _commit(self, commit):
        checks = self.checks.get(commit)
        rollup = checks and {"contexts": partial(connection, checks, self.page)}
        return {"__typename": "Commit", "oid": commit, "statusCheckRollup": rollup}

    def _listing(self, number, part):
        return lambda **page: connection([s for s in self.pulls[number].talk if s["part"] == part], self.page, **page)

    def _pull(self, pull):
        def mergeable():
            is_known, pull.checked = pull.checked and pull.state == "open", True  # asking starts the work
            return "UNKNOWN" if not is_known else "MERGEABLE" if self.merged_tree(pull) else "CONFLICTING"

        demands = [{"context": name} for name in self.required_by_rules]
        rule = {"parameters": {"__typename": "RequiredStatusChecksParameters", "requiredStatusChecks": demands}}
        rules = partial(connection, [rule, {"parameters": None}] if demands else [], 100)
        return {part: self._listing(pull.number, part) for part in ("comments", "reviews", "reviewThreads")} | {
            "id": f"PR_{pull.number}",
            "number": pull.number,
            "url": f"{self.url}/{self.repository}/pull/{pull.number}",
            "state": pull.state.upper(),
            "title": pull.title,
            "body": pull.body,
            "headRefName": pull.branch,
            "baseRefName": pull.into,
            "headRefOid": pull.head,
            "headRepositoryOwner": {"__typename": "Organization", "id": "O_1", "login": "acme"},
            "isDraft": pull.draft,
            "isCrossRepository": pull.fork,
            "mergeable": mergeable,
            "mergeStateStatus": "CLEAN",
            "mergeCommit": pull.merge_commit and {"oid": pull.merge_commit},
            "updatedAt": pull.updated,
            "closedAt": None if pull.state.upper() == "OPEN" else "2026-01-01T00:00:00Z",
            "commits": partial(connection, [{"commit": self._commit(self.listed_tip or pull.head)}], 100),
            "baseRef": {
                "refUpdateRule": {"requiredStatusCheckContexts": self.required} if self.required else None,
                **({"rules": rules} if self.has_rulesets else {}),
            },
        }
