"""The methods of `cohorte/1` that need no connection. Each is a function from its params to its result."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from ...domain.errors import CohorteError, NotFound
from ...storage import overview
from ..calling.params import Invalid, build
from ..calling.repeating import Turn, once
from ..context import Context
from .records import open_store


class Method(NamedTuple):
    module: str
    function: str
    is_quick: bool = False  # it only reads the store, so it needs no process of its own

    def load(self) -> Callable[[Context, Any], object]:
        return getattr(import_module(self.module, __package__), self.function)


def _read(function: str) -> Method:
    return Method(".protocol_reads", function, is_quick=True)


METHODS = {
    "projects.list": _read("list_projects"),
    "projects.get": _read("get_project"),
    "projects.init": Method(".protocol_acts", "init_project"),
    "accounts.list": Method(".protocol_acts", "list_accounts"),
    "accounts.status": Method(".protocol_acts", "get_account"),
    "features.list": _read("list_features"),
    "features.get": _read("get_feature"),
    "runs.start": Method(".protocol_acts", "start_run"),
    "runs.get": _read("get_run"),
    "runs.list": _read("list_runs"),
    "runs.export": _read("export_run"),
    "runs.pause": Method(".protocol_acts", "pause_run"),
    "runs.resume": Method(".protocol_acts", "resume_run"),
    "runs.cancel": Method(".protocol_acts", "cancel_run"),
    "requests.list": _read("list_requests"),
    "requests.respond": Method(".protocol_acts", "respond"),
    "artifacts.get": _read("get_artifact"),
    "metrics.get": _read("get_metrics"),
    "operations.list": Method("..calling.catalog", "describe"),
}


@dataclass(frozen=True)
class Nothing:
    pass


@dataclass(frozen=True)
class Keyed:
    request_id: str


@dataclass(frozen=True)
class DatabaseHealth:
    ok: bool
    integrity: str
    schema_version: int | None


@dataclass(frozen=True)
class DatabaseFault(DatabaseHealth):
    code: str


def perform(context: Context, method: str, params: dict[str, Any]) -> object:
    """As in V3, a missing param is NOT_FOUND, and a bad value PROTOCOL_INVALID."""
    function = METHODS[method].load()
    try:
        return function(context, build(function.__annotations__["request"], params, NotFound))
    except CohorteError as error:
        if error.code in ("VALIDATION_ERROR", "USAGE_ERROR"):
            error.code = Invalid.default_code
        raise


def accept_shutdown(context: Context, params: dict[str, Any]) -> bool:
    """False if the request is a repeat: it has stopped a service already."""
    request, turns = build(Keyed, params, NotFound), list[Turn]()
    once(context, request.request_id, "service.shutdown", turns.append)
    return bool(turns)


def database_health(context: Context) -> DatabaseHealth:
    try:
        with contextlib.closing(open_store(context)) as database:
            database.check_integrity()
            return DatabaseHealth(True, "ok", database.read(overview.schema_version))
    except CohorteError as error:
        return DatabaseFault(False, error.message, None, error.code)
