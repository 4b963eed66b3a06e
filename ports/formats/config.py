"""`cohorte.toml`, with `cohorte.local.toml` laid over it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from ...domain.errors import Refusal, Unsupported
from ...domain.kanban import is_a_lane
from ...domain.text import one_line
from . import roster
from .advisor_table import AdvisorTable
from .config_model import LOCAL, SHARED, VERSION, Config, as_table
from .documents import bad_file, read_toml, validate
from .kanban.table import KanbanTable
from .notify_table import NotifyTable

STEPS = ("checks", "setup")  # the tables whose entries are a command, or a table with `argv`

Document = dict[str, Any]

_CHECKS_EXAMPLE = 'a [checks] table, such as `test = ["python", "-m", "pytest"]`. An empty one means no gate.'


def read_config(root: Path) -> Config:
    return config_from(read_documents(root))


def read_ungated(root: Path) -> Config:
    """For what lands nothing, and so needs no [checks] table."""
    return ungated(read_documents(root))


def ungated(documents: dict[str, Document]) -> Config:
    """There need be no document at all."""
    first = next(iter(documents), SHARED)
    return config_from(documents | {first: {"checks": {}} | documents.get(first, {})})


def documents_if_any(root: Path) -> dict[str, Document]:
    return read_documents(root) if (root / SHARED).exists() or (root / LOCAL).exists() else {}


def files_in(root: Path) -> list[str]:
    """The config files that exist, the lower one first."""
    if present := [name for name in (SHARED, LOCAL) if (root / name).exists()]:
        return present
    raise Refusal(f"{root} has no {SHARED}.", f"Run `cohorte init`, or create it with {_CHECKS_EXAMPLE}")


def read_documents(root: Path) -> dict[str, Document]:
    return {name: read_toml(root / name, name) for name in files_in(root)}


def version_of(document: Document, label: str) -> int:
    """0 for a file that names none."""
    version = document.get("version", 0)
    if type(version) is int and version > VERSION:
        problem = f"it is in format version {version}, and this cohorte reads up to version {VERSION}"
        raise Unsupported(f"{label}: {problem}.", "Upgrade cohorte.", details={"file": label})
    if "version" in document:
        validate(Config, {"version": version}, label)
    return version


def config_from(documents: Mapping[str, Document]) -> Config:
    present = [name for name in (SHARED, LOCAL) if name in documents]
    for name in present:  # first, since a newer format may have keys that this one lacks
        version_of(documents[name], name)
    merged: Document = {}
    for name in present:
        merged = overlay(merged, spelt_out(documents[name]))
        validate(Config, merged, name)  # what lies below has passed, so a fault is this file's
    label = " with ".join(present)
    config = validate(Config, merged, label)
    if config.checks is None:
        raise bad_file(label, "there is no [checks] table, so work would land unchecked", f"Add {_CHECKS_EXAMPLE}")
    if config.pr.draft and config.pr.merge == "auto":
        raise bad_file(label, 'no forge merges a draft, and [pr] has `draft` with `merge = "auto"`', "Remove one.")
    if (said := config.executor.model_fields_set) and "kind" not in said:
        raise bad_file(label, "`kind` is missing in [executor]", 'Add `kind = "temporal"`, or remove the table.')
    if config.executor.kind == "temporal" and not config.executor.address:
        raise bad_file(label, "`address` is missing in [executor]", 'Add it, such as `address = "127.0.0.1:7233"`.')
    for group, steps in (("checks", config.checks), ("setup", config.setup)):
        for name in (name for name, step in steps.items() if not step.network and not step.sandbox):
            problem = f"`network` in [{group}.{one_line(name)}] has no effect without `sandbox = true`"
            raise bad_file(label, problem, "Add that, or remove `network`.")
    for name, table in config.agents.items():
        roster.check_agent(name, table, label)
    for setting in roster.loosenings(documents.get(SHARED, {}), config.agents):
        advice = f"Move it to {LOCAL}: a file that comes with a repository must not loosen your machine's guards."
        raise bad_file(SHARED, f"{setting} loosens a guard", advice)
    notify_from(documents)
    kanban_from(documents)
    tickets_from(documents)
    advisor_from(documents)
    return config


def notify_from(documents: Mapping[str, Document]) -> NotifyTable:
    """That table alone, so that a fault elsewhere keeps no one from being told."""
    table = NotifyTable.blank()
    for name, merged in _layers(documents, "notify"):
        table = validate(Config, merged, name).notify
        if name == SHARED and table.command:
            advice = f"Move it to {LOCAL}: a file that comes with a repository must not run one with your secrets."
            raise bad_file(name, "`command` in [notify] runs a program", advice)
    if table.webhook and not table.webhook_secret:
        advice = 'Set that first, to a reference such as "env:WEBHOOK_SECRET".'
        raise bad_file(" with ".join(documents), "`webhook` in [notify] needs `webhook_secret`, to sign with", advice)
    return table


def kanban_from(documents: Mapping[str, Document]) -> KanbanTable:
    """That table alone, so that a fault elsewhere does not stop the board."""
    table = KanbanTable.blank()
    for name, merged in _layers(documents, "kanban"):
        table = validate(Config, merged, name).kanban
        if name == SHARED and table.is_outside:
            advice = f"Move it to {LOCAL}: a file that comes with a repository must not have files outside it written."
            raise bad_file(name, "`board` in [kanban] is no path within the repository", advice)
        if not all(map(is_a_lane, table.columns.values())):
            raise bad_file(name, "a lane in [kanban.columns] holds a control character", "Give its title in one line.")
    return table


def tickets_from(documents: Mapping[str, Document]) -> Document:
    """What that table alone sets, since tickets need no other."""
    merged: Document = {}
    for name, merged in _layers(documents, "tickets"):
        if validate(Config, merged, name).tickets.sync == "push" and name == SHARED:
            advice = f"Move it to {LOCAL}: a file that comes with a repository must not push in your name."
            raise bad_file(name, '`sync` in [tickets] is "push"', advice)
    return merged.get("tickets", {})


def advisor_from(documents: Mapping[str, Document]) -> AdvisorTable:
    """That table alone, since it needs no other."""
    if documents.get(SHARED, {}).get("advisor"):
        advice = f"Move it to {LOCAL}: a file that comes with a repository must not send your text or key anywhere."
        raise bad_file(SHARED, "[advisor] chooses who is sent your work", advice)
    return validate(Config, {"advisor": documents.get(LOCAL, {}).get("advisor", {})}, LOCAL).advisor


def _layers(documents: Mapping[str, Document], table: str) -> Iterator[tuple[str, Document]]:
    """Each file that has the table, and a document of only that table, as it stands once the file is laid on."""
    merged: Document = {}
    for name in (SHARED, LOCAL):
        if table in documents.get(name, {}):
            merged = overlay(merged, {table: documents[name][table]})
            yield name, merged


def spelt_out(document: Document) -> Document:
    """With each bare command as a table, so that one file can add a `timeout` to the other's command."""
    tables = {name: cast(Document, document[name]) for name in STEPS if isinstance(document.get(name), dict)}
    return document | {name: {key: as_table(step) for key, step in table.items()} for name, table in tables.items()}


def overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        both_tables = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = overlay(below[key], cast(dict[str, Any], value)) if both_tables else value
    return merged
