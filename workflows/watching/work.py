"""`view work`: all that is known of a feature or a task."""

import shlex
from collections.abc import Iterator
from itertools import islice

from ...actors import evidence, orders
from ...domain.commands import Steer
from ...domain.errors import NotFound
from ...domain.plan import TaskKey
from ...domain.spending import Spend
from ...domain.states import Role
from ...domain.text import command_line, did_you_mean, one_line, printable
from ...ports.local.folder import JobFolder
from ...storage import approvals, attempts, events, messages, rows
from ...storage.attempts import Attempt
from ..approving import by_now, view
from ..context import Context
from ..logs import step_name
from ..status import delivery_view
from ..steering import receipt_of
from ..story import chapter
from . import actions, needs, remarks
from .hindrances import Outlook
from .scene import Scene, finding_of, look, plain
from .shapes.work import CheckRun, Work, WorkAttempt, WorkCriterion, WorkMessage, WorkViewRequest

_MOST_ATTEMPTS, _MOST_CHECKS, _OUTPUT_BYTES = 200, 40, 6_000
_WITH_OUTPUT = 20  # of the attempts, so that the whole fits in a frame


def work(context: Context, request: WorkViewRequest) -> Work:
    return look(context, request.run, lambda scene: _work(scene, find(scene, request.work)))


def find(scene: Scene, wanted: str) -> TaskKey:
    """Its task is '' for a feature."""
    feature, _, task = wanted.partition("/")
    if not task and feature in scene.plan.features:
        return TaskKey(feature, "")
    if key := scene.plan.carriers.get(TaskKey(feature, task)):
        return key
    guess = did_you_mean(wanted, [*scene.plan.features, *map(str, scene.plan.carriers)])
    problem = f"Run {scene.run.id} has no feature or task `{one_line(wanted)}`."
    raise NotFound(problem, f"{guess}`cohorte view board` lists them.")


def _work(scene: Scene, key: TaskKey) -> Work:
    tx, run, name, outlook = scene.tx, scene.run.id, key.feature, Outlook(scene)
    feature, task, owner = scene.plan.features[name], scene.plan.tasks.get(key), scene.features[name]
    row = rows.task(tx, run, *key) if task else owner
    tried = attempts.of_feature(tx, run, name, key.task or None, _MOST_ATTEMPTS)
    shown = [_attempt(scene, each, at >= len(tried) - _WITH_OUTPUT) for at, each in enumerate(tried)]
    proofs = evidence.gather(tx, run, feature, scene.plan.settings).criteria
    unheard = orders.refusal(tx, scene.plan, scene.run, Steer(*key, ""))

    def concerns(other: str | None) -> bool:
        return not task or other in (None, "", task.id)

    return Work(
        *(tx.now, events.latest(tx), scene.head, scene.run_head(scene.spent()), name, owner.title, key.task or None),
        *(row.title, row.state, row.reason, outlook.of_task(key) if task else outlook.of_feature(owner)),
        text=printable(task.do if task else feature.goal),
        requires=list((task or feature).requires),
        touches=list((task or feature).scope),
        verify=command_line(task.verify) if task and task.verify else None,
        criteria=[
            WorkCriterion(each.id, each.text, [proof.id for proof in each.tasks], each.is_verified)
            for each in proofs
            if not task or each.id in task.criteria
        ],
        tasks=outlook.tasks_of(name),
        spend=sum((each.spend for each in shown), Spend()) if task else scene.spent(name),
        commit=row.commit if isinstance(row, rows.TaskRow) else row.landed,
        attempts=shown,
        checks=list(islice(_checks(scene, tried), _MOST_CHECKS))[::-1],
        findings=scene.findings(name),
        messages=[_message(scene, name, each) for each in messages.of_feature(tx, run, name) if concerns(each.task)],
        comments=remarks.of_feature(scene, name),
        requests=[
            view(tx, by_now(each)) for each in approvals.of_run(tx, run) if each.feature == name and concerns(each.task)
        ],
        delivery=delivery_view(tx, run, owner),
        needs=[each for each in needs.of_run(scene) if each.feature == name and concerns(each.task)],
        actions=actions.for_feature(scene, owner),
        cannot_steer=unheard
        and ("The run has finished." if scene.run.ended_at else f"{unheard[0].upper()}{unheard[1:]}."),
        cannot_comment=remarks.obstacle(scene, name),
        comment_effect=remarks.prospect(scene, name)[1],
    )


def _attempt(scene: Scene, attempt: Attempt, with_output: bool) -> WorkAttempt:
    told = chapter(scene.tx, scene.project.jobs, attempt)
    return WorkAttempt(
        *(attempt.id, attempt.role, told.task, attempt.number, attempt.state, told.agent, told.reviewer),
        *(attempt.started_at, attempt.ended_at, told.spend, told.failure and plain(told.failure)),
        output=plain(told.output[-_OUTPUT_BYTES:]) if with_output else "",
        note=plain(told.note),
        changed=list(map(printable, told.changed)),
        set_aside=list(map(printable, told.set_aside)),
        granted={printable(path): plain(why) for path, why in told.granted.items()},
        steps=list(told.steps),
        findings=list(map(finding_of, rows.findings_of(scene.tx, attempt.id))),
        kept_at=told.kept_at,
        has_diff=bool(attempt.base and attempt.candidate),
        host=told.host,
    )


def _message(scene: Scene, feature: str, message: messages.Message) -> WorkMessage:
    receipt = receipt_of(scene.tx, scene.run.id, feature, message)
    return WorkMessage(message.id, receipt.task, message.text, receipt.state, receipt.attempt, receipt.mid_turn)


def _checks(scene: Scene, tried: list[Attempt]) -> Iterator[CheckRun]:
    """Newest first. Those of a batch ran in its leader's attempt."""
    for own in reversed(tried):
        attempt = attempts.get(scene.tx, own.notes.leader) if own.notes.leader else own
        for step in range(attempt.step, -1 if own.role is Role.GATE else 0, -1):
            folder = JobFolder(f"{scene.project.jobs}/{attempt.job._replace(step=step)}")
            if not (request := folder.read_request()) or request["driver"]:
                continue
            record = folder.read_exit_record()
            if record and record["ending"] != "stopped":
                state = "passed" if record["ending"] == "exited" and record["code"] == 0 else "failed"
            else:
                state = "stopped" if record or attempt.ended_at else "running"
            argv, name = request["command"]["argv"], step_name(attempt, step, request)
            if request["command"]["confined"] and "--" in argv:
                argv = argv[argv.index("--") + 1 :]
            yield CheckRun(
                *(own.id, step, name, own.task or None, printable(shlex.join(argv)), state),
                exit_code=record["code"] if record else None,
                seconds=record["seconds"] if record else None,
                output=plain(folder.output_tail(_OUTPUT_BYTES).decode(errors="replace")),
                on_base=own.role is Role.GATE and request["commit"] == attempt.base != attempt.seed,
            )
