"""A forge's token. It is held in memory, and never written down."""

import re
from collections.abc import Mapping, Sequence

from ...domain.delivery import Remote
from ..local.references import Unresolved, read_op
from ..local.secrets import MASK
from .forge import ForgeError, Trouble

GITEA_VARIABLES = ("GITEA_TOKEN", "FORGEJO_TOKEN")
_LOGINS = (
    r"\b(?:gh[pousr]_|github_pat_|gl(?:pat|cbt|ptt|dt|rt)-|xox[abps]-|sk-(?:ant|proj)-|[sr]k_live_|pypi-AgE)[\w.-]{20,}"
    r"|\b(?:npm_[A-Za-z0-9]{36}|A[KS]IA[A-Z0-9]{16})\b"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w\s+/=\\:,]|-(?!-))*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?"
    r"|(?P<lead>://[^\s/:@]{0,200}:(?=[^\s/@]{1,2000}@)|(?i:authorization:[ ]?(?:bearer|basic|token) ))[^\s@'\"]+"
)


def token_of(remote: Remote, environ: Mapping[str, str], usual: Sequence[str] = ()) -> str:
    """The value of the remote's reference; without one, of the first `usual` variable that is set, or ''."""
    source = remote.token or next((f"env:{name}" for name in usual if environ.get(name, "").strip()), "")
    if not source:
        return ""
    try:
        token = (read_op(source, environ) if source.startswith("op://") else environ.get(source[4:], "")).strip()
    except Unresolved as error:
        raise ForgeError(Trouble.DENIED, f"The forge's token, {source}, has no value: {error}") from None
    if not token:
        advice = "Set it, and start the supervisor from there."
        raise ForgeError(Trouble.DENIED, f"The forge's token, {source}, has no value.", advice)
    if not (token.isascii() and token.isprintable()) or " " in token:
        message = f"The forge's token, {source}, holds characters that no token has."
        raise ForgeError(Trouble.DENIED, message, "Set it to the token alone.")
    return token


def without_logins(text: str) -> str:
    """CI has secrets that cohorte never sees. Those of a well-known shape are masked all the same."""
    return re.sub(_LOGINS, lambda found: (found["lead"] or "") + MASK.decode(), text)
