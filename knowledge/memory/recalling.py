"""Which notes bear on some words, a task, symbols and files. It only reads, and imports little."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...domain.memories import Memory, Sight
from ...domain.terms import COMMON, terms_of
from ...storage import memories
from ...storage.database import Tx

_MOST_TERMS = 64
_MOST_OUTCOMES = 3
_SHORTEST_PREFIX = 3
_HALF_LIFE_SECONDS = 30 * 86400
_WEIGHT = {"constraint": 1.2, "decision": 1.15}
_OWN_TASK, _SAME_SYMBOL, _SAME_FILE, _SAME_FEATURE, _SAME_FOLDER = 8.0, 6.0, 5.0, 3.0, 2.0


class Topic(NamedTuple):
    words: str = ""
    task: str = ""  # FEATURE/TASK, or a feature's name
    symbols: Sequence[str] = ()
    files: Sequence[str] = ()  # paths from the root, folders or globs


def relevant(tx: Tx, topic: Topic, branches: Sequence[str] = (), limit: int = 8, after: int = 0) -> list[Memory]:
    """The notes that stand, best first, and then the last outcomes of the task itself.

    They are seen from these branches and from the task's feature. `after` leaves out those up to that id.
    """
    feature = topic.task.partition("/")[0]
    sight = Sight(tuple(each.removeprefix("refs/heads/") for each in branches), (feature,))
    outcomes = [each for each in memories.of_task(tx, topic.task) if each.automatic] if topic.task else []
    outcomes = [each for each in outcomes[::-1][:_MOST_OUTCOMES] if each.id > after]
    if not (total := memories.count_deliberate(tx)):
        return outcomes[:limit]
    terms = query_terms(topic.words)
    names = (*topic.symbols, *topic.files, feature)
    pieces = [f" {term} " for term in (*terms, *terms_of(" ".join(names)))]
    candidates = memories.holding(tx, None if any("*" in each for each in topic.files) else pieces, automatic=False)
    retired, weights = superseded(memories.superseding(tx), sight), weigh(terms, candidates, total)
    scored: dict[str, tuple[float, Memory]] = {}
    for note, held in candidates:
        if note.id > after and sight.sees(note) and note.digest not in retired:
            shared = [weight for term, weight in weights.items() if f" {term} " in held]
            # In a long text, one word in common is chance.
            is_about_it = len(shared) >= (1 if len(terms) <= 4 else 2 if len(terms) <= 24 else 3)
            if (tie := nearness(note, topic)) or is_about_it:
                scored[note.digest] = (score(note, tie + sum(shared), tx.now), note)
    best = [note for _, note in sorted(scored.values(), key=lambda each: (-each[0], -each[1].id))]
    best = best[: limit - min(len(outcomes), limit // 3)]
    return [*best, *outcomes][:limit]


def latest(tx: Tx, branches: Sequence[str], limit: int = 8) -> list[Memory]:
    """The newest notes that stand, for someone who has no topic yet."""
    sight = Sight(tuple(each.removeprefix("refs/heads/") for each in branches))
    retired = superseded(memories.superseding(tx), sight)
    found = (note for note, _ in memories.holding(tx, None, automatic=False))
    return sorted(
        (each for each in found if sight.sees(each) and each.digest not in retired), key=lambda each: -each.id
    )[:limit]


def superseded(notes: Iterable[Memory], sight: Sight) -> dict[str, Memory]:
    """By content id, the note that took each one's place. A branch's note retires another only where it is seen."""
    return {each.supersedes: each for each in notes if each.supersedes and sight.sees(each) and not each.withdrawn}


def query_terms(words: str) -> list[str]:
    terms = terms_of(words[:20_000])
    return ([each for each in terms if each not in COMMON] or terms)[:_MOST_TERMS]


def weigh(terms: Sequence[str], candidates: Sequence[tuple[Memory, str]], total: int) -> dict[str, float]:
    """A term counts for more the fewer notes hold it."""
    counts = {term: sum(piece in held for _, held in candidates) for term in terms for piece in [f" {term} "]}
    return {term: math.log(2 + total / (count + 1)) for term, count in counts.items()}


def beginning(term: str) -> str:
    """What a search looks for: `auth` also finds `authentication`."""
    is_long = len(term) >= _SHORTEST_PREFIX and not term.isdigit()
    return f" {term}" if is_long else f" {term} " if term.isascii() else term


def score(note: Memory, relevance: float, now: float) -> float:
    """Age takes away a third at most, so it orders notes that are about equally apt."""
    freshness = 0.5 ** (max(0.0, now - note.created_at) / _HALF_LIFE_SECONDS)
    return relevance * _WEIGHT.get(note.type, 1.0) * (2 + freshness) / 3


def nearness(note: Memory, topic: Topic) -> float:
    tie = 0.0
    if topic.task and note.task.partition("/")[0] == topic.task.partition("/")[0]:
        tie += _OWN_TASK if note.task == topic.task else _SAME_FEATURE
    if any(_is_same_symbol(one, other) for one in note.symbols for other in topic.symbols):
        tie += _SAME_SYMBOL
    return tie + max((_overlap(one, other) for one in note.files for other in topic.files), default=0.0)


def _is_same_symbol(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return long == short or long.endswith((f".{short}", f":{short}", f"#{short}"))


def _overlap(one: str, other: str) -> float:
    if one == other:
        return _SAME_FILE
    if "**" in (one, other):  # an open scope is near nothing
        return 0.0
    if "*" in one or "*" in other:
        from ...domain.scope import Scope

        return _SAME_FOLDER * (Scope((one,)).covers(other) or Scope((other,)).covers(one))
    return _SAME_FOLDER * (one.startswith(f"{other.rstrip('/')}/") or other.startswith(f"{one.rstrip('/')}/"))
