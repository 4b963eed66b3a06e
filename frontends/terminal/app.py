"""The view as a whole: it follows the board, and turns keys into calls."""

import asyncio
import contextlib
import os
import signal
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Input

from ...domain import limits
from ...domain.errors import CohorteError, NotFound
from ...workflows.watching.shapes.board import Board
from ...workflows.watching.waking import Wake, Waker, waking_thread
from . import acting, glance
from .detail import TABS, Detail
from .dialogs import Help, Menu, Question, hints
from .glance import Item
from .lines import BOLD, DIM, Paragraph, Row, plain, wrapped
from .link import Link, Rereader
from .notice import Notice
from .widgets import Band, Picker

_NOTHING = Item("", Row())
_WIDE = 120  # columns, from which the details stand beside the list
_TALL = 36
_NO_RUN = "No run yet. Start one with `cohorte fleet up`, and it appears here."


class WatchApp(App[None]):
    CSS_PATH = "watch.tcss"
    ENABLE_COMMAND_PALETTE = ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (_WIDE, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "quit"),
        Binding("ctrl+c", "quit", priority=True),
        Binding("question_mark", "help"),
        Binding("enter", "menu"),
        Binding("escape", "to_the_list"),
        Binding("s", "steer"),
        Binding("n", "next_need"),
        Binding("space", "fold"),
        Binding("z", "zoom"),
        Binding("o", "unfold"),
        Binding("left_square_bracket", "attempt(-1)"),
        Binding("right_square_bracket", "attempt(1)"),
        Binding("left,h", "turn(-1)"),
        Binding("right,l", "turn(1)"),
        *(Binding(str(index), f"tab('{name}')") for index, name in enumerate(TABS, 1)),
        *(Binding(key, f"act('{key}')") for key in acting.KEYS),
    ]

    def __init__(self, link: Link, run: str | None) -> None:
        super().__init__(ansi_color=True)
        self.theme, self.animation_level = "ansi-dark", "none"
        self._link, self._wanted = link, run
        self.board: Board | None = None
        self._waker: Waker | None = None
        self._reader = Rereader(self._read_board)
        self._head, self._notice, self._keys = Band(id="head"), Notice(link, self._reader.ask), Band(id="keys")
        self._list, self.detail = Picker(id="list"), Detail(link, self._follow)
        self._box = Input(id="steer", max_length=limits.MESSAGE_CHARACTERS, select_on_focus=False, compact=True)
        self._body = Container(self._list, self.detail, id="body")
        self._items: dict[str, Item] = {}
        self._turned: set[str] = set()
        self._steered = ""  # the work that the box is for, which stays as it is while there is typing
        self._has_chosen = False  # until then, the selection stays on the first row

    def compose(self) -> ComposeResult:
        yield from (self._head, self._body, self._notice, self._box, self._keys)

    def on_mount(self) -> None:
        self._list.focus()
        self._head.show(Row((("Reading…", DIM),)))
        self.run_worker(self._watch)
        self.set_interval(1, self._tick)
        for number in () if self.is_headless else (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)

    async def _watch(self) -> None:
        loop = asyncio.get_running_loop()

        def tell(wake: Wake) -> None:
            with contextlib.suppress(RuntimeError):  # the view has gone
                loop.call_soon_threadsafe(self._hear, wake)

        try:
            with waking_thread(self._link.data_dir, tell) as self._waker:
                self._reader.ask()
                await self._reader.run()
        except CohorteError as error:
            self._notice.say(f"{error.message} {error.remediation}", "failed")

    def _follow(self, attempts: list[int]) -> None:
        if self._waker:
            self._waker.follow(attempts)

    def _hear(self, wake: Wake) -> None:
        board = self.board
        may_be_new = not self._wanted and any(each.kind == "run.started" for each in wake.events)
        if not board or may_be_new or board.run.id in wake.runs or board.project.id in wake.supervisors:
            self._reader.ask()
        self.detail.hear(wake)

    async def _read_board(self) -> None:
        try:
            board: Board = await self._link.read("view.board", run=self._wanted)
        except CohorteError as error:
            text = _NO_RUN if isinstance(error, NotFound) and not self.board else f"{error.message} {error.remediation}"
            lead = ("This may be out of date. ", "bold red") if self.board else ("", "")
            self._head.show(*wrapped(Paragraph(text, BOLD, lead), self.size.width - 2))
            self._draw_keys()
            return
        if self.board and self.board.run.id != board.run.id:
            self._has_chosen = self._box.has_focus
            self._notice.say(f"Now following the new run {board.run.id}.", "running")
        self.board = board
        self._draw()

    def _tick(self) -> None:
        """Only the clocks move: nothing is read."""
        if not (self.is_headless or os.isatty(0)):  # the terminal has gone, and sent no signal
            self.exit(None, 128 + signal.SIGHUP)
        if self.board and (self.board.run.ended_at is None or self.board.needs):
            self._head.refresh()
            self._list.refresh()

    @property
    def _item(self) -> Item:
        return self._items.get(self._list.key, _NOTHING)

    def _draw(self) -> None:
        if not self.board:
            return
        work = self._item.work
        kept = (self._list.key, work, work.partition("/")[0]) if self._has_chosen else ()
        if self._item.need and self.board.needs and not self._box.has_focus:  # once it is settled, on to the next
            kept = (*kept[:1], f"need {self.board.needs[0].id}")
        items = list(glance.items(self.board, self._turned, self.size.height >= _TALL))
        self._items = {each.key: each for each in items if each.key}
        self._head.show(*glance.head(self.board))
        self._list.show([(each.key, each.row) for each in items], *kept)
        self._show_selection()

    def _show_selection(self) -> None:
        if self.board:
            self.detail.show(self.board.run.id, self._item)
        self._draw_keys()

    def _draw_keys(self) -> None:
        work, is_typing = self.detail.work, self._box.has_focus
        if not is_typing and not self._box.value:
            self._steered = self._item.work
        can_steer = bool(work and not work.cannot_steer)
        self._box.display = is_typing or can_steer or bool(self._box.value)
        self._box.placeholder = plain(f"Tell {self._steered} something" + ("" if is_typing else " (s)"))
        offered = acting.by_key(self.board, self._item) if self.board else {}
        keys = [(key, offer.action.id.capitalize()) for key, offer in offered.items()]
        keys += [("s", "Steer")] * can_steer + [("Enter", "More")] * bool(self.board)
        keys += [("n", "Next need"), ("1-4", "Tabs"), ("Tab", "Focus"), ("z", "Zoom")] * (self.size.width >= _WIDE)
        if is_typing:
            self._keys.show(Row(hints(("Enter", f"Send to {self._steered}"), ("Esc", "Back"))))
        else:
            self._keys.show(Row(hints(*keys), (*hints(("?", "Help")), ("q", "bold cyan"), (" Quit", ""))))

    def on_picker_moved(self) -> None:
        if len(self.screen_stack) == 1:
            self._has_chosen = True
            self._notice.show()
            self._show_selection()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_detail_changed(self) -> None:
        self._draw_keys()

    def on_descendant_focus(self) -> None:
        self._has_chosen = self._has_chosen or self._box.has_focus or self.detail.has_focus_within
        self._draw_keys()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action == "quit" or action.startswith("focus_") or len(self.screen_stack) == 1

    def action_help(self) -> None:
        self.push_screen(Help())

    def action_to_the_list(self) -> None:
        self._body.remove_class("zoomed")
        self._notice.show()
        self._list.focus()

    def action_zoom(self) -> None:
        self._body.toggle_class("zoomed")
        (self.detail.pages[self.detail.tab] if self._body.has_class("zoomed") else self._list).focus()

    def action_tab(self, name: str) -> None:
        self._has_chosen = True
        self.detail.open(name)

    def action_turn(self, by: int) -> None:
        self.action_tab(TABS[(TABS.index(self.detail.tab) + by) % len(TABS)])

    def action_attempt(self, by: int) -> None:
        self.detail.step(by)

    def action_unfold(self) -> None:
        self.detail.unfold()

    def action_fold(self) -> None:
        self._turned ^= {self._item.work.partition("/")[0]}
        self._has_chosen = True
        self._draw()

    def action_next_need(self) -> None:
        if not (keys := [key for key, each in self._items.items() if each.need]):
            self._notice.say("Nothing needs you.", "done")
            return
        self._list.select(keys[(keys.index(self._list.key) + 1) % len(keys) if self._item.need else 0])
        self.on_picker_moved()

    def action_steer(self) -> None:
        work = self.detail.work
        if refusal := (work and work.cannot_steer) if self._item.work else "Select a feature or a task first.":
            self._notice.say(refusal, "waiting")
        else:
            self._box.display = True
            self.screen.set_focus(self._box)

    def on_input_submitted(self) -> None:
        if self.board and (text := self._box.value.strip()):
            self._box.value = ""
            self.run_worker(self._steer(self.board.run.id, self._steered, text))
            self.screen.set_focus(self.detail.pages[self.detail.tab] if self._body.has_class("zoomed") else self._list)

    async def _steer(self, run: str, work: str, text: str) -> None:
        if not await self._notice.steer(run, work, text) and not self._box.value:
            self._box.value, self._steered = text, work

    def action_menu(self) -> None:
        if found := acting.offers(self.board, self._item) if self.board else []:
            self.push_screen(
                Menu([each.action for each in found]), lambda at: None if at is None else self._ask(found[at])
            )
        else:
            self._notice.say("There is nothing to do here.", "pending")

    def action_act(self, key: str) -> None:
        if self.board and (offer := acting.by_key(self.board, self._item).get(key)):
            self._ask(offer)
        else:
            self._notice.say(f"There is nothing to {acting.KEYS[key][0]} here.", "pending")

    def _ask(self, offer: acting.Offer) -> None:
        action = offer.action

        def answered(text: str | None) -> None:
            if text is not None and action.method:
                self.run_worker(self._notice.act(action, action.method, text))

        self.push_screen(Question(action, offer.about(), self._notice.drafts.get(action.command, "")), answered)
