"""The real actors and the real store under a mock clock and a seeded scheduler, with a simulated world around them."""

from .running import Result, simulate

__all__ = ["Result", "simulate"]
