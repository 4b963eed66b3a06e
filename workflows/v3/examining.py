"""What `doctor` says of a registered V3 profile."""

import os
import shutil
from collections.abc import Iterator

from ...domain.text import counted, one_line
from ..diagnosis import OK, WARNING, Diagnosis
from ..operations import Context
from .profiling import copy_of, edited, registered


def examine_profile(context: Context, slug: str | None) -> Iterator[Diagnosis]:
    project, database = context.project, context.project.look()
    if not (found := database.read(lambda tx: registered(tx, slug))):
        if slug:
            yield Diagnosis("profile", WARNING, f"The project {slug} has none here.", "`cohorte init` makes one.")
        return
    profile = found[0]
    size = f"{counted(len(profile.surfaces), 'surface')}, {counted(len(profile.checks), 'check')}"
    yield Diagnosis("profile", OK, f"{profile.project_id}, revision {profile.revision}: {size}")
    for check in profile.checks:
        if os.sep not in check.argv[0] and not shutil.which(check.argv[0]):
            detail = f"Its check {check.id} runs `{one_line(check.argv[0])}`, which was not found."
            yield Diagnosis("profile", WARNING, detail, "Install it, or change the check's `argv`.")
    copy = copy_of(context, project, profile.project_id)
    if database.read(lambda tx: edited(tx, copy, profile.project_id)):
        yield Diagnosis("profile", WARNING, f"{copy} was edited since.", "`cohorte init` registers the edit.")
