"""One request to a forge's API through `gh api` or `glab api`. Neither program repeats a request by itself."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

SECONDS = 60.0
LARGEST = 64 << 20  # bytes of one answer
_HEADERS = 1 << 16
_QUIET = {
    "NO_COLOR": "1",
    "DO_NOT_TRACK": "1",
    "GH_TELEMETRY": "0",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_PAGER": "cat",
    "GLAB_SEND_TELEMETRY": "false",
    "GLAB_CHECK_UPDATE": "false",
    "GLAB_NO_PROMPT": "true",
    "GLAB_PAGER": "cat",
    "PAGER": "cat",
}
# These would colour the answer, or print the request with its token.
_LOUD = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG", "GLAB_DEBUG", "GLAB_DEBUG_HTTP")
_STATUS = re.compile(rb"HTTP/[\d.]+ (\d{3})\b")


class Reply(NamedTuple):
    code: int | None  # the program's; None if it ran out of time
    status: int  # HTTP's; 0 if no answer came
    headers: dict[str, str]  # by their names in lower case
    body: bytes
    complaint: str  # its standard error


def exchange(argv: Sequence[str], environment: Mapping[str, str], sent: bytes = b"", keep: int = LARGEST) -> Reply:
    """Of a body, the last `keep` bytes. Raises `OSError` only if the program did not start."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
        source.write(sent)
        source.seek(0)
        with subprocess.Popen(
            argv,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={name: value for name, value in environment.items() if name not in _LOUD} | _QUIET,
            cwd="/",  # so that no repository's remotes choose the host
            start_new_session=True,  # no terminal to ask on
        ) as process:
            late = threading.Event()

            def end() -> None:
                late.set()
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)

            timer = threading.Timer(SECONDS, end)
            timer.daemon = True
            timer.start()
            try:
                assert process.stdout
                status, headers = _head(process.stdout)
                body = _tail(process.stdout, keep)
                process.wait()
            except BaseException:
                end()
                raise
            finally:
                timer.cancel()
        errors.seek(0)
        complaint = errors.read(_HEADERS).decode(errors="replace")
        return Reply(None if late.is_set() else process.returncode, status, headers, body, complaint)


def _head(output: IO[bytes]) -> tuple[int, dict[str, str]]:
    # A wrapper, such as a version manager's shim, may speak first.
    while not (found := _STATUS.match(line := output.readline(_HEADERS))):
        if not line:
            return 0, {}
    headers: dict[str, str] = {}
    while line := output.readline(_HEADERS).strip():
        name, _, value = line.decode(errors="replace").partition(":")
        headers[name.lower()] = value.strip()
    return int(found[1]), headers


def _tail(output: IO[bytes], keep: int) -> bytes:
    kept = bytearray()
    while chunk := output.read(1 << 16):
        kept += chunk
        del kept[:-keep]
    return bytes(kept)
