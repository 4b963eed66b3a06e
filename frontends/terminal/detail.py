"""The selected work: its summary, transcript, diff and checks. It reads only what its open tab shows."""

from collections.abc import Callable
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message

from ...domain.errors import CohorteError
from ...workflows.watching.shapes.transcript import Transcript
from ...workflows.watching.shapes.work import Work, WorkAttempt
from ...workflows.watching.waking import Wake
from . import pages
from .glance import Item
from .lines import BOLD, DIM, Paragraph, Row
from .link import Link, Rereader
from .widgets import Band, Page

TABS = ("summary", "transcript", "diff", "checks")
_TAB_WIDTHS = [len(name) + 4 for name in TABS]


class Detail(Vertical):
    class Changed(Message):
        """Its work has been read again."""

    def __init__(self, link: Link, follow: Callable[[list[int]], None]) -> None:
        super().__init__()
        self._link, self._follow = link, follow
        self._tabs = Band(id="tabs")
        self.pages = {name: Page(id=name, follows=name == "transcript") for name in TABS}
        self.tab, self.item, self._run = TABS[0], Item("", Row()), ""
        self.work: Work | None = None
        self._picked: int | None = None  # the attempt that the user has stepped to
        self._in_full = False
        self._heard: tuple[int | None, str, str] = (None, "", "agent")  # the transcript's attempt, cursor and step
        self._diffed: object = None
        self._work_reader, self._transcript_reader = Rereader(self._read_work), Rereader(self._read_transcript)

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield from self.pages.values()

    def on_mount(self) -> None:
        for reader in (self._work_reader, self._transcript_reader):
            self.run_worker(reader.run)
        self.open(self.tab)

    @property
    def attempt(self) -> WorkAttempt | None:
        """The one that is asked for, or else the latest that is open, or else the latest agent's."""
        tried, wanted = self.work.attempts if self.work else [], self._picked or self.item.attempt
        return max(
            tried, key=lambda each: (each.id == wanted, not each.ended_at, bool(each.agent), each.id), default=None
        )

    def show(self, run: str, item: Item) -> None:
        before, self.item = self.item, item
        is_other_work, self._run = (run, item.work) != (self._run, before.work), run
        if is_other_work:
            self.work = self._diffed = None
            self._forget_transcript()
            for page in self.pages.values():
                page.clear()
        if item.key != before.key and (item.need or (item.attempt and self.tab == "summary")):
            self.open("summary" if item.need else "transcript")
        if is_other_work or item.key != before.key:
            self._picked = None
            self._work_reader.ask()
        self._draw()

    def open(self, tab: str) -> None:
        had_focus, self.tab = self.has_focus_within, tab
        for name, page in self.pages.items():
            page.display = name == tab
        if had_focus:
            self.pages[tab].focus()
        self._work_reader.ask()
        self._draw()

    def step(self, by: int) -> None:
        """To an earlier or a later attempt."""
        if self.work and (attempt := self.attempt):
            tried = self.work.attempts
            self._picked = tried[max(0, min(len(tried) - 1, tried.index(attempt) + by))].id
            self.open("transcript")

    def unfold(self) -> None:
        self._in_full = not self._in_full
        self._forget_transcript()
        self.open("transcript")

    def hear(self, wake: Wake) -> None:
        is_checking = wake.transcripts and self.tab == "checks"
        if self._run in wake.runs or wake.supervisors or is_checking:
            self._work_reader.ask()
        if wake.transcripts:
            self._transcript_reader.ask()

    def on_click(self, event: events.Click) -> None:
        ends = (1 + sum(_TAB_WIDTHS[: index + 1]) for index in range(len(TABS)))
        if event.widget is self._tabs and (
            name := next((n for n, x in zip(TABS, ends, strict=True) if event.x < x), None)
        ):
            self.open(name)

    async def _read(self, tab: str, method: str, **params: object) -> Any:
        """None if it failed, which the tab then says, or if something else has been selected meanwhile."""
        asked = self._run, self.item.work
        try:
            result = await self._link.read(method, run=self._run, **params)
        except CohorteError as error:
            result = None
            if asked == (self._run, self.item.work):
                self._diffed = None
                self._forget_transcript()
                self.pages[tab].show([Paragraph(error.message, "red"), Paragraph(error.remediation, DIM)])
        return result if asked == (self._run, self.item.work) else None

    async def _read_work(self) -> None:
        if not self.item.work or not (work := await self._read(self.tab, "view.work", work=self.item.work)):
            return
        self.work = work
        self._draw()
        self._transcript_reader.ask()
        self.post_message(self.Changed())
        sources = (work.commit, [(each.id, each.state, each.has_diff) for each in work.attempts], work.comments)
        sources = (*sources, [each.state for each in work.tasks], work.findings)
        is_stale = self.tab == "diff" and sources != self._diffed
        if is_stale and (diff := await self._read("diff", "view.diff", work=self.item.work)):
            self._diffed = sources
            self.pages["diff"].show(pages.changes(diff))

    async def _read_transcript(self) -> None:
        attempt, page = self.attempt, self.pages["transcript"]
        checking = [each.attempt for each in self.work.checks if each.state == "running"] if self.work else []
        self._follow({"transcript": [attempt.id] if attempt else [], "checks": checking}.get(self.tab, []))
        if self.tab != "transcript" or not attempt:
            return
        if self._heard[0] != attempt.id:
            self._heard = (attempt.id, "", "agent")
            page.clear()
        _, cursor, step = asked = self._heard
        more: Transcript | None = await self._read("transcript", "view.transcript", attempt=attempt.id, cursor=cursor)
        if more and asked is self._heard:
            self._heard = (attempt.id, more.cursor, more.entries[-1].step if more.entries else step)
            page.extend(list(pages.said(more.entries, step, self._in_full)))
            if more.more:
                self._transcript_reader.ask()

    def _forget_transcript(self) -> None:
        self._heard = (None, "", "agent")

    def _draw(self) -> None:
        tabs = (
            (f" {index} {name.capitalize()} ", "reverse bold" if name == self.tab else DIM)
            for index, name in enumerate(TABS, 1)
        )
        attempt = self.attempt if self.tab == "transcript" else None
        which = f" · {attempt.role} #{attempt.number}" if attempt else ""
        self._tabs.show(Row((*tabs, (f"  {self.item.work}", BOLD), (which, DIM))))
        if self.tab == "summary":
            self.pages["summary"].show(pages.summary(self.work, self.item.need))
        elif self.work and self.tab == "checks":
            self.pages["checks"].show(pages.checks(self.work))
        elif self.work and self.tab == "transcript" and not attempt:
            self.pages["transcript"].show([Paragraph("No agent has started on it yet.", DIM)])
