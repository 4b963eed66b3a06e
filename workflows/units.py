"""The text of a systemd user unit and of a launchd agent. Each runs the service from login or boot."""

import os
import plistlib
import re
from collections.abc import Sequence

from ..domain.errors import Refusal

SIGNATURE = "Written by `cohorte service install`."


def systemd_unit(argv: Sequence[str], path: str) -> bytes:
    if re.search(r"""['"\\\x00-\x1f\x7f]""", argv[0]):
        message = f"systemd runs no program whose path has a quote, a backslash or a control character: {argv[0]}"
        raise Refusal(message, "Install cohorte under another path.")
    command, environment = " ".join(map(_quoted, argv)), _quoted(f"PATH={path}")
    # The colon keeps `$` literal.
    return f"""# {SIGNATURE}
[Unit]
Description=cohorte's service, which also resumes unfinished runs

[Service]
Type=exec
ExecStart=:{command}
Environment={environment}
# Supervisors and agents outlive the service, even if it fails. `cohorte fleet down` is what stops them.
KillMode=process
# An agent that runs out of memory must not take the others with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
""".encode()


def launchd_agent(label: str, argv: Sequence[str], path: str, log: str) -> bytes:
    job = {
        "Label": label,
        "Comment": SIGNATURE,
        "ProgramArguments": list(argv),
        "EnvironmentVariables": {"PATH": path},
        "RunAtLoad": True,
        "AbandonProcessGroup": True,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    try:
        return plistlib.dumps(job)
    except ValueError:
        message = "A path, or PATH, holds a control character or is not UTF-8, which a property list cannot say."
        raise Refusal(message, "Choose another path.") from None


def _quoted(word: str) -> str:
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return '"' + "".join(plain).replace("%", "%%") + '"'
