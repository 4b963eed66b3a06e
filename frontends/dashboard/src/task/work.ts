import type { CheckRun, Work, WorkAttempt, WorkMessage } from "../api/types";
import { sentence } from "../ui/format";

export const nameOf = ({ feature, task }: Pick<Work, "feature" | "task">): string =>
  task ? `${feature}/${task}` : feature;

/** What every call about this work takes. */
export const whereOf = (work: Work) => ({ cwd: work.project.root, run: work.run.id });

/** "Attempt 2" on a task's page. On a feature's, "core, attempt 2" or "Reviewer 1". */
export function labelOf(attempt: WorkAttempt, work: Pick<Work, "task">): string {
  if (attempt.role !== "worker")
    return `${sentence(attempt.role)} ${attempt.number}${attempt.reviewer ? ` (${attempt.reviewer})` : ""}`;
  return work.task ? `Attempt ${attempt.number}` : `${attempt.task}, attempt ${attempt.number}`;
}

/** The one to show first: the latest agent at work, or else the latest that was. */
export function latestOf(attempts: readonly WorkAttempt[]): WorkAttempt | undefined {
  return (
    attempts.findLast((each) => each.agent && each.ended_at === null) ??
    attempts.findLast((each) => each.agent) ??
    attempts.at(-1)
  );
}

const URGENCY = ["failed", "running", "stopped", "passed"];

/** The latest run of each check, and the others, with runs on the base. Both have the red ones first. */
export function sortChecks(checks: readonly CheckRun[]): { latest: CheckRun[]; earlier: CheckRun[] } {
  const own = checks.filter((check) => !check.on_base);
  const last = new Set(new Map(own.map((check) => [`${check.task} ${check.name}`, check])).values());
  const sorted = checks.toReversed().sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
  return { latest: sorted.filter((check) => last.has(check)), earlier: sorted.filter((check) => !last.has(check)) };
}

export const checkName = (check: CheckRun): string => (check.on_base ? `${check.name}, on the base` : check.name);

export function receiptOf({ state, attempt, mid_turn }: Pick<WorkMessage, "state" | "attempt" | "mid_turn">): string {
  return {
    delivered: `Heard by attempt ${attempt}, ${mid_turn ? "in mid-turn" : "with its prompt"}`,
    sent: "With the agent, which hears it when its present step ends",
    queued: "Queued for the next attempt",
    stored: "Stored until the run has a supervisor again",
  }[state];
}
