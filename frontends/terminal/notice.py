"""The line under the view, and the calls whose outcome it tells."""

from collections.abc import Callable, Mapping
from typing import Any

from ...domain.errors import CohorteError
from ...domain.states import ApprovalState
from ...workflows.steering import Receipt
from ...workflows.watching.shapes.common import Action
from .lines import Paragraph, sign, wrapped
from .link import Link
from .widgets import Band

_MOST_LINES = 4


class Notice(Band):
    def __init__(self, link: Link, after_a_call: Callable[[], None]) -> None:
        super().__init__(id="notice")
        self._link, self._after_a_call = link, after_a_call
        self.drafts: dict[str, str] = {}  # what was typed for an action that failed, by its command
        self.show()

    def say(self, text: str, state: str) -> None:
        self.show(*list(wrapped(Paragraph(text, "", sign(state)), self.screen.size.width - 2))[:_MOST_LINES])

    async def act(self, action: Action, method: str, text: str) -> None:
        typed = {action.text_param: text} if action.text_param and text else {}
        self.drafts[action.command] = text
        if result := await self._call(action.label, method, action.params | typed):
            self.drafts.pop(action.command, None)
            if any(each["state"] == ApprovalState.PENDING for each in result.get("requests", ())):
                self.say(f"{action.label}: stored. It holds once the run has a supervisor again.", "waiting")
            else:
                self.say(f"{action.label}: done.", "done")

    async def steer(self, run: str, work: str, text: str) -> bool:
        if receipt := await self._call(f"Telling {work}", "fleet.steer", {"run": run, "task": work, "message": text}):
            self.say(str(Receipt(**receipt)), "done" if receipt["state"] == "delivered" else "running")
        return bool(receipt)

    async def _call(self, doing: str, method: str, params: Mapping[str, object]) -> Any:
        """None if it failed, which is then said."""
        self.say(f"{doing}…", "running")
        try:
            return await self._link.call(method, params)
        except CohorteError as error:
            self.say(f"{error.message} {error.remediation}", "failed")
        finally:
            self._after_a_call()  # with no supervisor, a command is only stored, and makes no event
