// For tests: the same seed gives the same numbers, and the same plan.
import type { Needing } from "./grid";
import type { Outline } from "./layout";

export type Random = (below: number) => number;

export const SEEDS = Array.from({ length: 40 }, (_, at) => at + 1);

export function seeded(seed: number): Random {
  let state = seed * 7919;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return Math.floor((state / 2147483647) * below);
  };
}

/** In no particular order, and with no cycle. */
export function someNodes(random: Random, count: number, prefix: string): Needing[] {
  const nodes: Needing[] = [];
  for (let at = 0; at < count; at++) {
    const requires = Array.from({ length: at && random(3) }, () => prefix + String(random(at)));
    nodes.splice(random(at + 1), 0, { id: prefix + String(at), requires: [...new Set(requires)] });
  }
  return nodes;
}

export function somePlan(random: Random): Outline[] {
  return someNodes(random, 1 + random(8), "f").map((each) => ({ ...each, tasks: someNodes(random, random(16), "t") }));
}
