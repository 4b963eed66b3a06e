"""V3's Account, for protocol clients."""

from dataclasses import fields

from ...domain.errors import NotFound
from ...domain.text import one_line
from ...domain.v3_records import AccountRecord
from .. import auth
from ..context import Context

_PROVIDERS = ("claude", "codex")


def account_records(context: Context, provider: str | None = None) -> list[AccountRecord]:
    names = _PROVIDERS if provider is None else (provider,)
    views = (view for name in names for view in auth.status(context, auth.StatusRequest(name)).accounts)
    return [AccountRecord(*(getattr(view, each.name) for each in fields(AccountRecord))) for view in views]


def account_record(context: Context, account_id: str) -> AccountRecord:
    known = {f"native:{name}:default": name for name in _PROVIDERS}
    if account_id not in known:
        raise NotFound(f"There is no account `{one_line(account_id)}`.", f"Name {' or '.join(known)}.")
    return account_records(context, known[account_id])[0]
