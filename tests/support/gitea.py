"""A repository on a real Gitea, and the people and the CI runner around it. It is a `Rig`."""

import os
from base64 import b64encode
from datetime import UTC, datetime

from cohorte.domain.delivery import Ci, ForgeKind, Remote

from .forge_rig import OWNER, READER, WRITER
from .gitea_server import ADMIN, PASSWORD
from .relay import Relay
from .site import until

_STATES = {Ci.PENDING: "pending", Ci.PASSED: "success", Ci.FAILED: "failure"}
WORKFLOW_PATH = ".gitea/workflows/ci.yml"


def workflow(*jobs):
    """For WORKFLOW_PATH. Its jobs wait for `run_job`."""
    steps = "".join(f"  {job}:\n    runs-on: scripted\n    steps:\n      - run: make {job}\n" for job in jobs)
    return f"name: ci\non: [pull_request]\njobs:\n{steps}"


class GiteaRig:
    """With another `owner`, a person or an organisation, OWNER may write to the repository but is not its admin.

    `remote` leads through `relay`. `clone_url` leads straight to Gitea, and holds a login; `plain_url` holds none.
    """

    def __init__(self, server, owner=OWNER, private=True):
        self.server, self.relay, self._runner = server, Relay(server.port), None
        name = f"r{os.urandom(4).hex()}"
        place = f"/admin/users/{owner}/repos" if owner in (ADMIN, *server.tokens) else f"/orgs/{owner}/repos"
        server.api(ADMIN, "POST", place, name=name, private=private)
        self.repository = f"{owner}/{name}"
        for login, permission in ((OWNER, "write"), (WRITER, "write"), (READER, "read")):
            if login != owner:
                self.api("PUT", f"/collaborators/{login}", ADMIN, permission=permission)
        self.remote = Remote("origin", ForgeKind.GITEA, self.relay.url, self.repository)
        self.plain_url = f"{server.url}/{self.repository}.git"
        self.clone_url = self.plain_url.replace("://", f"://{OWNER}:{PASSWORD}@")
        self.environment = self.environment_of(OWNER)

    def __enter__(self):
        self.relay.__enter__()
        return self

    def __exit__(self, *_):
        self.relay.__exit__()

    def api(self, method, path, login=WRITER, /, **body):
        return self.server.api(login, method, f"/repos/{self.repository}{path}", **body)

    def environment_of(self, login):
        return {"GITEA_TOKEN": self.server.tokens.get(login, "0123456789" * 4)}

    def pull(self, number):
        return self.api("GET", f"/pulls/{number}")

    def report(self, commit, name, state, summary="", url=""):
        self.api("POST", f"/statuses/{commit}", context=name, state=_STATES[state], description=summary, target_url=url)

    def fail_job(self, number, name, log):
        content = b64encode(workflow(name).encode()).decode()
        self.api("POST", f"/contents/{WORKFLOW_PATH}", branch=self.pull(number)["head"]["ref"], content=content)
        self.run_job(log, passes=False)

    def run_job(self, log, passes):
        """Takes the next job of Actions as a runner does, and reports this outcome."""
        if not self._runner:
            token = self.api("POST", "/actions/runners/registration-token", ADMIN)["token"]
            made = self._as_runner("Register", name="scripted", token=token, labels=["scripted"], version="1")["runner"]
            self._runner = {"x-runner-uuid": made["uuid"], "x-runner-token": made["token"]}
        task = until(lambda: self._as_runner("FetchTask").get("task"), "a job")["id"]
        time = datetime.now(UTC).isoformat()
        rows = [{"time": time, "content": line} for line in log.splitlines()]
        self._as_runner("UpdateLog", taskId=task, index=0, rows=rows, noMore=True)
        result = "RESULT_SUCCESS" if passes else "RESULT_FAILURE"
        self._as_runner("UpdateTask", state={"id": task, "result": result, "stoppedAt": time})

    def comment(self, number, author, text):
        self.api("POST", f"/issues/{number}/comments", author, body=text)

    def review(self, number, author, text, approves=False):
        event = "APPROVED" if approves else "REQUEST_CHANGES"
        return self.api("POST", f"/pulls/{number}/reviews", author, body=text, event=event)["id"]

    def comment_on_line(self, number, author, text, path, line):
        comments = [{"body": text, "path": path, "new_position": line}]
        self.api("POST", f"/pulls/{number}/reviews", author, event="COMMENT", comments=comments)

    def merge(self, number, method):
        def merged():
            path = f"/repos/{self.repository}/pulls/{number}/merge"
            status, said = self.server.call(WRITER, "POST", path, Do=str(method), delete_branch_after_merge=True)
            assert status == 200 or "try again later" in str(said), said
            return status == 200

        until(merged, "Gitea to allow the merge")

    def close(self, number):
        self.api("PATCH", f"/pulls/{number}", state="closed")

    def limit(self, seconds):
        self.relay.answer = lambda method, path: (429, {"Retry-After": seconds}, b"slow down")

    def lose_next_answer(self):
        self.relay.loses_next_change = True

    def go_down(self):
        self.relay.__exit__()

    def _as_runner(self, method, **message):
        path = f"/api/actions/runner.v1.RunnerService/{method}"
        status, answer = self.server.send("POST", path, self._runner or {}, message)
        assert status == 200, answer
        return answer
