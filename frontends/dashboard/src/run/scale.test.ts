import { expect, test } from "vitest";
import { ticks, timeScale, type Interval } from "./scale";
import { seeded, SEEDS } from "./seeded";

test("a night in which nothing ran takes little room", () => {
  const scale = timeScale(0, 30_000, [
    [0, 600],
    [29_400, 30_000],
  ]);
  expect(scale.stretches.map((each) => each.folded)).toEqual([false, true, false]);
  expect(scale.place(600)).toBeCloseTo(0.48);
  expect(scale.place(29_400)).toBeCloseTo(0.52);
});

test("a run that did nothing, or took no time, still has an axis", () => {
  expect(timeScale(0, 1000, []).place(500)).toBe(0.5);
  expect(timeScale(5, 5, []).place(5)).toBe(0);
});

test.each(SEEDS)("seed %i: time only goes forward, both ways agree, and no work is folded", (seed) => {
  const random = seeded(seed);
  const busy = Array.from({ length: random(30) }, (): Interval => {
    const start = random(90_000);
    return [start, start + random(500)];
  });
  const scale = timeScale(0, 100_000, busy);
  const times = Array.from({ length: 101 }, (_, at) => scale.time(at / 100));
  expect([times[0], times[100]]).toEqual([0, 100_000]);
  expect(times).toEqual([...times].sort((a, b) => a - b));
  times.forEach((time, at) => {
    expect(scale.place(time)).toBeCloseTo(at / 100);
  });
  const folds = scale.stretches.filter((each) => each.folded);
  expect(folds.filter((fold) => busy.some(([start, end]) => start < fold.end && end > fold.start))).toEqual([]);
  const places = ticks(scale, 0.1).map((tick) => tick.place);
  expect(places.filter((place, at) => place - (places[at - 1] ?? -1) < 0.098)).toEqual([]);
});
