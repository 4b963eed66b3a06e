"""One run's events, read in order, and what Cohorte V3 would have called each."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from .events import Event
from .refs import feature_branch
from .states import FINISHED_FEATURE, RunState
from .text import listing, one_line
from .v3_records import Run, RunContext
from .v3_stages import SHIP, SHIP_GATES, UNCERTAIN, Position, position, stage_of_role, tree_hash

MOST_FILES, MOST_FINDINGS = 200, 50
_ENDS = ("attempt.succeeded", "attempt.failed", "attempt.interrupted")
_CONTEXT = ("repository", "worktree_parent", "worktree")
_OUTAGES = {"login": "run.waiting_auth", "limit": "run.waiting_quota"}
_DECISIONS = {"denied": "denied", "ok": "allowed", "failed": "allowed"}


class Told(NamedTuple):
    type: str
    data: dict[str, Any]


class Facts(Protocol):
    """What the store knows beyond the log, and never changes."""

    def notes_of(self, event: Event) -> dict[str, Any]: ...

    def forge_of(self, event: Event) -> str | None: ...

    def artifact(self, digest: str) -> dict[str, Any]: ...


class Course:
    facts: Facts

    def __init__(self, first: Run, context: RunContext | None, features: Sequence[str]) -> None:
        self.first, self._context, self.seq = first, context, 0
        self._state, self._features = RunState.RUNNING, dict.fromkeys(features, "pending")
        self._told = Position(first.stage, first.status)
        self._last_stage: str | None = None
        self._outage: str | None = None
        self._tree: str | None = None
        self._heads: dict[str | None, str] = {}
        self._bases: dict[str, str | None] = {}  # of the attempts under way
        self._changed: set[str] = set()
        self._checks: dict[str | None, dict[str, dict[str, Any]]] = {}
        self._passed: set[tuple[str | None, str | None]] = set()  # features and their trees
        self._fixes = 0

    def take(self, event: Event) -> Told:
        self.seq = event.seq
        if event.kind.startswith("agent."):
            return _of_agent(event)
        before, was = self._position(), self._features.get(event.feature or "")
        self._note(event)
        if twin := self._of_run(event, before) or self._of_task(event) or self._of_phase(event, was):
            return twin
        if (now := self._position()) == self._told or event.kind == "run.asked":
            return Told(event.kind, {"feature_id": event.feature, **event.data})
        change = {"from": self._told._asdict(), "to": now._asdict(), "cause": event.kind}
        self._told = now
        return Told("run.state_changed", change)

    def _position(self) -> Position:
        return position(self._state, self._features.values(), self._last_stage, self._outage)

    def _note(self, event: Event) -> None:
        kind, data = event.kind, event.data
        self._tree = data.get("tree") or self._tree
        if kind.startswith("run.") and "state" in data:
            self._state = RunState(data["state"])
        elif kind.startswith("feature.") and event.feature and "state" in data:
            self._features[event.feature] = data["state"]
        elif kind == "attempt.started":
            self._last_stage, self._outage = stage_of_role(data["role"]) or self._last_stage, None
            if data["role"] == "gate":
                self._checks[event.feature] = {}
        elif kind == "approval.requested" and data["gate"] in SHIP_GATES:
            self._last_stage = SHIP
        elif kind.startswith("account."):
            self._outage = data.get("cause")
        elif kind in ("delivery.troubled", "delivery.recovered"):
            self._outage = data.get("trouble") if kind == "delivery.troubled" else None
        elif kind.startswith("check."):
            status = "failed" if kind == "check.failed" else "passed"
            result = {"check_id": data["check"], "status": status, "required": data["required"]}
            self._checks.setdefault(event.feature, {})[data["check"]] = result
        if kind == "attempt.succeeded" and data["role"] in ("worker", "fixer"):
            self._changed.update(self.facts.notes_of(event).get("changed", ()))
        if kind in _ENDS[:2] and data["role"] == "fixer":
            self._fixes += 1
        if kind in ("task.merged", "attempt.succeeded") and data.get("commit"):
            self._heads[event.feature] = data["commit"]

    def _of_run(self, event: Event, before: Position) -> Told | None:
        data, context = event.data, self._context
        match event.kind:
            case "run.started":
                return Told("run.created", vars(self.first))
            case "run.pinned" if context:
                refs = {"profile_ref": vars(context.profile_ref), "spec_ref": vars(context.spec_ref)}
                return Told("run.context", {name: getattr(context, name) for name in _CONTEXT} | refs)
            case "run.resumed":
                return Told("run.resumed", {"from": before._asdict()})
            case "run.stopping" if data["how"] in ("now", "drain"):
                return Told("run.suspended", {"message": data.get("reason") or "The run stops, and its work is kept."})
            case "account.out" if data["cause"] in _OUTAGES:
                return Told(_OUTAGES[data["cause"]], {"message": f"The account {data['account']} is out."})
            case "delivery.troubled" if data["trouble"] == UNCERTAIN:
                return Told(
                    "run.effect_uncertain", {"message": "It is not known whether the forge did as it was asked."}
                )
            case "delivery.status":
                return Told(event.kind, data)
            case "delivery.pushed" | "delivery.opened" | "delivery.ci":
                return _of_delivery(event, self.facts.forge_of(event))
            case "feature.blocked" | "feature.landed" | "feature.cancelled":
                return self._of_failure(event)
            case _:
                return None

    def _of_failure(self, event: Event) -> Told | None:
        blocked = [name for name, state in self._features.items() if state == "blocked"]
        is_over = all(state in FINISHED_FEATURE for state in self._features.values())
        if event.kind == "feature.blocked":
            # Its further sentences name commands of `fleet up`.
            message = f"{event.feature}: {event.data.get('reason', 'It is blocked').partition('. ')[0].rstrip('.')}."
            return Told("run.failed" if is_over else "run.blocked", {"message": message})
        return Told("run.failed", {"message": f"Blocked: {listing(blocked)}."}) if is_over and blocked else None

    def _of_task(self, event: Event) -> Told | None:
        if not (event.run and event.feature and event.task):
            return None
        if event.kind == "task.merged":
            return Told("task.integrated", {"task_id": event.task, "integration_commit": event.data.get("commit")})
        if event.kind not in ("attempt.started", *_ENDS) or event.data["role"] != "worker":
            return None
        number, key = event.data["attempt"], f"{event.feature}/{event.task}"
        if event.kind == "attempt.started":
            self._bases[key] = self._heads.get(event.feature) or self.first.base_commit or None
        about = {
            "task_id": event.task,
            "attempt_id": f"{event.run}:{event.task}:{number}",
            "generation": number,
            "task": {"id": event.task, "feature_id": event.feature},
            "ordinal": number,
            "base_commit": self._bases.get(key),
            "branch": feature_branch(event.run, event.feature),
            "worktree": None,  # one of a pool, chosen later
        }
        if event.kind == "attempt.started":
            return Told("task.attempt.started", about)
        if event.kind != "attempt.succeeded":
            return None
        changed = self.facts.notes_of(event).get("changed", [])[:MOST_FILES]
        return Told("task.attempt.completed", about | {"commit": event.data.get("commit"), "changed_files": changed})

    def _of_phase(self, event: Event, was: str | None) -> Told | None:
        kind, data = event.kind, event.data
        if was == "running" and kind.startswith("feature.") and data.get("state") in ("reviewing", "queued"):
            return self._completed("build", event)
        if kind == "review.finished":
            return self._completed("review", event, **self._review(event))
        if kind == "attempt.succeeded" and data["role"] == "fixer":
            return self._completed("fix", event, fix_cycles=self._fixes)
        checks = list(self._checks.get(event.feature, {}).values())
        is_news = kind == "attempt.succeeded" and (event.feature, self._tree) not in self._passed
        if kind in _ENDS and data["role"] == "gate" and (checks or is_news):
            codes = {each["name"]: each["exit_code"] for each in self.facts.notes_of(event).get("checked", ())}
            checks = [each | {"exit_code": codes.get(each["check_id"])} for each in checks]
            self._passed |= {(event.feature, self._tree)} if is_news else set()
            passed = not any(each["required"] and each["status"] == "failed" for each in checks)
            is_blocked = not passed and kind == "attempt.interrupted"
            return self._completed("checks", event, passed=passed, environment_blocked=is_blocked, checks=checks)
        return None

    def _review(self, event: Event) -> dict[str, Any]:
        verdict = self.facts.artifact(event.data["artifact"]) if event.data.get("artifact") else {}
        findings: list[dict[str, Any]] = verdict.get("findings", [])
        is_ready = event.data["verdict"] == "approve"
        return {
            "ready": is_ready,
            "verdict": "ready" if is_ready else "fix",
            "covered_surfaces": event.data.get("surfaces") or verdict.get("covered_surfaces", []),
            "uncovered_surfaces": [],  # a verdict that leaves one out is no verdict
            "findings": [
                {"severity": each["severity"], "path": each["path"], "message": one_line(each["message"], 1000)}
                for each in findings[:MOST_FINDINGS]
            ],
            "findings_truncated": len(findings) > MOST_FINDINGS,
        }

    def _completed(self, phase: str, event: Event, **more: Any) -> Told:
        about = {
            "feature_id": event.feature,
            "base_commit": self.first.base_commit or None,
            "candidate_tree_hash": tree_hash(self._tree),
            "changed_files": sorted(self._changed)[:MOST_FILES],
            "changed_files_truncated": len(self._changed) > MOST_FILES,
        }
        return Told(f"phase.{phase}.completed", about | more)


def _of_delivery(event: Event, forge: str | None) -> Told:
    data, number = event.data, event.data["number"]
    status = {"delivery.pushed": "pushed", "delivery.opened": "pr_open"}.get(event.kind) or f"ci_{data['ci']}"
    is_last_step = status == "pr_open" or (status, forge) == ("pushed", "none")
    provider = "other" if forge == "none" else forge
    where = {"provider": provider, "branch": data["branch"], "base": data["into"], "head_sha": data["head"]}
    pull = {"pr_id": number and str(number), "url": data["url"], "required_checks": data.get("checks", [])}
    about = {"run_id": event.run, **where, **pull, "status": status.replace("ci_none", "ci_unknown")}
    return Told("delivery.confirmed" if is_last_step else "delivery.status", about)


def _of_agent(event: Event) -> Told:
    data = event.data
    more: dict[str, dict[str, Any]] = {
        "agent.usage": {"cache_tokens": data.get("cache_read_tokens")},
        "agent.tool": {"decision": _DECISIONS.get(data.get("outcome", ""), "unknown"), "count": 1},
        "agent.permission.denials": {},
    }
    return Told(event.kind, (more[event.kind] | {"source": data.get("provider")} if event.kind in more else {}) | data)
