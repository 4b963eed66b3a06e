import { describe, expect, test } from "vitest";
import type { Board, Change, Span, Timeline } from "../api/types";
import { lanesOf } from "./bands";
import { keyOf } from "./layout";
import { boardAt, extended } from "./replay";
import { seeded, SEEDS, somePlan } from "./seeded";
import { stagesOf, trailsOf } from "./stages";

/** Plays a run forward, and notes after each step what a watcher would have seen. */
function someRun(seed: number) {
  const random = seeded(seed);
  const features = somePlan(random);
  const tasks = features.flatMap((feature) => feature.tasks.map((task) => ({ feature: feature.id, task: task.id })));
  const states = new Map(tasks.map((each) => [keyOf(each.feature, each.task), "pending"]));
  const open = new Map<string, Span>();
  const [changes, spans]: [Change[], Span[]] = [[], []];
  const seen = [];
  let cost: number | null = null;
  for (let at = 1; at <= 60; at++) {
    const work = tasks[random(tasks.length)];
    if (!work) break;
    const key = keyOf(work.feature, work.task);
    const [span, change] = [
      open.get(key),
      { ...work, seq: at, at, state: null, reason: null, cost: null, tokens: null },
    ];
    if (span && random(2)) {
      changes.push({ ...change, cost: 0.25 });
      cost = (cost ?? 0) + 0.25;
    } else {
      const state = span ? (["merged", "pending", "blocked"][random(3)] ?? "") : "running";
      changes.push({ ...change, state });
      states.set(key, state);
      const begun: Span = {
        ...work,
        id: at,
        kind: "agent",
        role: "worker",
        attempt: 1,
        label: "",
        start: at,
        end: null,
        outcome: null,
      };
      if (span && open.delete(key)) span.end = at;
      else if (open.set(key, begun)) spans.push(begun);
    }
    seen.push({ at, cost, states: [...states.values()], agents: open.size });
  }
  const board = { features, run: {}, budgets: [] } as unknown as Board;
  const timeline: Timeline = {
    now: 61,
    run: "r",
    seq: 60,
    more: false,
    whole: true,
    started_at: 0,
    ended_at: 61,
    spans,
    marks: [],
    changes,
  };
  return { board, timeline, seen };
}

describe.each(SEEDS)("the run of seed %i", (seed) => {
  const { board, timeline, seen } = someRun(seed);

  test("replays, backwards too, as it was seen", () => {
    for (const moment of seen.toReversed()) {
      const { run, features } = boardAt(board, timeline, moment.at);
      const states = features.flatMap((feature) => feature.tasks.map((task) => task.state));
      expect({ at: moment.at, cost: run.spend.cost, states, agents: run.agents }).toEqual(moment);
      expect(run.tasks.merged ?? 0).toBe(moment.states.filter((state) => state === "merged").length);
      expect(features.reduce((sum, each) => sum + (each.spend.cost ?? 0), 0)).toBe(moment.cost ?? 0);
    }
  });

  test("begins with unknown spend, and with each task waiting for what it needs", () => {
    const { run, features } = boardAt(board, timeline, 0);
    expect(run.spend.cost).toBeNull();
    for (const feature of features) {
      for (const task of feature.tasks.filter((each) => each.requires.length)) {
        expect(task.waiting?.on).toEqual(task.requires.map((name) => keyOf(feature.id, name)));
      }
    }
  });

  test("is the same when it is read in pages that overlap", () => {
    const cut = seeded(seed)(60);
    const spans = timeline.spans.filter((span) => span.start <= cut).map((span) => ({ ...span, end: null }));
    const first = { ...timeline, seq: cut, spans, changes: timeline.changes.slice(0, cut) };
    expect(extended(extended(undefined, first), timeline)).toEqual(timeline);
  });

  test("has as many lanes as agents ever ran at once, and no span on another", () => {
    const { bars } = lanesOf(timeline.spans);
    expect(new Set(bars.map((bar) => bar.y)).size).toBe(Math.max(0, ...seen.map((moment) => moment.agents)));
    const meet = (a: Span, b: Span) => a !== b && a.start <= b.start && b.start < (a.end ?? Infinity);
    expect(bars.filter((a) => bars.some((b) => a.y === b.y && meet(a.span, b.span)))).toEqual([]);
  });
});

test.each([
  ["pending", "pending pending pending pending"],
  ["running reviewing fixing", "done fixing pending pending"],
  ["running reviewing queued landing waiting", "done done waiting pending"],
  ["running queued landing landed", "done skipped done done"],
  ["running reviewing blocked pending running", "running pending pending pending"],
])("a feature that went %s stands at %s", (went, stands) => {
  const changes = went.split(" ").map((state, at) => ({ at, feature: "f", task: null, state }) as Change);
  const state = changes.at(-1)?.state as Board["features"][0]["state"];
  const stages = stagesOf({ state, delivery: null }, trailsOf(changes).get("f"));
  expect(stages.map((stage) => stage.state).join(" ")).toBe(stands);
});
