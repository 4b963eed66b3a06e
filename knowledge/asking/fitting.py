"""Sharing a briefing's tokens among its sections."""

from collections.abc import Mapping, Sequence

from ...domain.briefings import FRAME_TOKENS, LAYERS, Entry, line_of
from ..budget import tokens_in

# In the order of need. Each is sure of its share; what some do not use goes to the others, in this order.
_SHARES = {
    "symbols": 0.5,
    "undefined": 0.1,
    "at_risk": 0.5,
    "produced": 0.2,
    "callers": 0.12,
    "tests": 0.08,
    "callees": 0.08,
    "changed": 0.2,
    "matches": 0.12,
    "definitions": 0.3,
    "outline": 0.3,
}
_MOST = {"tests": 20, "outline": 120}  # more would only bury the rest
_LAYER_OF = {section: layer for layer, sections in LAYERS.items() for section in sections}
_UNDER_A_SYMBOL = ("definitions", "callers", "callees")


def fitted(found: Mapping[str, Sequence[Entry]], tokens: int | None) -> dict[str, tuple[Entry, ...]]:
    """The first entries of each section."""
    if tokens is None:
        return {section: tuple(entries) for section, entries in found.items()}
    used, framed = 0, set[str]()
    kept: dict[str, list[Entry]] = {section: [] for section in _SHARES if found.get(section)}

    def take(section: str, share: float) -> None:
        nonlocal used
        limit, layer = used + share * tokens, _LAYER_OF[section]
        if section in _UNDER_A_SYMBOL and len(kept["symbols"]) < len(found["symbols"]):
            return
        for entry in found[section][len(kept[section]) : _MOST.get(section)]:
            cost = tokens_in(line_of(section, entry)) + 1
            if used + cost > limit or used + cost + FRAME_TOKENS * (layer not in framed) > tokens:
                return
            if layer not in framed:
                framed.add(layer)
                used, limit = used + FRAME_TOKENS, limit + FRAME_TOKENS
            used += cost
            kept[section].append(entry)

    for is_first_pass in (True, False):
        for section in kept:
            take(section, _SHARES[section] if is_first_pass else 1.0)
    return {section: tuple(entries) for section, entries in kept.items()}
