import { expect, test } from "vitest";
import type { Mark } from "../api/types";
import { marksAt } from "./happenings";

test("marks in a crowd read from left to right as they happened", () => {
  const kinds = ["pause", "resume", "comment", "steer"] as const;
  const marks = kinds.map((kind, at): Mark => ({ id: kind, kind, at: 100 + at, feature: null, task: null, text: "" }));
  const placed = marksAt(marks, (time) => time, 400).sort((a, b) => a.x - b.x);
  expect(placed.map((each) => each.of.kind)).toEqual(kinds);
});
