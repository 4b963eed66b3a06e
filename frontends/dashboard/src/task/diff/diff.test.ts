import { expect, test } from "vitest";
import type { DiffFile, DiffLine, LineComment } from "../../api/types";
import { SEEDS, seeded } from "../../run/seeded";
import { highlight } from "./highlight";
import { GRAMMARS, languageOf } from "./languages";
import { placeNotes, spotOf } from "./notes";

const LINES: DiffLine[] = [
  { kind: "context", old: 1, new: 1, text: "def greet():" },
  { kind: "removed", old: 2, new: null, text: '    """' },
  { kind: "added", old: null, new: 2, text: "    return 1" },
];

test("a file's language goes by its name", () => {
  const paths = ["a.b/C.PY", "x.test.tsx", "Gemfile", "a.py/LICENSE", "x.constructor"];
  expect(paths.map(languageOf)).toEqual(["python", "typescript", "ruby", undefined, undefined]);
});

test("a removed quote does not colour what was added", () => {
  expect(highlight(LINES, "python")[2]).toContainEqual({ text: "return", scope: "keyword" });
  expect(highlight(LINES, undefined)[2]).toEqual([{ text: "    return 1", scope: "" }]);
});

test.each(SEEDS)("the tokens of each line add up to it, in every language (%i)", (seed) => {
  const random = seeded(seed);
  const words = ['"', "'", "/*", "*/", "#", "<a>", "&amp;", "if ", "`", "${", "}", " ", "1", "\\", "x".repeat(300)];
  const lines = Array.from({ length: 20 }, () => ({
    ...LINES[random(3)]!,
    text: Array.from({ length: random(8) }, () => words[random(words.length)]).join(""),
  }));
  const languages = Object.keys(GRAMMARS);
  const tokens = highlight(lines, languages[seed % languages.length]);
  expect(tokens.map((line) => line.map((token) => token.text).join(""))).toEqual(lines.map((line) => line.text));
});

test("each note is under its line, or else with the rest", () => {
  const finding = (at: number | null) => ({ severity: "low", path: "a", line: 9, message: "", status: "open", at });
  const comment = (side: LineComment["side"], line: number) => ({ side, line }) as LineComment;
  const { byLine, rest } = placeNotes({
    hunks: [{ header: "", lines: LINES }],
    findings: [finding(2), finding(null), finding(50)],
    comments: [comment("old", 2), comment("new", 7)],
  } as DiffFile);
  expect(LINES.map((line) => byLine.get(line))).toEqual([
    undefined,
    { findings: [], comments: [comment("old", 2)] },
    { findings: [finding(2)], comments: [] },
  ]);
  expect(rest).toEqual({ findings: [finding(null), finding(50)], comments: [comment("new", 7)] });
  expect(LINES.map((line) => spotOf(line).side)).toEqual(["new", "old", "new"]);
});
