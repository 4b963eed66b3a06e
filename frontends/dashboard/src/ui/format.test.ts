import { expect, test } from "vitest";
import { ago, duration, money } from "./format";

test("a duration has its two largest units", () => {
  expect([-1, 0.3, 59.6, 185, 7800, 273600].map(duration)).toEqual([
    "0s",
    "0.3s",
    "1m 00s",
    "3m 05s",
    "2h 10m",
    "3d 4h",
  ]);
  expect([ago(-5), ago(185), ago(7800, true)]).toEqual(["just now", "3m ago", "2h"]);
});

test("an unknown or a tiny cost is never shown as zero", () => {
  expect([null, 0, 0.001, 1234.5].map(money)).toEqual(["–", "$0.00", "<$0.01", "$1,234.50"]);
});
