// A feature's way from its tasks to the base branch.
import type { BoardFeature, Change } from "../api/types";

export interface Stage {
  name: string;
  /** `done`, `skipped`, `pending`, or the feature's state where it stands now. */
  state: string;
}

/** For each feature, the states that it has been in since it last began. */
export type Trails = ReadonlyMap<string, readonly string[]>;

const STAGE_OF: Record<string, number> = { running: 0, reviewing: 1, queued: 2, landing: 2, delivering: 3, landed: 4 };

export function trailsOf(changes: readonly Change[], until = Infinity): Trails {
  const trails = new Map<string, string[]>();
  for (const { at, feature, task, state } of changes) {
    if (!feature || task || !state || at > until) continue;
    if (state === "pending" || !trails.get(feature)?.push(state)) trails.set(feature, [state]);
  }
  return trails;
}

export function stagesOf(feature: Pick<BoardFeature, "state" | "delivery">, trail: readonly string[] = []): Stage[] {
  const now = [...trail, feature.state].map((state) => STAGE_OF[state]).findLast((at) => at !== undefined) ?? 0;
  const pull = feature.delivery?.number ? `PR #${feature.delivery.number}` : "Pull request";
  const names = ["Build", "Review", "Gate", feature.delivery ? pull : "Land"];
  // A trail that has reached the gate with no review in it had none; a shorter one may only be late, or dropped.
  const isUnreviewed = trail.includes("running") && trail.includes("queued") && !trail.includes("reviewing");
  return names.map((name, at) => {
    if (at === now) return { name: feature.state === "fixing" ? `${name}: fixing` : name, state: feature.state };
    return { name, state: at > now ? "pending" : at === 1 && isUnreviewed ? "skipped" : "done" };
  });
}
