// The time axis that the timeline and the replay share. It runs from 0 to 1, and a long idle gap takes little of it.
import { clamp } from "./geometry";

export type Interval = readonly [start: number, end: number];

export interface Stretch {
  start: number;
  end: number;
  from: number;
  to: number;
  folded: boolean;
}

export interface Scale {
  stretches: Stretch[];
  place: (time: number) => number;
  time: (place: number) => number;
}

const LEAST_GAP = 60;
const FOLD = 0.04;
const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

function gaps([start, end]: Interval, busy: readonly Interval[]): Interval[] {
  const found: Interval[] = [];
  let reached = start;
  for (const [from, to] of [...busy, [end, end] as const].sort((a, b) => a[0] - b[0])) {
    if (Math.min(from, end) > reached) found.push([reached, Math.min(from, end)]);
    reached = Math.max(reached, to);
  }
  return found;
}

const length = (intervals: readonly Interval[]) => intervals.reduce((sum, [from, to]) => sum + to - from, 0);

/** A gap is folded if it is over a minute, and over a fifth of the time in which anything ran. */
export function timeScale(start: number, last: number, busy: readonly Interval[]): Scale {
  const end = Math.max(last, start + 0.001);
  const idle = gaps([start, end], busy);
  const least = Math.max(LEAST_GAP, (end - start - length(idle)) / 5);
  const long = idle.filter(([from, to]) => to - from > least);
  const open = end - start - length(long);
  const folds = open > 0.0005 ? long : [];
  const fold = Math.min(FOLD, 0.3 / folds.length);
  const pace = (1 - fold * folds.length) / (end - start - length(folds));

  const stretches: Stretch[] = [];
  const extend = (until: number, folded: boolean) => {
    const { end: since, to: from } = stretches.at(-1) ?? { end: start, to: 0 };
    const to = from + (folded ? fold : (until - since) * pace);
    if (until > since) stretches.push({ start: since, end: until, from, to, folded });
  };
  for (const [from, to] of folds) {
    extend(from, false);
    extend(to, true);
  }
  extend(end, false);
  return {
    stretches,
    place(time) {
      const at = stretches.find((each) => time < each.end);
      return at ? clamp(at.from + ((time - at.start) / (at.end - at.start)) * (at.to - at.from), 0, 1) : 1;
    },
    time(place) {
      const at = place < 1 && stretches.find((each) => place < each.to);
      return at ? Math.max(start, at.start + ((place - at.from) / (at.to - at.from)) * (at.end - at.start)) : end;
    },
  };
}

/** Round times since the start, at least `apart` from each other, for the part of the axis that shows. */
export function ticks(scale: Scale, apart: number, [from, to]: Interval = [0, 1]): { since: number; place: number }[] {
  const origin = scale.time(0);
  const found: { since: number; place: number }[] = [];
  for (const each of scale.stretches.filter((stretch) => !stretch.folded)) {
    const least = (apart * (each.end - each.start)) / (each.to - each.from);
    const step = STEPS.find((seconds) => seconds >= least) ?? Math.ceil(least / 86400) * 86400;
    const [first, last] = [Math.max(each.start, scale.time(from)), Math.min(each.end, scale.time(to))];
    for (let count = Math.ceil((first - origin) / step); origin + count * step <= last; count++) {
      const place = scale.place(origin + count * step);
      if (place - (found.at(-1)?.place ?? -1) >= apart * 0.99) found.push({ since: count * step, place });
    }
  }
  return found;
}
