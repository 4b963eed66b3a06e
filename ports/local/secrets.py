"""Keeps the values of secret-looking environment variables out of what is stored."""

import os
import re
from collections.abc import Mapping

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?)?(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.IGNORECASE)
_ACCESS = ("ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "SSH_AUTH_SOCK")
_SHORTEST = 8
MASK = b"[redacted]"


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """For checks, which run code that an agent wrote."""
    return {name: value for name, value in environment.items() if not is_secret(name) and not name.startswith(_ACCESS)}


def is_reference(value: str) -> bool:
    return value.startswith(("env:", "op://"))


def is_secret(name: str) -> bool:
    # Git's GIT_CONFIG_KEY_n hold the names of settings.
    return bool(_SECRET_NAME.search(name)) and not name.startswith("GIT_CONFIG_KEY_")


class Redactor:
    def __init__(self, environment: Mapping[str, str]) -> None:
        values = {
            os.fsencode(value)
            for name, value in environment.items()
            if is_secret(name)
            if len(value) >= _SHORTEST and not (value.startswith("/") and os.path.exists(value))
        }
        self._secrets = sorted(values, key=len, reverse=True)
        self._held = b""

    def whole(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, MASK)
        return data

    def feed(self, chunk: bytes) -> bytes:
        """The part of a stream that is safe to write; what might begin a secret is held back."""
        data = self.whole(self._held + chunk)
        cut = len(data)
        for secret in self._secrets:
            start = data.find(secret[0], max(0, len(data) - len(secret) + 1))
            while start >= 0 and not secret.startswith(data[start:]):
                start = data.find(secret[0], start + 1)
            cut = min(cut, start) if start >= 0 else cut
        self._held = data[cut:]
        return data[:cut]

    def flush(self) -> bytes:
        held, self._held = self._held, b""
        return held
