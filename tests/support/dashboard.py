"""`cohorte ui` on a site, and plain clients of it."""

import http.client
import re
import signal

from .site import PATIENCE

URL = re.compile(r"http://127\.0\.0\.1:(\d+)/\?token=([\w-]+)")


class Ui:
    def __init__(self, site, *arguments, **options):
        self.site = site
        self.start(*arguments, **options)

    def start(self, *arguments, command=("ui",), opens=False, **options):
        """With no arguments after a kill, it has the same address."""
        self.process = self.site.start(*command, *(() if opens else ["--no-open"]), *arguments, **options)
        self.line = self.process.stdout.readline()
        found = URL.search(self.line)
        assert found, self.line + self.process.communicate()[1]
        self.url, self.port, self.token = found[0], int(found[1]), found[2]
        self.origin = f"http://127.0.0.1:{self.port}"

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def stop(self, number=signal.SIGTERM):
        """Its exit code, and what else it wrote to standard output and error."""
        self.process.send_signal(number)
        out, error = self.process.communicate(timeout=PATIENCE)
        return self.process.returncode, out, error

    def request(self, target, method="GET", **headers):
        """`TOKEN` in the target stands for the token. The answer has `text`, and the `assets` that it names."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, target.replace("TOKEN", self.token), headers=headers)
            answer = connection.getresponse()
            answer.text = answer.read().decode(errors="replace") if answer.status != 101 else ""
            answer.assets = re.findall(r'(?:src|href)="(/[^"]*)"', answer.text)
            return answer
        finally:
            connection.close()
