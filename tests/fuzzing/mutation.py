"""Seeded mutation fuzzing. A target's name and a number give one input, always the same."""

import contextlib
import random
import re
import signal
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_TOKEN = re.compile(r"""\w+|"[^"\n]{0,80}"|\s+|.""", re.DOTALL)
_ODD = (
    *"\0\t\n\r\x0b\x1a\x1b\x7f\x85\xa0\u2028\u202e\ufeff\udcff\u0663\xb2\u0130\U0001f600",
    *" \"'`\\/.,:;=#$%&*?!|-+@^~()[]{}<>",
    *("\r\n", "\n\n", "\\\n", "..", "**", "--", '"""', "/*", "//", "[[", "]]", "${", "%s", "{0}"),
)
_VALUES = (
    *("0", "-1", "1.5", "1e999", "9" * 30, "9" * 5000, "nan", "inf", "NaN", "null", "true", "1979-05-27", "[]", "{}"),
    *('""', '" "', '"."', '".."', '"/"', '"\\u0000"', '"\\ud800"', '"\\n"', '"\\u007f"', "[1]", '[""]', "[[]]", "[{}]"),
)


class Target(NamedTuple):
    check: Callable[[str, random.Random, Path], object]  # raises if a property fails
    samples: tuple[str, ...]


class TooSlow(BaseException):
    """No parser's own `except Exception` may swallow it."""


TARGETS: dict[str, Target] = {}


def target(*samples):
    def register(check):
        TARGETS[check.__name__] = Target(check, samples)
        return check

    return register


def mutated(rng, samples, longest=0):
    """With `longest`, one input in eight repeats a fragment up to that length, which shows what is not linear."""
    tokens = _TOKEN.findall(rng.choice(samples))
    for _ in range(rng.choice((0, 1, 1, 1, 2, 2, 3, 6))):
        at, other = rng.randint(0, len(tokens)), _TOKEN.findall(rng.choice(samples))
        borrowed = other[(start := rng.randint(0, len(other))) : start + rng.randint(1, 8)]
        match rng.randrange(6):
            case 0:
                del tokens[at : at + rng.choice((1, 1, 2, 5, len(tokens)))]
            case 1:
                tokens[at:at] = borrowed
            case 2:
                tokens[at : at + rng.randint(0, 1)] = [rng.choice(_ODD)]
            case 3 if values := [index for index, token in enumerate(tokens) if token[0] in '"0123456789']:
                tokens[rng.choice(values)] = rng.choice(_VALUES)
            case _ if tokens:
                token = tokens[at - 1]
                cut = rng.randint(0, len(token))
                tokens[at - 1] = token[:cut] + rng.choice((*_ODD, *_VALUES, *borrowed)) + token[cut:]
    if longest and not rng.randrange(8):
        at = rng.randint(0, len(tokens))
        fragment = "".join(tokens[at : at + rng.randint(0, 4)]) or rng.choice(_ODD)
        tokens[at : rng.choice((at, at + 1, len(tokens)))] = [fragment * (longest // len(fragment))]
    return "".join(tokens)


def case(name, number, longest=0):
    rng = random.Random(f"{name} {number}")
    return mutated(rng, TARGETS[name].samples, longest), rng


@contextlib.contextmanager
def cpu_limit(seconds):
    """CPU time, so a busy machine changes nothing. The signal also stops a regular expression."""

    def interrupt(*_):
        raise TooSlow(f"over {seconds} s of CPU")

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def as_bytes(text):
    return text.encode(errors="surrogateescape")


def as_read(text):
    """What is left of it in a file that is read as UTF-8."""
    return as_bytes(text).decode(errors="replace")
