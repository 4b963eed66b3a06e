// The timeline's spans and marks, as boxes with a look and words.
import type { Mark, Span } from "../api/types";
import { duration, sentence, type IconName, type Tone } from "../ui";
import type { Box } from "./geometry";
import { AXIS, MARKS, type Bar } from "./bands";
import { keyOf } from "./layout";

export interface Look {
  name: string;
  tone: Tone;
  icon: IconName;
}

export interface Happening extends Box {
  id: string;
  look: Look;
  of: Span | Mark;
}

const SPAN_LOOKS = {
  open: { name: "Running", tone: "busy", icon: "running" },
  ok: { name: "Succeeded", tone: "ok", icon: "check" },
  failed: { name: "Failed", tone: "bad", icon: "close" },
  interrupted: { name: "Halted", tone: "warn", icon: "pause" },
  queue: { name: "In line", tone: "idle", icon: "clock" },
} satisfies Record<string, Look>;

const MARK_LOOKS: Record<Mark["kind"], Look> = {
  crash: { name: "Crash", tone: "bad", icon: "warning" },
  death: { name: "Supervisor died", tone: "bad", icon: "bolt" },
  adoption: { name: "Adoption", tone: "accent", icon: "retry" },
  landing: { name: "Landing", tone: "ok", icon: "done" },
  request: { name: "Request", tone: "warn", icon: "question" },
  answer: { name: "Answer", tone: "idle", icon: "check" },
  steer: { name: "Steering", tone: "idle", icon: "send" },
  comment: { name: "Comment", tone: "idle", icon: "comment" },
  pause: { name: "Pause", tone: "idle", icon: "pause" },
  resume: { name: "Resume", tone: "idle", icon: "play" },
};

export const LOOKS: Look[] = [...Object.values(SPAN_LOOKS), ...Object.values(MARK_LOOKS)];
export const isSpan = (of: Span | Mark): of is Span => "start" in of;
export const isUpset = (of: Span | Mark) => ["crash", "death", "adoption"].includes(of.kind);
export const startOf = (of: Span | Mark) => (isSpan(of) ? of.start : of.at);

const MARK = 16;

export function barsAt(bars: readonly Bar[], xOf: (time: number) => number, end: number): Happening[] {
  return bars.map(({ span, y, height }) => {
    const look = SPAN_LOOKS[span.kind === "queue" ? "queue" : (span.outcome ?? (span.end === null ? "open" : "ok"))];
    const x = xOf(span.start);
    return { id: `span-${span.id}`, look, of: span, x, y, height, width: Math.max(2, xOf(span.end ?? end) - x - 1) };
  });
}

/** Marks that would cover each other step aside. In a crowd, those that say least are left out until one zooms in. */
export function marksAt(marks: readonly Mark[], xOf: (time: number) => number, width: number): Happening[] {
  const placed: Happening[] = [];
  const weight = (mark: Mark) => LOOKS.indexOf(MARK_LOOKS[mark.kind]);
  for (const mark of [...marks].sort((a, b) => weight(a) - weight(b) || a.at - b.at)) {
    const [wish, look] = [xOf(mark.at) - MARK / 2, MARK_LOOKS[mark.kind]];
    const near = placed.filter((other) => Math.abs(other.x - wish) < 3 * MARK);
    if (near.some((other) => other.look === look && Math.abs(xOf(startOf(other.of)) - MARK / 2 - wish) < MARK))
      continue;
    const x = [wish, ...near.flatMap((other) => [other.x + MARK, other.x - MARK])]
      .filter((each) => each >= 0 && each + MARK <= width && Math.abs(each - wish) <= 2 * MARK)
      .sort((a, b) => Math.abs(a - wish) - Math.abs(b - wish))
      .find((each) => near.every((other) => Math.abs(other.x - each) >= MARK - 0.01));
    if (x !== undefined)
      placed.push({
        id: `mark-${mark.id}`,
        look,
        of: mark,
        x,
        y: AXIS + (MARKS - MARK) / 2,
        width: MARK,
        height: MARK,
      });
  }
  return inOrder(placed);
}

/** Stepping aside must not put a later mark first. An upset keeps its place, on its line through the lanes. */
function inOrder(placed: Happening[]): Happening[] {
  const movable = placed.filter((each) => !isUpset(each.of)).sort((a, b) => startOf(a.of) - startOf(b.of));
  const places = movable.map((each) => each.x).sort((a, b) => a - b);
  return [
    ...placed.filter((each) => isUpset(each.of)),
    ...movable.map((each, at) => ({ ...each, x: places[at] ?? each.x })),
  ];
}

export function nameOf(span: Span): string {
  const work = keyOf(span.feature, span.task);
  if (span.kind === "agent") return span.task ? work : `${work} · ${span.role ?? "agent"}`;
  return span.kind === "queue" ? work : `${work} · ${span.kind === "check" ? span.label : span.kind}`;
}

/** A heading, and lines below it. */
export function wordsOf({ of, look }: Happening, end: number): string[] {
  const clock = new Date(startOf(of) * 1000).toLocaleTimeString();
  if (!isSpan(of)) return [look.name, of.text, clock];
  const who = of.kind === "agent" ? [sentence(of.role ?? "agent"), of.label] : [sentence(of.kind)];
  const doer = [...who, of.attempt && `attempt ${of.attempt}`].filter(Boolean).join(" · ");
  return [nameOf(of), doer, `${look.name} · ${duration((of.end ?? end) - of.start)} from ${clock}`];
}
