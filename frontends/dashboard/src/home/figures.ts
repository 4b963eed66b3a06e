import type { RunHead, Spend } from "../api/types";
import { compact, money } from "../ui/format";

const DAY = 86400;

export const total = (counts: Record<string, number>): number =>
  Object.values(counts).reduce((sum, each) => sum + each, 0);

/** The sum of what is known, or null if nothing is. */
function known(values: (number | null)[]): number | null {
  return values.reduce((sum, value) => (value === null ? sum : (sum ?? 0) + value), null);
}

/** Dollars where the agents tell them, or else tokens. */
export function spendText({ cost, tokens }: Pick<Spend, "cost" | "tokens">): string {
  return cost === null && tokens ? `${compact(tokens)} tokens` : money(cost);
}

/** The figures of the runs that are unfinished, or ended in the last day. */
export function lately(all: RunHead[], now: number) {
  const runs = all.filter((run) => run.ended_at === null || now - run.ended_at < DAY);
  const sum = (pick: (run: RunHead) => number | undefined) => runs.reduce((sum, run) => sum + (pick(run) ?? 0), 0);
  return {
    runs: runs.length,
    unfinished: runs.filter((run) => run.ended_at === null).length,
    agents: sum((run) => run.agents),
    landed: sum((run) => run.features.landed),
    merged: sum((run) => run.tasks.merged),
    cost: known(runs.map((run) => run.spend.cost)),
    tokens: known(runs.map((run) => run.spend.tokens)),
  };
}
