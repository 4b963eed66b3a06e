"""What the loopback GitHub and GitLab share: HTTPS, a bare repository, pull requests, and faults to inject.

For a test from end to end: `with GitHubServer(folder) as forge: forge.attach(site)`, and then the calls of a `Rig`.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from cohorte.domain.delivery import MergeMethod, Remote

from .forge_rig import OWNER, READER, WRITER
from .loopback import Answer, Loopback

_QUIET = {
    "GLAB_CHECK_UPDATE": "false",
    "GLAB_SEND_TELEMETRY": "false",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "0",
    "DO_NOT_TRACK": "1",
}


class Call(NamedTuple):
    method: str
    path: str  # without the prefix, and still quoted
    query: dict
    body: dict
    login: str | None

    @property
    def changes(self):
        return self.method != "GET" and (not self.path.endswith("graphql") or "mutation" in self.body["query"])


@dataclass
class Pull:
    number: int
    branch: str
    into: str
    title: str
    body: str
    head: str
    draft: bool = False
    fork: bool = False
    state: str = "open"
    merge_commit: str | None = None
    method: MergeMethod | None = None
    checked: bool = True  # False: its conflicts are yet to be worked out
    updated: str = "2026-01-01T00:00:00Z"
    talk: list = field(default_factory=list)


class Hosted:
    """A subclass gives `kind`, `program`, `repository`, `routes`, `variables`, `over_limit` and `quota_prefix`."""

    def __init__(self, folder, page=3, tls=True, prefix=""):
        """`page` is the size of its pages of comments and jobs."""
        assert shutil.which(self.program), f"these tests need `{self.program}`"
        self.folder, self.page, self.prefix = Path(folder) / self.program, page, prefix
        self.bare = self.folder / "git" / f"{self.repository}.git"
        self.bare.mkdir(parents=True)
        self.pulls, self.calls, self.logs, self.heads = {}, [], {}, {}
        self.rights = {OWNER: "write", WRITER: "write", READER: "read"}
        self.archived, self.left, self.lifts = False, 5000, None
        self.faults = []  # (which calls, what to answer in their place), each used once
        self.ids, self._lock, self._trees = itertools.count(1001), threading.RLock(), {}
        self._loses = self._is_down = False
        self._server = Loopback(self.serve)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}{prefix}"
        self.remote = Remote("origin", self.kind, self.url, self.repository)
        self.clone_url = f"{self.url}/{self.repository}.git"
        self.environment = self.environment_of(OWNER)
        self.git("init", "-q", "--bare", "--template=", "-b", "main")
        if tls:
            self._server.secure(self.folder)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.go_down()

    def environment_of(self, login):
        trust = dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO"), str(self.folder / "ca.pem"))
        own = {"PATH": os.environ["PATH"], "HOME": str(self.folder / "home"), "GIT_CONFIG_NOSYSTEM": "1"}
        return own | trust | _QUIET | self.variables(f"made-up-token-of-{login}")

    def attach(self, site):
        """Makes this the site's `origin`, with its branch pushed, and gives its commands the login."""
        site.env |= {name: value for name, value in self.environment.items() if name not in ("PATH", "HOME")}
        site.git("remote", "add", "origin", self.clone_url)
        site.git("push", "-q", "origin", site.branch)

    # The repository

    def git(self, *arguments, cwd=None, check=True, sent=b"", **variables):
        who = {f"GIT_{role}_{part}": "forge" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
        env = self.environment | who | variables
        done = subprocess.run(["git", *arguments], cwd=cwd or self.bare, env=env, input=sent, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return None if done.returncode else done.stdout.decode("latin-1")

    def commit(self, branch, files, parent=None):
        """On the branch, or on `parent`, as if someone had pushed it."""
        with self._lock:
            self.refresh()
            start = self.heads.get(parent or branch)
            stream = (
                f"commit refs/heads/{branch}\ncommitter A <a@example.invalid> {next(self.ids)} +0000\ndata 4\nWork\n"
            )
            stream += f"from {start}\n" if start else ""
            stream += "".join(f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())
            self.git("fast-import", "--quiet", "--force", sent=stream.encode())
            self.refresh()
            return self.heads[branch]

    def refresh(self):
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        self.heads = dict(line.split(" ") for line in listed.encode("latin-1").decode().splitlines())
        for pull in self.pulls.values():
            if pull.state == "open" and not pull.fork and self.heads.get(pull.branch) != pull.head:
                pull.state, pull.head = (
                    ("open", self.heads[pull.branch]) if pull.branch in self.heads else ("closed", pull.head)
                )
                self.touch(pull)

    def merged_tree(self, pull):
        """None if it conflicts."""
        pair = (self.heads.get(pull.into, pull.head), pull.head)
        if pair not in self._trees:
            tree = self.git("merge-tree", "--write-tree", *pair, check=False)
            self._trees[pair] = tree and tree.strip()
        return self._trees[pair]

    def land(self, pull, method):
        base, tree = self.heads[pull.into], self.merged_tree(pull)
        if method is MergeMethod.REBASE:
            scratch = self.folder / f"rebase-{next(self.ids)}"
            self.git("worktree", "add", "-q", "--detach", scratch, pull.head)
            self.git("rebase", "-q", base, cwd=scratch)
            commit = self.git("rev-parse", "HEAD", cwd=scratch).strip()
        else:
            parents = ["-p", base, *(["-p", pull.head] if method is MergeMethod.MERGE else [])]
            commit = self.git("commit-tree", tree, *parents, sent=f"{pull.title} (#{pull.number})".encode()).strip()
        self.git("update-ref", f"refs/heads/{pull.into}", commit, base)
        pull.state, pull.merge_commit, pull.method, self.heads[pull.into] = "merged", commit, method, commit
        self.touch(pull)

    # Pull requests

    def add(self, branch, into="main", title="Work", body="", **more):
        with self._lock:
            number = max(self.pulls, default=0) + 1
            self.pulls[number] = Pull(number, branch, into, title, body, self.heads[branch], **more)
            return self.pulls[number]

    def open_from(self, branch, into):
        wanted = (branch, into, "open", False)
        return next((p for p in self.pulls.values() if (p.branch, p.into, p.state, p.fork) == wanted), None)

    def touch(self, pull):
        pull.updated = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_800_000_000 + 60 * next(self.ids)))
        return pull.updated

    def head_of(self, number):
        with self._lock:
            self.refresh()
            return self.pulls[number].head

    def merge(self, number, method=MergeMethod.MERGE):
        """As a person would. The branch is deleted, and what was stacked on it is retargeted."""
        with self._lock:
            self.refresh()
            self.land(pull := self.pulls[number], method)
            self.git("update-ref", "-d", f"refs/heads/{pull.branch}")
            for other in self.pulls.values():
                other.into = pull.into if other.state == "open" and other.into == pull.branch else other.into

    def close(self, number):
        self.pulls[number].state = "closed"
        self.touch(self.pulls[number])

    # Faults

    def limit(self, seconds):
        self.lifts = time.time() + seconds

    def lose_next_answer(self):
        self._loses = True

    def answer_next(self, status, body=None, headers=None, to=lambda call: True):
        self.faults.append((to, Answer(status, body, headers or {})))

    def go_down(self):
        if not self._is_down:
            self._is_down = True
            self._server.shutdown()
            self._server.server_close()

    # Serving

    def serve(self, method, target, headers, sent):
        """None to hang up."""
        address = urlsplit(target)
        path = address.path.removeprefix(self.prefix)
        if path.startswith(f"/{self.repository}.git/"):
            return self._serve_git(method, path, address.query, headers, sent)
        if not address.path.startswith(f"{self.prefix}/api/"):
            return Answer(404)
        token = (headers["Private-Token"] or headers["Authorization"] or "").rpartition("made-up-token-of-")[2]
        is_json = "json" in (headers["Content-Type"] or "")
        body = json.loads(sent) if sent and is_json else {}
        call = Call(method, path, parse_qs(address.query), body, token if token in self.rights else None)
        with self._lock:
            self.calls.append(call)
            self.refresh()
            is_limited = self.lifts and time.time() < self.lifts
            self.left -= 1
            left, reset = (0, self.lifts) if is_limited else (self.left, time.time() + 3600)
            quota = {f"{self.quota_prefix}-Remaining": left, f"{self.quota_prefix}-Reset": int(reset)}
            answer = self.over_limit(call) if is_limited else self._route(call)
            if self._loses and call.changes:
                self._loses = False
                return None
            return answer._replace(headers=quota | answer.headers)

    def _route(self, call):
        for fault in self.faults:
            if fault[0](call):
                self.faults.remove(fault)
                return fault[1]
        if not call.login:
            return Answer(401, {"message": "Bad credentials"})
        if call.changes and (self.archived or self.rights[call.login] != "write"):
            return Answer(403, {"message": "Forbidden"})
        for pattern, handler in self.routes().items():
            if found := re.fullmatch(pattern, f"{call.method} {call.path}"):
                named = found.groupdict()
                if "pull" in named and not (pull := self.pulls.get(int(named["pull"]))):
                    break
                return handler(call, *((pull,) if "pull" in named else found.groups()))
        return Answer(404, {"message": "Not Found"})

    def _serve_git(self, method, path, query, headers, sent):
        given = {
            "GIT_PROJECT_ROOT": str(self.folder / "git"),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": OWNER,
            "REQUEST_METHOD": method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": headers["Content-Encoding"] or "",
        }
        head, _, body = self.git("http-backend", sent=sent, **given).partition("\r\n\r\n")
        said = dict(line.split(": ", 1) for line in head.splitlines())
        return Answer(int(said.pop("Status", "200")[:3]), body.encode("latin-1"), said)
