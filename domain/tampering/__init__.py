"""Signs, read from a diff alone, that a change passes its checks by weakening them."""

from .signs import Sign, find_signs, watches

__all__ = ["Sign", "find_signs", "watches"]
