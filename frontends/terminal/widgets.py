"""The three widgets that show text. Each draws only the lines that are in sight."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from .lines import Paragraph, Row, drawn, wrapped

_MARGINS = 3  # one cell at each side, and the scroll bar


class Band(Widget):
    """A few rows, and as high as they are."""

    rows: Sequence[Row] = ()

    def show(self, *rows: Row) -> None:
        self.rows, self.styles.height = rows, len(rows)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        return drawn(self.rows[y] if y < len(self.rows) else Row(), self.size.width, self.rich_style)


class _Scroller(ScrollView, can_focus=True):
    rows: Sequence[Row] = ()

    def hold(self, rows: Sequence[Row]) -> None:
        self.rows, self.virtual_size = rows, Size(1, len(rows))
        self.refresh()

    def style_of(self, index: int) -> str:
        return ""

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        row = self.rows[index] if index < len(self.rows) else Row()
        return drawn(row, self.scrollable_content_region.width, self.rich_style, self.style_of(index))


class Page(_Scroller):
    """Wrapped text. One that follows stays at its end, until the reader scrolls up."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("j", "scroll_down"), Binding("k", "scroll_up")]

    def __init__(self, paragraphs: Iterable[Paragraph] = (), id: str | None = None, follows: bool = False) -> None:  # noqa: A002
        super().__init__(id=id)
        self._paragraphs, self._follows = list(paragraphs), follows
        self._lines: list[Row] = []
        self._width, self._is_at_the_end = 0, True

    def show(self, paragraphs: Iterable[Paragraph]) -> None:
        if (paragraphs := list(paragraphs)) != self._paragraphs:
            self._paragraphs, self._lines = [], []
            self.extend(paragraphs)

    def extend(self, paragraphs: Sequence[Paragraph]) -> None:
        is_at_the_end = self._is_at_the_end
        self._paragraphs += paragraphs
        if self._width:
            self._lines += (row for each in paragraphs for row in wrapped(each, self._width))
        self.hold(self._lines)
        if self._follows and is_at_the_end:
            self._to_the_end()

    def clear(self) -> None:
        self.show(())
        self.scroll_y = self.scroll_target_y = 0
        self._is_at_the_end = True

    def on_resize(self) -> None:
        was_following = self._follows and self._is_at_the_end
        if self.size.width > _MARGINS and self.size.width - _MARGINS != self._width:
            self._width = self.size.width - _MARGINS
            self._lines = [row for each in self._paragraphs for row in wrapped(each, self._width)]
            self.hold(self._lines)
        if was_following:
            self._to_the_end()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._is_at_the_end = new_value >= self.max_scroll_y

    def _to_the_end(self) -> None:
        self.scroll_y = self.scroll_target_y = self.max_scroll_y
        self.vertical_scrollbar.position = self.scroll_y  # one that is not shown yet would not follow


class Picker(_Scroller):
    """Rows, of which one with a key is selected."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown", "leap(1)"),
        Binding("pageup", "leap(-1)"),
        Binding("end,G", "move(1000000)"),
        Binding("home,g", "move(-1000000)"),
    ]

    class Moved(Message):
        """By the user."""

    keys: Sequence[str] = ()
    key = ""

    def show(self, entries: Sequence[tuple[str, Row]], *wanted: str) -> None:
        """Selects the first of `wanted` that is there, or else its first row."""
        self.keys = [key for key, _ in entries]
        self.hold([row for _, row in entries])
        key = next((key for key in wanted if key and key in self.keys), next(filter(None, self.keys), ""))
        if key != self.key:
            self.select(key)

    def select(self, key: str) -> None:
        self.key = key
        if key:
            self.scroll_to_region(Region(0, max(0, self.keys.index(key) - 1), 1, 3), animate=False, immediate=True)
        self.refresh()

    def style_of(self, index: int) -> str:
        is_selected = index < len(self.keys) and self.key and self.keys[index] == self.key
        return ("reverse" if self.has_focus else "bold underline") if is_selected else ""

    def action_move(self, by: int) -> None:
        if keys := list(filter(None, self.keys)):
            self.select(keys[max(0, min(len(keys) - 1, keys.index(self.key) + by))])
            self.post_message(self.Moved())

    def action_leap(self, by: int) -> None:
        self.action_move(by * max(1, self.size.height - 2))

    def on_click(self, event: events.Click) -> None:
        if (index := self.scroll_offset.y + event.y) < len(self.keys) and self.keys[index]:
            self.select(self.keys[index])
            self.post_message(self.Moved())
