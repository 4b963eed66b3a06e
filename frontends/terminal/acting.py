"""The actions that apply to what is selected, and their keys."""

from typing import NamedTuple

from ...workflows.watching.shapes.board import Board
from ...workflows.watching.shapes.common import Action, Need
from . import pages
from .glance import Item
from .lines import DIM, Paragraph

KEYS = {
    "a": ("approve", "answer", "ship"),
    "d": ("deny",),
    "t": ("retry",),
    "r": ("resume",),
    "p": ("pause",),
    "x": ("stop",),
}


class Offer(NamedTuple):
    action: Action
    need: Need | None = None

    def about(self) -> list[Paragraph]:
        """What a person should see before agreeing."""
        action = self.action
        lines = [*pages.evidence(self.need), Paragraph()] if self.need else []
        lines += [Paragraph(action.confirm), Paragraph()] if action.confirm else []
        lines += [] if action.method else [Paragraph("This one is yours to do, outside this view:")]
        return [*lines, Paragraph(action.url) if action.url else Paragraph(action.command, DIM, ("$ ", DIM))]


def offers(board: Board, item: Item) -> list[Offer]:
    """Those of the selection, then its feature's, then the run's."""
    name, _, task = item.work.partition("/")
    needs = [item.need] if item.need else [n for n in board.needs if n.feature == name and task in ("", n.task)]
    found = [Offer(action, need) for need in needs for action in need.actions]
    found += (Offer(action) for each in board.features if each.id == name for action in each.actions)
    found += map(Offer, board.actions)
    return [
        each for index, each in enumerate(found) if all(each.action.command != o.action.command for o in found[:index])
    ]


def by_key(board: Board, item: Item) -> dict[str, Offer]:
    """Where no need is selected, to approve or deny means the first request."""
    others = [] if item.need else [Offer(action, need) for need in board.needs for action in need.actions]
    found = [*offers(board, item), *(each for each in others if each.need and each.need.request)]
    chosen = {key: next((each for each in found if each.action.id in ids), None) for key, ids in KEYS.items()}
    return {key: offer for key, offer in chosen.items() if offer}
