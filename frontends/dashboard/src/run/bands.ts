// The rows of the timeline: as few as let no two spans overlap.
import type { Span } from "../api/types";

export interface Bar {
  span: Span;
  y: number;
  height: number;
}

export interface Band {
  name: string;
  y: number;
  height: number;
}

export const AXIS = 24;
export const MARKS = 28;
const ROW = 24;
const TALLEST = 240;
const PAD = 6;
const BANDS: [name: string, kinds: Span["kind"][]][] = [
  ["Agents", ["agent"]],
  ["Checks", ["verify", "check"]],
  ["Merge queue", ["gate", "queue"]],
];

/** Many rows get thinner, so a band of 200 agents is no taller than one of ten. */
export function lanesOf(spans: readonly Span[]): { bands: Band[]; bars: Bar[]; height: number } {
  const ordered = [...spans].sort((a, b) => a.start - b.start || a.id - b.id);
  const [bands, bars]: [Band[], Bar[]] = [[], []];
  let y = AXIS + MARKS;
  for (const [name, kinds] of BANDS) {
    const freeAt: number[] = [];
    const seated = ordered
      .filter((span) => kinds.includes(span.kind))
      .map((span) => {
        const free = freeAt.findIndex((time) => time <= span.start);
        const row = free < 0 ? freeAt.length : free;
        freeAt[row] = span.end ?? Infinity;
        return { span, row };
      });
    const rows = Math.max(1, freeAt.length);
    const pitch = Math.min(ROW, TALLEST / rows);
    for (const { span, row } of seated) bars.push({ span, y: y + PAD + 2 + row * pitch, height: (pitch * 5) / 6 });
    bands.push({ name, y, height: rows * pitch + 2 * PAD });
    y += rows * pitch + 2 * PAD;
  }
  return { bands, bars, height: y };
}
