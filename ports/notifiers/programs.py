"""Handing a post to a program, with no shell and within a time limit."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence

from ...domain.text import duration, one_line
from .notifier import Fault, NotPosted


def hand_to(
    argv: Sequence[str], sent: bytes, seconds: float, cwd: str, env: Mapping[str, str], mask: Callable[[str], str]
) -> None:
    name = f"`{one_line(os.path.basename(argv[0]), 80)}`"
    # Files, so that a program which never reads, or leaves a child behind, holds no one up.
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
        source.write(sent)
        source.seek(0)
        try:
            process = subprocess.Popen(
                argv, stdin=source, stdout=subprocess.DEVNULL, stderr=errors, cwd=cwd, env=env, start_new_session=True
            )
        except OSError as error:
            advice = "Install it, or take the channel out of [notify]."
            raise NotPosted(Fault.LASTING, f"{name} cannot be run ({error.strerror})", advice) from None
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            advice = "Mend it, or raise `timeout` in [notify]."
            raise NotPosted(Fault.UNCERTAIN, f"{name} was ended after {duration(seconds)}", advice) from None
        if code:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - (1 << 16)))
            last = mask(errors.read().decode(errors="replace")).strip().rpartition("\n")[2]
            said = f"It said: {one_line(last, 200)}" if last else ""
            raise NotPosted(Fault.PASSING, f"{name} exited with code {code}", said)
