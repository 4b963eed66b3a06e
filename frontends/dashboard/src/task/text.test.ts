import { expect, test } from "vitest";
import { SEEDS, seeded } from "../run/seeded";
import { chunks, excerpt, inert, patternOf, pieces } from "./text";

const LONE_SURROGATE = /\p{Cs}/u;

function someText(seed: number): string {
  const random = seeded(seed);
  return Array.from({ length: random(400) }, () => ["a", "b", " ", "\n", "𝒳", "é"][random(6)]).join("");
}

test("controls are spelled out, and all else is left alone", () => {
  expect(inert("a\u202Eb\u2066\x1b[31m\r\x9b")).toBe("a<U+202E>b<U+2066><U+001B>[31m<U+000D><U+009B>");
  expect(inert("<b>\tשלום\n𝒳")).toBe("<b>\tשלום\n𝒳");
});

test("a search is for the very text, in any case", () => {
  expect(patternOf("  ")).toBeNull();
  expect("x A.(b* y axb".split(patternOf("a.(B*")!)).toEqual(["x ", "A.(b*", " y axb"]);
});

test.each(SEEDS)("pieces add up to the text, and split no character (%i)", (seed) => {
  const text = someText(seed);
  const parts = pieces(text, 2 + seed);
  expect(parts.join("")).toBe(text);
  expect(parts.filter((part) => !part || part.length > 2 + seed || LONE_SURROGATE.test(part))).toEqual([]);
  expect(chunks([...text], seed).flat()).toEqual([...text]);
});

test.each(SEEDS)("an excerpt is short, and holds the first match (%i)", (seed) => {
  const short = excerpt(`${someText(seed)}NEEDLE${someText(seed + 1)}`, 40, patternOf("needle"));
  expect(short).toContain("NEEDLE");
  expect(short.length).toBeLessThanOrEqual(42);
  expect(short).not.toMatch(LONE_SURROGATE);
});
