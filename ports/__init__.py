"""The outside world: a protocol for each part of it, and the adapters."""
