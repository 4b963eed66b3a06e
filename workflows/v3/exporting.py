"""`export`: all that is stored of one run, as one JSON document."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...domain.errors import Refusal
from ...domain.states import ApprovalState
from ...domain.text import one_line
from ...storage import approvals, event_order, overview
from ...storage.database import Tx
from ..operations import Context, option
from ..status import timestamp
from .records import open_store, request_records, run_record
from .responding import decision_id
from .telling import Teller

MAX_BYTES = 10 * 2**20


@dataclass(frozen=True)
class ExportRequest:
    run_id: str = option("", "the run", metavar="RUN_ID", positional=True, required=True)
    output: str | None = option(None, "write it to this file too, all at once", metavar="FILE")
    max_bytes: int = option(MAX_BYTES, "refuse a larger export (10 MiB)", metavar="N")


def export(context: Context, request: ExportRequest) -> dict[str, Any]:
    document = open_store(context).read(lambda tx: export_record(tx, request.run_id, request.max_bytes))
    return document


def export_record(tx: Tx, run_id: str, max_bytes: int = MAX_BYTES) -> dict[str, Any]:
    if max_bytes < 1:
        raise Refusal("The most bytes of an export must be at least 1.", "Give a larger number.")
    run, told = run_record(tx, run_id), Teller().tell(tx, event_order.page_after(tx, 0, run=run_id, limit=-1))
    tables = overview.exported(tx, run_id)
    for attempt in tables["attempts"]:
        attempt |= {name: attempt[name] and timestamp(attempt[name]) for name in ("started_at", "ended_at")}
    document = {
        "schema_version": 1,
        "database_schema_version": overview.schema_version(tx),
        "exported_at": timestamp(tx.now),
        "run": vars(run),
        "events": told,
        "requests": [vars(each) for each in request_records(tx, run_id)],
        "approvals": [_decision(each) for each in approvals.of_run(tx, run_id) if each.answered_by],
        "checks": [],
        **tables,
    }
    if (size := len(json.dumps(document)) + 1) > max_bytes:
        problem = f"The export of run {run_id} takes {size} bytes, and the limit is {max_bytes}."
        raise Refusal(problem, f"Run `cohorte export {run_id} --max-bytes {size + 1000}`.", details={"bytes": size})
    return document


def _decision(found: approvals.Approval) -> dict[str, Any]:
    about = {"id": decision_id(found.id), "request_id": str(found.id), "subject_hash": found.subject}
    return about | {"approved": found.state is ApprovalState.APPROVED, "by": found.answered_by, "note": found.note}
