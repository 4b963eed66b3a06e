"""Keeps secrets out of what is stored: the values of references, and of variables that look like secrets."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?)?(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.IGNORECASE)
_ACCESS = ("ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "SSH_AUTH_SOCK")
# A shorter value, such as `1` or `false`, cannot be told from other text.
_SHORTEST, _SHORTEST_REFERENCED = 8, 6
MASK = b"[redacted]"
# The names of the variables that were set from references, joined by `=`, which no name can hold.
REFERENCED = "COHORTE_REDACT"
# Values, one a line, that a driver is to mask. It takes them out of its environment before it starts its agent.
WITHHELD = "COHORTE_WITHHELD_SECRET"


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """For checks, which run code that an agent wrote."""
    return {name: value for name, value in environment.items() if not is_secret(name) and not name.startswith(_ACCESS)}


def masked(text: str, more: Iterable[str] = ()) -> str:
    """For text that is stored or given to an agent: without this process's secrets, or these further values."""
    return masker(more)(text)


def masker(more: Iterable[str] = ()) -> Callable[[str], str]:
    """`masked`, for many texts."""
    redactor = Redactor(os.environ, more)
    return lambda text: redactor.whole(text.encode(errors="replace")).decode(errors="replace")


def is_reference(value: str) -> bool:
    return value.startswith(("env:", "op://"))


def is_secret(name: str) -> bool:
    # Git's GIT_CONFIG_KEY_n hold the names of settings.
    return name.startswith("OP_SESSION") or (bool(_SECRET_NAME.search(name)) and not name.startswith("GIT_CONFIG_KEY_"))


def secret_values(environment: Mapping[str, str]) -> list[str]:
    named = [value for name, value in environment.items() if is_secret(name) and len(value) >= _SHORTEST]
    return named + [environment.get(name, "") for name in environment.get(REFERENCED, "").split("=")]


class Redactor:
    def __init__(self, environment: Mapping[str, str], more: Iterable[str] = ()) -> None:
        self.values = {
            value
            for value in map(str.strip, (*secret_values(environment), *more))
            if len(value) >= _SHORTEST_REFERENCED and not (value.startswith("/") and os.path.exists(value))
        }
        self.forms = sorted({form for value in self.values for form in forms_of(value)}, key=len, reverse=True)
        self._held = b""

    def whole(self, data: bytes) -> bytes:
        for secret in self.forms:
            data = data.replace(secret, MASK)
        return data

    def feed(self, chunk: bytes) -> bytes:
        """The part of a stream that is safe to write; what might begin a secret is held back."""
        # First as it came: a secret that is whole may still be the beginning of a longer one.
        data, undecided = self._split(self._held + chunk)
        safe, held = self._split(self.whole(data))
        self._held = held + undecided
        return safe

    def _split(self, data: bytes) -> tuple[bytes, bytes]:
        """Before the end that might begin a secret."""
        cut = len(data)
        for secret in self.forms:
            start = data.find(secret[0], max(0, len(data) - len(secret) + 1))
            while start >= 0 and not secret.startswith(data[start:]):
                start = data.find(secret[0], start + 1)
            cut = min(cut, start) if start >= 0 else cut
        return data[:cut], data[cut:]

    def flush(self) -> bytes:
        held, self._held = self._held, b""
        return self.whole(held)


def forms_of(value: str) -> set[bytes]:
    """As it is, and as the common writers of JSON spell it, even in JSON that is itself inside a string."""
    forms = {value}
    for _ in range(2):
        escaped = {json.dumps(form, ensure_ascii=plain)[1:-1] for form in forms for plain in (False, True)}
        forms |= escaped | {form.replace("/", "\\/") for form in escaped}
        forms |= {form.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026") for form in escaped}
    return set(map(os.fsencode, forms))
