"""The findings of `init` as text, which is shown before anyone is asked."""

import shlex
from collections.abc import Iterator, Sequence

from ..domain.text import counted, listing
from ..ports.discovery.findings import Findings
from .init_choices import Choice

_TITLES = {
    "setup": "Setup of each worktree",
    "checks": "Checks",
    "rebuild": "Lock files, made again after a merge",
    "union": "Changelogs, which any task may add to",
    "protect": "CI files, which are protected",
}
_AS_COMMAND = "usable as a command under [agents]"
_USES = {
    "codex": 'usable as "codex", with cohorte\'s extra of that name',
    **dict.fromkeys(("gemini", "opencode"), 'usable under [agents] with driver = "acp"'),
}
_OUTCOMES = {
    "add": "new",
    "present": "already there",
    "changed": "yours differs, and is kept",
    "removed": "not in your config, and not brought back",
    "yours": "not added to a table that you wrote",
}


def report(root: str, findings: Findings, choices: Sequence[Choice], has_config: bool) -> Iterator[str]:
    yield f"Found in {root}:"
    for each in findings.components:
        tool = f" with {each.tool}" * (each.tool != each.ecosystem.lower())
        yield f"  {each.ecosystem}{tool}  (from {each.source})"
        if each.surfaces:
            paths = listing([surface.path for surface in each.surfaces], 8)
            yield f"    {counted(len(each.surfaces), 'surface')}: {paths}  (from {each.surfaces[0].source})"
    if not findings.components:
        yield "  no Python, JavaScript, Go, Rust, Java or Make project"
    for section, title in _TITLES.items():
        if chosen := [choice for choice in choices if choice.setting.section == section]:
            yield from ("", f"{title}:")
            width = min(28, max(len(choice.setting.name) for choice in chosen))
            yield from (line for choice in chosen for line in _setting(choice, width, has_config))
    yield from ("", "Agents:" if findings.agents else "Agents: none found.")
    for agent in findings.agents:
        yield f"  {agent.name}  ({agent.path})" + ("" if agent.built_in else f"; {_USES.get(agent.name, _AS_COMMAND)}")
    yield ""


def _setting(choice: Choice, width: int, has_config: bool) -> Iterator[str]:
    setting = choice.setting
    command = shlex.join(setting.argv) + (f", in {setting.cwd}" if setting.cwd != "." else "")
    notes = [f"from {setting.source}"] * (setting.source != setting.name) + [_OUTCOMES[choice.outcome]] * has_config
    parts = [f"{setting.name:{width}}", command, f"({'; '.join(notes)})" if notes else ""]
    yield ("  " + "  ".join(filter(None, parts))).rstrip()
    if setting.off:
        yield f"  {'':{width}}  off: {setting.off}"
