"""`status`: the runs of every project, from any folder."""

from dataclasses import dataclass

from ...domain.v3_records import Run
from ...storage import overview
from ...storage.database import Tx
from ..operations import Context, option
from .records import is_interrupted, open_store, run_record, run_records


@dataclass(frozen=True)
class StatusRequest:
    run: str | None = option(None, "one run; by default all, newest first", metavar="RUN", positional=True)


@dataclass(frozen=True)
class Runs:
    runs: list[Run]


def status(context: Context, request: StatusRequest) -> Run | Runs:
    def read(tx: Tx) -> Run | Runs:
        for run in overview.runs(tx, request.run):
            if is_interrupted(tx, run):
                context.emit(f"Run {run.id} has no supervisor. `cohorte resume {run.id} --live` goes on with it.")
        return Runs(run_records(tx)) if request.run is None else run_record(tx, request.run)

    return open_store(context).read(read)
