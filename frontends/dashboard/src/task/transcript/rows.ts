import type { Entry } from "../../api/types";

export interface Row {
  /** Its place among all rows, which never changes. */
  id: number;
  kind: Exclude<Entry["kind"], "result">;
  step: string;
  text: string;
  tool: string | null;
  /** Of a tool call. Null until it has ended. */
  result: string | null;
  outcome: Entry["outcome"];
}

export type Show = "all" | "words" | "tools" | "failures";

/** A transcript as it is shown: a result joins its call, and the pieces of a long line are one row. */
export class Rows {
  readonly all: Row[] = [];
  private readonly calls = new Map<string, Row>();
  private unfinished: [Row, "text" | "result"] | null = null;

  add(entries: readonly Entry[]): void {
    for (const entry of entries) {
      const [row, part] = this.unfinished ?? this.placeOf(entry);
      row[part] = (row[part] ?? "") + entry.text;
      row.outcome = entry.outcome ?? row.outcome;
      this.unfinished = entry.continues ? [row, part] : null;
    }
  }

  private placeOf({ kind, step, tool, call }: Entry): [Row, "text" | "result"] {
    const key = `${step} ${call}`;
    const called = kind === "result" && this.calls.get(key);
    if (called) {
      this.calls.delete(key);
      return [called, "result"];
    }
    const shown = kind === "result" ? "tool" : kind;
    const row: Row = { id: this.all.length, kind: shown, step, text: "", tool, result: null, outcome: null };
    this.all.push(row);
    if (kind === "tool" && call !== null) this.calls.set(key, row);
    return [row, kind === "result" ? "result" : "text"];
  }
}

const SHOWS: Record<Show, (row: Row) => boolean> = {
  all: () => true,
  words: (row) => row.kind === "text" || row.kind === "steer",
  tools: (row) => row.kind === "tool",
  failures: (row) => row.outcome === "failed" || row.outcome === "denied",
};

export function select(rows: readonly Row[], show: Show, pattern: RegExp | null): Row[] {
  const matches = (text: string | null) => text !== null && pattern?.test(text);
  return rows.filter((row) => SHOWS[show](row) && (!pattern || [row.text, row.tool, row.result].some(matches)));
}

const TELLING = ["command", "pattern", "file_path", "path", "url", "query", "description"];
const WORKTREE = /\/\S{0,400}?\/worktrees\/cohorte-[\w-]+\//g;

function fieldsOf(input: string): Record<string, unknown> | null {
  if (!input.startsWith("{")) return null;
  try {
    return JSON.parse(input) as Record<string, unknown>;
  } catch {
    return null;
  }
}

/** What a call is about, in one line. Its input may be JSON that was cut short. */
export function gist(input: string): string {
  const start = input.slice(0, 4000);
  const quoted = (key: string) => new RegExp(`"${key}": ?"((?:[^"\\\\]|\\\\u[0-9a-f]{4}|\\\\[^u])*)`).exec(start)?.[1];
  const found = start.startsWith("{") ? TELLING.map(quoted).find(Boolean) : undefined;
  const told = found && fieldsOf(`{"value": "${found}"}`)?.["value"];
  return (typeof told === "string" ? told : start).slice(0, 600).replace(WORKTREE, "").replace(/\s+/g, " ").trim();
}

/** A call's input with its fields apart, and their line breaks as such. */
export function spelled(input: string): string {
  const fields = Object.entries(fieldsOf(input) ?? {}).map(([key, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return `${key}:${text.includes("\n") ? "\n" : " "}${text}`;
  });
  return fields.join("\n") || input;
}
