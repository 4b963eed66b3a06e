"""CI on Gitea and Forgejo: commit statuses, and the logs of those that come from Actions."""

import re
from collections.abc import Collection
from typing import Any

from ....domain.delivery import Ci, CiJob
from ....domain.text import one_line
from ..forge import ForgeError, Trouble
from ..jobs import ci_of, plain_log
from .api import Api

# No call gives the statuses of several commits. So of those whose CI has ended, a look asks again for only a few.
ENDED_A_LOOK = 8
_REMEMBERED = 1000
_STATES = {"success": Ci.PASSED, "skipped": Ci.PASSED, "warning": Ci.PASSED, "failure": Ci.FAILED, "error": Ci.FAILED}
_JOB_PAGE = re.compile(r"/actions/runs/([0-9]{1,18})/jobs/([0-9]{1,18})(?:/attempt/[0-9]+)?$")


class Checks:
    def __init__(self, api: Api, repo: str) -> None:
        self._api, self._repo = api, repo
        self._ended: dict[str, tuple[CiJob, ...]] = {}  # by commit, the longest unasked first

    def jobs_of(self, commits: Collection[str]) -> dict[str, tuple[CiJob, ...]]:
        known = [(commit, jobs) for commit, jobs in self._ended.copy().items() if commit in commits]
        found = dict(known[ENDED_A_LOOK:])
        for commit in set(commits) - set(found):
            statuses = self._api.pages(f"{self._repo}/commits/{commit}/status", "statuses")
            # By name, so that a status that was replaced between two pages counts once.
            newest = {status["context"]: status for status in sorted(statuses, key=lambda status: status["id"])}
            found[commit] = jobs = tuple(self._job(commit, newest[name]) for name in sorted(newest))
            self._ended.pop(commit, None)
            if ci_of(jobs) in (Ci.PASSED, Ci.FAILED):
                self._ended[commit] = jobs
        if len(self._ended) > _REMEMBERED:
            self._ended.clear()
        return found

    def log(self, job: CiJob, limit: int) -> str:
        """A status's link is never followed: it may lead anywhere."""
        if not job.id:
            return ""
        commit, run_page, job_page = job.id.split("/")
        room, log = 16 * limit + 4096, b""  # for wide characters, colours and the time on each line
        if (number := self._job_number(commit, run_page, job_page)) is not None:
            reply = self._api.call("GET", f"{self._repo}/actions/jobs/{number}/logs", allow=(403, 404), tail=room)
            log = reply.body if reply.status == 200 else b""
        log = log or self._api.public_text(f"actions/runs/{run_page}/jobs/{job_page}/logs", room)
        return plain_log(self._api.clean(log.decode(errors="replace")), limit)

    def _job(self, commit: str, status: Any) -> CiJob:
        url = status["target_url"] or ""
        page = _JOB_PAGE.search(url)
        return CiJob(
            name=one_line(status["context"] or "default"),
            state=_STATES.get(status["status"], Ci.PENDING),
            id=f"{commit}/{page[1]}/{page[2]}" if page else "",
            url=one_line(self._api.absolute(url), 2000),
            summary=one_line(self._api.clean(status["description"] or ""), 1000),
        )

    def _job_number(self, commit: str, run_page: str, job_page: str) -> int | None:
        """The numbers in a page's address need not be those of the API, and versions differ in what they count."""
        runs = self._listed("runs", "workflow_runs", head_sha=commit)
        run = next((run["id"] for run in runs if run["html_url"].endswith(f"/runs/{run_page}")), None)
        # Only an owner may list runs. For others the page's number may be the run's, which its jobs' links show.
        jobs = sorted(self._listed(f"runs/{run or run_page}/jobs", "jobs"), key=lambda job: job["id"])
        linked = [job for job in jobs if job.get("html_url", "").endswith(f"/runs/{run_page}/jobs/{job_page}")]
        return next((int(job["id"]) for job in linked or (jobs[int(job_page) :] if run else ())), None)

    def _listed(self, path: str, key: str, **query: str) -> list[Any]:
        try:
            return list(self._api.pages(f"{self._repo}/actions/{path}", key, **query))
        except ForgeError as error:
            if error.trouble in (Trouble.REFUSED, Trouble.DENIED):  # an older server, or too few rights
                return []
            raise
