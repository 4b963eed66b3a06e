import { expect, test } from "vitest";
import type { Entry, Transcript } from "../../api/types";
import { SEEDS, seeded } from "../../run/seeded";
import { patternOf } from "../text";
import { type Read, readOn } from "./read";
import { gist, Rows, select, spelled } from "./rows";

function entry(kind: Entry["kind"], text: string, rest: Partial<Entry> = {}): Entry {
  return { kind, text, step: "agent", tool: null, call: null, outcome: null, continues: false, ...rest };
}

const ENTRIES = [
  entry("text", "Looking."),
  entry("tool", "ls", { tool: "Bash", call: "1" }),
  entry("tool", "a.py", { tool: "Read", call: "2" }),
  entry("result", "no such ", { call: "2", outcome: "failed", continues: true }),
  entry("result", "file", { call: "2" }),
  entry("result", "", { call: "1", outcome: "ok" }),
  entry("result", "its call was rotated away", { call: "0", outcome: "ok" }),
  entry("output", "one ", { continues: true }),
  entry("output", "line"),
  entry("tool", "sleep 9", { tool: "Bash", call: "3" }),
];

function rowsOf(entries: Entry[]) {
  const rows = new Rows();
  rows.add(entries);
  return rows.all;
}

test("a result joins its call in any order, and pieces join their line", () => {
  expect(rowsOf(ENTRIES).map((row) => [row.kind, row.text, row.result, row.outcome])).toEqual([
    ["text", "Looking.", null, null],
    ["tool", "ls", "", "ok"],
    ["tool", "a.py", "no such file", "failed"],
    ["tool", "", "its call was rotated away", "ok"],
    ["output", "one line", null, null],
    ["tool", "sleep 9", null, null],
  ]);
});

test("a search looks in names, inputs and results", () => {
  const ids = (show: Parameters<typeof select>[1], query: string) =>
    select(rowsOf(ENTRIES), show, patternOf(query)).map((row) => row.id);
  expect(ids("all", "SUCH FILE")).toEqual([2]);
  expect(ids("tools", "bash")).toEqual([1, 5]);
  expect(ids("words", "")).toEqual([0]);
  expect(ids("failures", "")).toEqual([2]);
});

test.each(SEEDS)("pages of any size and lost calls leave no gap and no repeat (%i)", async (seed) => {
  const random = seeded(seed);
  function call<T>(_: string, params: object): Promise<T> {
    if (!random(4)) return Promise.reject(new Error("lost"));
    const from = Number((params as { cursor: string }).cursor);
    const to = Math.min(ENTRIES.length, from + random(3));
    const more = to < ENTRIES.length && random(9) > 0;
    const page: Transcript = {
      attempt: 1,
      entries: ENTRIES.slice(from, to),
      cursor: `${to}`,
      more,
      live: to < ENTRIES.length,
    };
    return Promise.resolve(page as T);
  }
  let read: Read | undefined;
  while (read?.live !== false) read = await readOn({ call }, {}, read, () => {}).catch(() => read);
  expect(read.rows).toEqual(rowsOf(ENTRIES));
});

test("a call is told in one line, also if its input was cut short", () => {
  expect(gist('{"description": "List", "command": "ls \\"a b\\"\\n  -l"}')).toBe('ls "a b" -l');
  expect(gist('{"file_path": "/data/worktrees/cohorte-1/src/a.py", "content": "x')).toBe("src/a.py");
  expect(gist('{"command": "echo \\u00')).toBe("echo");
  expect(gist("git  status")).toBe("git status");
  expect(spelled('{"a": "x\\ny", "b": [1]}')).toBe("a:\nx\ny\nb: [1]");
  expect(spelled('{"a": "x')).toBe('{"a": "x');
});
