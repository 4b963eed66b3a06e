import { expect, test } from "vitest";
import type { CheckRun, WorkAttempt } from "../api/types";
import { latestOf, sortChecks } from "./work";

test("red checks come first, and a pass on the base hides none", () => {
  const runs = ["test failed", "lint passed", "types failed", "test passed"];
  const checks = runs.map((run) => ({ task: null, name: run.split(" ")[0], state: run.split(" ")[1] }) as CheckRun);
  const onBase = { task: null, name: "types", state: "passed", on_base: true } as CheckRun;
  const { latest, earlier } = sortChecks([...checks, onBase]);
  expect(latest.map((check) => check.name)).toEqual(["types", "test", "lint"]);
  expect(earlier).toEqual([checks[0], onBase]);
});

test("an agent at work is shown before a later one that has ended, and any agent before the gate", () => {
  const attempt = (agent: string | null, ended_at: number | null) => ({ agent, ended_at }) as WorkAttempt;
  const [working, ended, gate] = [attempt("a", null), attempt("b", 1), attempt(null, null)];
  expect(latestOf([working, ended, gate])).toBe(working);
  expect(latestOf([ended, gate])).toBe(ended);
  expect(latestOf([gate])).toBe(gate);
});
