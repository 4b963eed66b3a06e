"""What `memory recall` finds: any note, outcome or handoff that fits, the best first."""

from collections.abc import Iterator
from typing import NamedTuple

from ...domain.memories import HANDOFF, Memory, Sight, belongs_to
from ...storage import handwork, memories
from ...storage.database import Tx
from .recalling import Topic, beginning, nearness, query_terms, score, superseded, weigh

_WHOLE_PHRASE, _A_BEGINNING, _AN_OUTCOME = 1.5, 0.7, 0.6


class Search(NamedTuple):
    words: str = ""
    task: str = ""
    type: str = ""
    near: Topic | None = None


class Hit(NamedTuple):
    note: Memory
    superseded_by: int | None


def search(tx: Tx, asked: Search, sight: Sight) -> list[Hit]:
    """Superseded and withdrawn notes come last. With no words, outcomes follow the notes that someone wrote."""
    terms = query_terms(asked.words)
    pieces = list(map(beginning, terms)) if asked.words else None
    candidates = memories.holding(tx, pieces, asked.type in ("", "outcome"), asked.words)
    weights = weigh(terms, candidates, memories.count_deliberate(tx) + len(candidates))
    retired, phrase = superseded(memories.superseding(tx), sight), asked.words.casefold()
    ranked: list[tuple[tuple[float, ...], Hit]] = []
    for note, held in (*candidates, *_handoffs(tx)):
        if not sight.sees(note) or not is_of(note, asked.task, asked.type):
            continue
        tie = nearness(note, asked.near) if asked.near else 0.0
        fit = sum(
            weight * (1 if f" {term} " in held else _A_BEGINNING)
            for term, weight in weights.items()
            if beginning(term) in held
        )
        fit = (fit or 1) * _WHOLE_PHRASE if phrase and phrase in note.text.casefold() else fit
        if (asked.near and not tie) or (phrase and not fit):
            continue
        successor = retired.get(note.digest)
        rank = score(note, fit + tie, tx.now) * (_AN_OUTCOME if note.automatic else 1)
        order = (bool(successor or note.withdrawn), -rank, note.automatic, -note.created_at, -note.id)
        ranked.append((order, Hit(note, successor and successor.id)))
    once: dict[tuple[str, str | None], Hit] = {}
    for _, hit in sorted(ranked, key=lambda each: each[0]):
        once.setdefault((hit.note.digest, hit.note.branch if sight.everywhere else None), hit)
    return list(once.values())


def is_of(note: Memory, task: str, kind: str) -> bool:
    return kind in ("", note.type) and (not task or belongs_to(note.task, task))


def _handoffs(tx: Tx) -> Iterator[tuple[Memory, str]]:
    """The last of each task."""
    for key in handwork.handed_off(tx):
        last = handwork.handoffs(tx, key)[-1]
        parts = {"Done: ": last.done, "Next: ": last.next, "Blocked: ": last.blocked, "": last.note}
        text = "\n".join(label + said for label, said in parts.items() if said)
        note = Memory(HANDOFF, text, str(key), author=last.owner, created_at=last.left_at).sealed()
        yield note, memories.spaced_terms(note)
