"""What opens over the view: a question before an action, the menu of actions, and help."""

from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from ...workflows.watching.shapes.common import Action
from .glance import CRITICAL
from .lines import BOLD, DIM, Paragraph, Row, Span, plain
from .widgets import Band, Page, Picker

T = TypeVar("T")

_KEYS = {
    "↑ ↓  j k": "Select, or scroll. Also PgUp, PgDn, Home and End",
    "Tab  Esc": "Between the list, details and the box; back",
    "n": "Go to the next thing that needs you",
    "Space": "Show or hide a feature's tasks",
    "1 2 3 4  ← →": "Summary, transcript, diff, checks",
    "[ ]": "The transcript of an earlier or a later attempt",
    "o": "Show or fold tools' long input and output",
    "z": "Give the details the whole screen",
    "Enter": "Every action for what is selected, and for the run",
    "a  d": "Approve or answer; deny. Each asks first",
    "t": "Retry blocked work",
    "s": "Steer: tell the selected work's agent something",
    "p  r  x": "Pause, resume, stop. Each asks first",
    "q": "Quit. The run goes on",
}


def hints(*pairs: tuple[str, str]) -> tuple[Span, ...]:
    return tuple(span for key, meaning in pairs for span in ((key, "bold cyan"), (f" {meaning}  ", "")))


class _Dialog(ModalScreen[T | None], Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss")]

    def __init__(self, title: str, body: Sequence[Widget], *keys: tuple[str, str]) -> None:
        super().__init__()
        self._top, self._body, self.bottom = Band(), body, Band()
        self._top.show(Row(((title, BOLD),)), Row())
        self.bottom.show(Row(), Row(hints(*keys)))

    def compose(self) -> ComposeResult:
        yield Vertical(self._top, *self._body, self.bottom, classes="dialog")

    def on_mount(self) -> None:
        self._body[-1].focus()


class Question(_Dialog[str]):
    """Gives what was typed, which may be nothing, or None for a no."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "agree"),
        Binding("n", "dismiss"),
        Binding("down,pagedown", "read(3)"),
        Binding("up,pageup", "read(-3)"),
    ]

    def __init__(self, action: Action, about: Sequence[Paragraph], draft: str) -> None:
        self._needs_text = action.text_required
        hint = plain(action.text_label or "Note") + ("" if action.text_required else " (optional)")
        self._input = Input(draft, hint, select_on_focus=False, compact=True) if action.text_param else None
        body = [Page(about), *([self._input] if self._input else [])]
        super().__init__(action.label, body, *[("Enter", action.label)] * bool(action.method), ("Esc", "Back"))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.action_agree()

    def action_read(self, lines: int) -> None:
        self.query_one(Page).scroll_relative(y=lines, animate=False)

    def action_agree(self) -> None:
        text = self._input.value.strip() if self._input else ""
        if text or not self._needs_text:
            self.dismiss(text)
        else:
            self.bottom.show(Row(), Row((("Type something first.  ", "bold red"), *hints(("Esc", "Back")))))


class Menu(_Dialog[int]):
    """Gives the index of what was chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose")]

    def __init__(self, actions: Sequence[Action]) -> None:
        self._picker, width = Picker(), max(len(each.label) for each in actions)
        self._rows = [Row(((f"{each.label:{width}}", ""), (f"  {each.url or each.command}", DIM))) for each in actions]
        super().__init__("Actions", [self._picker], ("Enter", "Choose"), ("Esc", "Back"))

    def on_mount(self) -> None:
        self._picker.show([(str(index), row) for index, row in enumerate(self._rows)])

    def action_choose(self) -> None:
        self.dismiss(int(self._picker.key))


class Help(_Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,enter", "dismiss")]

    def __init__(self) -> None:
        keys = (Paragraph(meaning, "", (f"{key:14}", "bold cyan")) for key, meaning in _KEYS.items())
        signs = f"✓ done  ● at work  ! waits  ✗ failed  ○ idle  {CRITICAL} critical path"
        super().__init__("Keys", [Page([*keys, Paragraph(), Paragraph(signs, DIM)])], ("Esc", "Back"))
