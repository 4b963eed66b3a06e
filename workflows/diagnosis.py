"""One finding of `cohorte doctor`."""

from dataclasses import dataclass

OK, WARNING, PROBLEM = "ok", "warning", "problem"


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    state: str
    detail: str
    remedy: str | None = None
    output: str = ""
