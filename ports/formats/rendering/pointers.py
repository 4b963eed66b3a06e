"""Files that tell an agent host where the plans are, and how a task is taken and finished."""

from collections.abc import Iterator

from ..plans.kvx_workflow import Workflow
from .markdown import code, inline, page
from .stamps import stamped

# Where a host reads a whole folder, the pointer is a file of its own there, and meets none of the user's.
HOSTS = {
    "claude": ".claude/rules/cohorte-specs.md",
    "codex": "AGENTS.md",
    "copilot": ".github/instructions/cohorte-specs.instructions.md",
    "cursor": ".cursor/rules/cohorte-specs.mdc",
    "kiro": ".kiro/steering/cohorte-specs.md",
}
_STEPS = [
    "1. `cohorte spec status` shows what is done, what is under way and who holds what.",
    "2. `cohorte task next` gives a task that is ready, with its instructions and criteria.",
    "3. `cohorte task start TASK` takes it. Change only the paths that it names.",
    "4. `cohorte task commit` commits your work, tagged with the task.",
    "5. `cohorte task done TASK` verifies it and marks it. Never set a status yourself.",
    "6. `cohorte spec check` must pass before you hand the work over.",
]


def pointer(path: str, workflow: Workflow | None, specs: str = "specs", kvx: str = "spec") -> str:
    place = f"{code(f'{kvx}/FEATURE/spec.kvx')} or " * bool(workflow) + code(f"{specs}/FEATURE.toml")
    return stamped(page(*_paragraphs(workflow, place)), _front_matter(path))


def _front_matter(path: str) -> str:
    """Without it, these hosts would not read the file for every request."""
    if path.endswith(".mdc"):
        return "---\ndescription: How planned work is done in this repository\nalwaysApply: true\n---\n"
    if path.endswith(".instructions.md"):
        return '---\napplyTo: "**"\n---\n'
    if path.startswith(".kiro/steering/"):
        return "---\ninclusion: always\n---\n"
    return "---\ntrigger: always_on\n---\n" if path.startswith((".windsurf/rules/", ".devin/rules/")) else ""


def _paragraphs(workflow: Workflow | None, place: str) -> Iterator[str | list[str]]:
    given = workflow or Workflow()
    banner = f"{inline(given.render.banner)} " if given.render.banner else ""
    yield f"> {banner}Made by `cohorte spec render`, which stops updating this file once it is edited."
    yield f"# {inline(given.name) or 'Planned work'}"
    yield f"Each feature is planned in {place}. Markdown that is made from a plan is only for reading."
    yield inline(given.source_of_truth)
    yield f"The active feature is {code(given.active_feature)}." if given.active_feature else ""
    yield "If `COHORTE_RUN` is set, a fleet started you: your prompt has your task, and these steps are not for you."
    yield _STEPS
    for name, entries in given.guidance.items():
        yield f"## {inline(name.replace('_', ' ').capitalize())}"
        yield [f"- **{inline(key.replace('_', ' '))}**: {inline(text)}" for key, text in entries.items()]
