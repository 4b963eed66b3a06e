import { describe, expect, test } from "vitest";
import { fitted, inFrame, inReach, LEGIBLE, showing, zoomed } from "./camera";
import { around, bottom, nearest, overlaps, right, WAYS, type Box, type Point } from "./geometry";
import { layOut, lineage, type Outline } from "./layout";
import { seeded, SEEDS, somePlan } from "./seeded";

const FRAME = { width: 1200, height: 620 };
const inside = (box: Box, outer: Box) =>
  box.x >= outer.x && box.y >= outer.y && right(box) <= right(outer) && bottom(box) <= bottom(outer);
const clashes = (boxes: Box[]) => boxes.filter((a) => boxes.some((b) => a !== b && overlaps(a, b)));
const numbered = (count: number, chained = false) =>
  Array.from({ length: count }, (_, at) => ({ id: String(at), requires: chained && at ? [String(at - 1)] : [] }));

describe.each(SEEDS)("the plan of seed %i", (seed) => {
  const plan = somePlan(seeded(seed));
  const layout = layOut(plan);
  const box = (key: string) => layout.boxes.get(key) ?? expect.unreachable(key);

  test("has each task inside its feature, and nothing on anything else", () => {
    expect(layout.tasks).toHaveLength(plan.flatMap((feature) => feature.tasks).length);
    expect(layout.tasks.filter((task) => !inside(task, box(task.feature)))).toEqual([]);
    expect(layout.features.filter((each) => !inside(each, { ...layout, x: 0, y: 0 }))).toEqual([]);
    expect([...clashes(layout.tasks), ...clashes(layout.features)]).toEqual([]);
  });

  test("has an edge for each requirement, in reading order, and under no task", () => {
    const needs = plan.flatMap((feature) => [feature, ...feature.tasks]).flatMap((each) => each.requires);
    expect(layout.edges).toHaveLength(needs.length);
    for (const { from, to, path } of layout.edges) {
      expect(box(to).x > box(from).x || box(to).y > box(from).y).toBe(true);
      const points = [...path.matchAll(/([\d.]+) ([\d.]+)/g)].map(([, x, y]): Point => [Number(x), Number(y)]);
      const stretches = points.slice(1).map((point, at) => around([points[at] ?? point, point]));
      const others = layout.tasks.filter((task) => task.key !== from && task.key !== to);
      expect(others.filter((task) => stretches.some((each) => overlaps(each, task)))).toEqual([]);
    }
  });

  test("lets the arrow keys reach everything", () => {
    const reached = new Set(layout.features.slice(0, 1));
    const ways = Object.values(WAYS);
    for (const from of reached) for (const way of ways) reached.add(nearest(from, way, layout.boxes.values()) ?? from);
    expect(reached.size).toBe(layout.boxes.size);
  });

  test("fits the frame, and any task can be brought into it legibly", () => {
    const camera = fitted(layout, FRAME);
    expect(layout.tasks.filter((task) => !inside(task, inFrame(camera, FRAME)))).toEqual([]);
    for (const task of layout.tasks) {
      const moved = showing(camera, task, FRAME);
      expect(moved.scale >= LEGIBLE && inside(task, inFrame(moved, FRAME))).toBe(true);
      expect(inside(task, inReach(moved, FRAME))).toBe(true);
    }
  });
});

test.each<[string, Outline[]]>([
  ["side by side", [{ id: "f", requires: [], tasks: numbered(1000) }]],
  ["in one chain", [{ id: "f", requires: [], tasks: numbered(1000, true) }]],
  ["in 200 features", numbered(200, true).map((each) => ({ ...each, tasks: numbered(5, true) }))],
])("1,000 tasks %s take the shape of a page", (_, plan) => {
  const { width, height } = layOut(plan);
  expect(width / height).toBeGreaterThan(1);
  expect(width / height).toBeLessThan(3);
});

test("a lineage holds ancestors and descendants, but no siblings", () => {
  const tasks = [...numbered(4, true), { id: "sibling", requires: ["0"] }];
  const { edges } = layOut([{ id: "f", requires: ["landed-earlier"], tasks }]);
  expect([...lineage(edges, "f/2")].sort()).toEqual(["f/0", "f/1", "f/2", "f/3"]);
});

test("zooming keeps the point under the pointer still", () => {
  expect(zoomed({ x: 10, y: 20, scale: 0.5 }, 2, [110, 70], 0.1)).toEqual({ x: -90, y: -30, scale: 1 });
});
