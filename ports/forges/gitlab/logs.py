"""A job's log. A trigger has none, so it is given those of its child pipeline's red jobs."""

import re

from ....domain.text import one_line
from ..program_api import Page, Shape
from .project import Project

_MOST_CHILDREN = 3
_JOB = re.compile(r"gid://gitlab/Ci::(Build|Bridge)/([0-9]+)")
# A line's time and stream, where `+` continues the line before; and the bounds of a section.
_MARKUP = re.compile(
    r"\n[\dT:.-]{19,29}Z [\da-f]{2}[OE]\+|^[\dT:.-]{19,29}Z [\da-f]{2}[OE][ +]|section_(?:start|end):\d+:\S{1,300}\r",
    re.MULTILINE,
)
_CHILD = """query($path: ID!, $id: JobID!) { project(fullPath: $path) { job(id: $id) { downstreamPipeline {
project { fullPath } jobs(retried: false, statuses: [FAILED], first: 20) { nodes { id name allowFailure } } } } } }"""


class _Job(Shape):
    id: str
    name: str
    allow_failure: bool


class _Owner(Shape):
    full_path: str


class _Child(Shape):
    project: _Owner | None
    jobs: Page[_Job] | None


class _Trigger(Shape):
    downstream_pipeline: _Child | None


class _Found(Shape):
    job: _Trigger | None


def has_log(identity: str) -> bool:
    return bool(_JOB.fullmatch(identity))


def log(project: Project, identity: str, limit: int) -> str:
    if not (job := _JOB.fullmatch(identity)):
        return ""
    if job[1] == "Build":
        trace = project.api.tail(f"{project.path}/jobs/{job[2]}/trace", limit)
        text = project.api.plain(_MARKUP.sub("", trace))
    else:
        red = _red_children(project, identity)[:_MOST_CHILDREN]
        parts = ((f"Job {one_line(each.name)}:\n", each.id) for each in red)
        text = "".join(title + log(project, child, max(0, limit // len(red) - len(title))) for title, child in parts)
    return text[max(0, len(text) - limit) :]


def _red_children(project: Project, identity: str) -> list[_Job]:
    """Another project's logs are not this one's to show."""
    trigger = project.ask(_Found, _CHILD, id=identity).job
    child = trigger and trigger.downstream_pipeline
    if not (child and child.jobs and child.project and child.project.full_path.lower() == project.name.lower()):
        return []
    return [job for job in child.jobs.nodes if job and not job.allow_failure]
