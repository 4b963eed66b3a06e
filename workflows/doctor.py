"""`cohorte doctor`: whether a fleet could work here, and the remedy for each thing in its way."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..domain.agents import Agent, Driver
from ..domain.errors import CohorteError, Exit
from ..domain.plan import Settings
from ..domain.refs import short_ref
from ..domain.text import counted, duration, listing, one_line
from ..ports.agents.providers import provider
from ..ports.git.process import Git
from ..storage import events, rows
from . import preflight
from .forewarning import about_the_base
from .operations import Context, option
from .settings import compile_settings
from .trial import try_the_base

OK, WARNING, PROBLEM = "ok", "warning", "problem"
_LOW_DISK_BYTES = 2 << 30
_LOGIN_SECONDS = 20


@dataclass(frozen=True)
class DoctorRequest:
    quick: bool = option(False, "do not run setup and the checks")


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    state: str
    detail: str
    remedy: str | None = None
    output: str = ""


@dataclass(frozen=True)
class Diagnoses:
    findings: list[Diagnosis]

    @property
    def exit_code(self) -> Exit:
        return Exit.REFUSED if any(each.state == PROBLEM for each in self.findings) else Exit.OK


def doctor(context: Context, request: DoctorRequest) -> Diagnoses:
    examination = _Examination(context)
    if examination.look("git", examination.git):
        stored = examination.look("database", examination.database)
        examination.look("disk", examination.disk)
        if examination.look("config", examination.config):
            examination.look("agents", examination.agents)
            if stored and not request.quick:
                examination.look("checks", examination.checks)
            if stored:
                examination.look("base", examination.base)
    examination.look("sandbox", _sandbox)
    return Diagnoses(examination.findings)


class _Examination:
    _git: Git
    _settings: Settings

    def __init__(self, context: Context) -> None:
        self._context = context
        self.findings: list[Diagnosis] = []

    def look(self, subject: str, examine: Callable[[], Iterator[Diagnosis]]) -> bool:
        """Whether it could be examined, so that what depends on it can be too."""
        try:
            self.findings.extend(examine())
        except CohorteError as error:
            self.findings.append(Diagnosis(subject, PROBLEM, error.message, error.remediation))
            return False
        return True

    def git(self) -> Iterator[Diagnosis]:
        preflight.check_git_version()
        self._git = preflight.checked_git(self._context.project)
        yield Diagnosis("git", OK, f"{self._git('version').text}, in {self._context.project.root}")

    def database(self) -> Iterator[Diagnosis]:
        project = self._context.project
        preflight.check_places(project)
        database = project.create_database()
        database.check_integrity()
        if broken := database.read(events.first_broken_link):
            remedy = "Restore the database from a backup; landed work is safe in git."
            yield Diagnosis("database", PROBLEM, f"The event log was altered at seq {broken}.", remedy)
        else:
            yield Diagnosis("database", OK, project.database)
        run = database.read(rows.latest_fleet_run)
        if run and run.ended_at is None and not project.supervisor_pid():
            remedy = "Go on with `cohorte fleet up --resume`, or end it with `cohorte fleet down --abandon`."
            yield Diagnosis("run", WARNING, f"Run {run.id} is unfinished, and has no supervisor.", remedy)

    def disk(self) -> Iterator[Diagnosis]:
        project = self._context.project
        places = {
            os.stat(place).st_dev: place for place in (project.common_dir, project.data_dir) if os.path.isdir(place)
        }
        for place in places.values():
            free = shutil.disk_usage(place).free
            remedy = (
                "Free some space; `cohorte fleet gc` takes old worktrees and logs." if free < _LOW_DISK_BYTES else None
            )
            yield Diagnosis("disk", WARNING if remedy else OK, f"{free / 2**30:.1f} GiB free for {place}", remedy)

    def config(self) -> Iterator[Diagnosis]:
        self._settings, warnings = compile_settings(self._git, Path(self._context.project.root))
        settings = self._settings
        signing = ", signed" if settings.sign else ""
        yield Diagnosis(
            "config", OK, f"{counted(len(settings.checks), 'check')}; lands on {short_ref(settings.base)}{signing}"
        )
        yield from (Diagnosis("config", WARNING, warning) for warning in warnings)
        if not settings.checks:
            yield Diagnosis("config", WARNING, "There is no gate.", "Add your test command under [checks].")

    def agents(self) -> Iterator[Diagnosis]:
        agents = {agent.name: agent for agent in (self._settings.worker, self._settings.reviewer) if agent}
        yield from map(_login, agents.values())

    def checks(self) -> Iterator[Diagnosis]:
        if self._settings.checks:
            self._context.emit("Running the checks in a fresh worktree…")
        for name, outcome in try_the_base(self._context.project, self._git, self._settings).items():
            subject = f"check {one_line(name)}"
            if outcome.rewrote:
                detail = f"It rewrites {listing(outcome.rewrote)}. Those edits never land, so it passes unmended code."
                yield Diagnosis(subject, WARNING, detail, "Use its read-only form, such as --check in place of --fix.")
            if outcome.succeeded:
                yield Diagnosis(subject, OK, f"passes in a fresh worktree, in {duration(outcome.seconds)}")
                continue
            remedy = (
                "If it passes in your checkout, it needs something uncommitted: install packages under [setup], "
                "name files in .worktreeinclude, and let the check build what it tests. Otherwise mend the base. "
                "`cohorte doctor --json` has more of its output."
            )
            state = PROBLEM if self._settings.checks[name].required else WARNING
            yield Diagnosis(subject, state, f"{outcome.describe('In a fresh worktree it')}.", remedy, outcome.output)

    def base(self) -> Iterator[Diagnosis]:
        warnings = about_the_base(self._git, self._context.project.open_database(), self._settings)
        yield from (Diagnosis("base", WARNING, warning) for warning in warnings)


def _login(agent: Agent) -> Diagnosis:
    subject = f"agent {agent.name}"
    if agent.driver is Driver.COMMAND:
        return Diagnosis(subject, OK, f"{shutil.which(agent.command[0])}; its login is its own business")
    program = provider(agent.driver).login_command(agent)[0]
    try:
        asked = subprocess.run(
            [program, "auth", "status"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_LOGIN_SECONDS,
            check=False,
        )
        status = dict(json.loads(asked.stdout))
    except (OSError, ValueError, TypeError, subprocess.TimeoutExpired) as error:
        return Diagnosis(
            subject, PROBLEM, f"Claude Code did not answer ({type(error).__name__}).", "Reinstall cohorte."
        )
    if status.get("loggedIn"):
        return Diagnosis(subject, OK, f"has a login ({one_line(str(status.get('authMethod')))}), which was not tried")
    return Diagnosis(subject, PROBLEM, "It is not logged in.", f"Run `{program} auth login`, or set ANTHROPIC_API_KEY.")


def _sandbox() -> Iterator[Diagnosis]:
    remedy = "Run cohorte in a container or a virtual machine if you do not trust them with your account."
    yield Diagnosis("sandbox", WARNING, "There is none: agents and checks run as you.", remedy)
