"""A forge's token. It is held in memory, and never written down."""

from collections.abc import Mapping, Sequence

from ...domain.delivery import Remote
from ..local.references import Unresolved, read_op
from .forge import ForgeError, Trouble

GITEA_VARIABLES = ("GITEA_TOKEN", "FORGEJO_TOKEN")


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
