"""A real Gitea on loopback, with SQLite and no contact with any other host."""

import contextlib
import json
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from base64 import b64encode
from http.client import HTTPConnection
from pathlib import Path

from .forge_rig import OWNER, READER, WRITER
from .site import until

ADMIN, PASSWORD = "chief", "made-up-password"
_SETTINGS = """
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$32
DISABLE_WEBHOOKS = true
[api]
MAX_RESPONSE_ITEMS = 3
[repository]
DEFAULT_BRANCH = main
[queue]
TYPE = channel
[queue.push_update]
TYPE = immediate
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[actions]
DEFAULT_ACTIONS_URL = self
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[i18n]
LANGS = en-US
NAMES = English
[log]
LEVEL = Warn
"""


class GiteaServer:
    """Its pages hold three items, so that every list is paged. OWNER, WRITER and READER are no admins."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self.tokens = f"http://127.0.0.1:{self.port}", {}

    def __enter__(self):
        assert shutil.which("gitea"), "these tests need `gitea` on PATH"
        program = Path(shutil.which("gitea")).resolve()
        with contextlib.ExitStack() as stack:
            # Gitea does not run as root, and no other user can enter pytest's folders.
            self.folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory("-gitea", dir="/tmp", ignore_cleanup_errors=True))
            )
            user, identity = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody"), {}
            settings = self.folder / "app.ini"
            settings.write_text(_SETTINGS.format(user=user.pw_name, folder=self.folder, port=self.port))
            if not os.getuid():
                identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
                for path in (self.folder, settings):
                    os.chown(path, user.pw_uid, user.pw_gid)
                if not all(parent.stat().st_mode & 1 for parent in program.parents):
                    program = shutil.copy(program, self.folder)
            gitea = [program, "--work-path", self.folder, "--config", settings]
            env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "USER": user.pw_name}
            output = stack.enter_context(open(self.folder / "output", "w"))
            how = {"env": env, "stdout": output, "stderr": output, "cwd": self.folder} | identity
            self._process = stack.enter_context(subprocess.Popen([*gitea, "web"], **how))
            stack.callback(self._process.kill)
            until(self._is_up, "Gitea to start")
            who = ("--username", ADMIN, "--password", PASSWORD, "--email", f"{ADMIN}@example.invalid")
            create = [*gitea, "admin", "user", "create", "--admin", "--must-change-password=false", *who]
            subprocess.run(create, check=True, **how)
            for login in (OWNER, WRITER, READER):
                self.add_user(login)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def add_user(self, login):
        person = {"username": login, "email": f"{login}@example.invalid", "password": PASSWORD}
        self.api(ADMIN, "POST", "/admin/users", **person, must_change_password=False)
        self.tokens[login] = self.token(login, "write:repository", "read:issue", "read:user")

    def token(self, login, *scopes):
        return self.api(login, "POST", f"/users/{login}/tokens", name=os.urandom(8).hex(), scopes=scopes)["sha1"]

    def api(self, login, method, path, /, **body):
        status, answer = self.call(login, method, path, **body)
        assert status < 300, (method, path, status, answer)
        return answer

    def call(self, login, method, path, /, **body):
        basic = b64encode(f"{login}:{PASSWORD}".encode()).decode()
        return self.send(method, f"/api/v1{path}", {"Authorization": f"Basic {basic}"}, body)

    def send(self, method, path, headers, body):
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            content = None if method == "GET" else json.dumps(body)
            connection.request(method, path, content, headers | {"Content-Type": "application/json"})
            response = connection.getresponse()
            data = response.read()
        return response.status, json.loads(data) if data[:1] in (b"{", b"[") else data.decode()

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "output").read_text()
        with contextlib.suppress(OSError):
            return self.send("GET", "/api/v1/version", {}, None)[0] == 200
