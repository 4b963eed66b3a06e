"""The dashboard in real Chromium. Tests that use it are `outside`.

    def test_it(site, dashboard):
        site.feature("f")
        page = dashboard.open(f"#/p/{site.project.id}/{site.up()['run']['id']}", theme="dark", width=390)
        expect(page.get_by_role("heading", name="Feature f")).to_be_visible()

A console error, an uncaught exception, a breach of the CSP, a dialog or a request to another host fails the test.
"""

import asyncio
import contextlib
import json
import shutil
from urllib.parse import urlsplit

from .dashboard import Ui
from .site import PATIENCE

_FLAGS = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
_REPORT_BREACHES = """addEventListener("securitypolicyviolation",
    (event) => console.error(`CSP: ${event.violatedDirective} blocked ${event.blockedURI}`))"""


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need Chromium on PATH."
    expect.set_options(timeout=PATIENCE * 500)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS.split())
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)

        @contextlib.contextmanager
        def lend():
            """Playwright's loop counts as running only meanwhile, so that other tests can start theirs."""
            asyncio._set_running_loop(loop)
            try:
                yield browser
            finally:
                asyncio._set_running_loop(None)

        yield lend
        asyncio._set_running_loop(loop)
        browser.close()


class Dashboard:
    """`ui` is the server. `sent` and `received` hold every request and websocket message of the pages."""

    def __init__(self, site, browser):
        self.ui, self._browser = Ui(site, "--port", "0"), browser
        self.problems, self.sent, self.received = [], [], []
        self._contexts, self._was_down = [], False

    def open(self, route="", theme="light", width=1280, height=800, **options):
        """A Playwright page, at a route such as `#/p/PROJECT/RUN`. Options are those of a browser context."""
        context = self._browser.new_context(color_scheme=theme, viewport={"width": width, "height": height}, **options)
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE * 500)
        context.add_init_script(_REPORT_BREACHES)
        context.on("page", self._watch)
        page = context.new_page()
        page.goto(self.ui.url + route)
        return page

    def kill(self):
        """Kills the server. From now on, a refused connection is no fault."""
        self._was_down = True
        self.ui.kill()

    def restart(self):
        before = self.ui.url
        self.ui.start()
        assert self.ui.url == before

    def is_answered(self):
        """Whether a page's last call has had its answer."""
        self._contexts[-1].pages[0].evaluate("0")  # Playwright hears of messages only during a call
        last = json.loads(next(each for each in reversed(self.sent) if each.startswith("{")))["id"]
        return any(json.loads(each).get("id") == last for each in self.received)

    def close(self):
        for context in self._contexts:
            context.close()
        if self.ui.process.returncode is None:
            ending = self.ui.stop()
            assert ending == (0, "", ""), ending[2] or ending
        assert not self.problems, "\n".join(self.problems)

    def _watch(self, page):
        page.on("console", self._on_console)
        page.on("pageerror", lambda error: self.problems.append(f"uncaught: {error.stack or error}"))
        page.on("dialog", self._on_dialog)
        page.on("request", lambda request: self._on_request(request.url))
        page.on("websocket", self._on_websocket)

    def _on_console(self, message):
        is_outage = self._was_down and ("net::ERR_" in message.text or "WebSocket connection to" in message.text)
        if message.type == "error" and not is_outage:
            self.problems.append(f"console: {message.text} ({message.location.get('url')})")

    def _on_dialog(self, dialog):
        self.problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def _on_request(self, url):
        self.sent.append(url)
        if (parts := urlsplit(url)).scheme not in ("data", "blob") and parts.netloc != f"127.0.0.1:{self.ui.port}":
            self.problems.append(f"a request to another host: {url}")

    def _on_websocket(self, socket):
        self._on_request(socket.url)
        socket.on("framesent", lambda message: self.sent.append(message))
        socket.on("framereceived", lambda message: self.received.append(message))
