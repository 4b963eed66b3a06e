import { useMemo, useRef, useState } from "preact/hooks";
import type { Timeline } from "../api/types";
import { href, navigate, type RunPlace } from "../app/router";
import { Button, Card, Icon, useNow } from "../ui";
import { bottom, clamp, nearest, overlaps, right, WAYS, type Point } from "./geometry";
import { useGestures } from "./gestures";
import { barsAt, isSpan, LOOKS, marksAt, startOf, wordsOf, type Happening } from "./happenings";
import { happeningId, Lanes, type Chart } from "./Lanes";
import { AXIS, lanesOf, MARKS } from "./bands";
import { timeScale, type Interval, type Scale } from "./scale";
import { useWidth } from "./useWidth";

const WHOLE: Interval = [0, 1];
const NARROWEST = 0.001;
const MARGIN = 12;
const TIP = 260;

export function scaleOf({ started_at, spans, changes }: Timeline, last: number): Scale {
  const end = Math.max(last, changes.at(-1)?.at ?? 0);
  const busy = spans.filter((span) => span.kind !== "queue").map((span): Interval => [span.start, span.end ?? end]);
  return timeScale(started_at, end, busy);
}

function windowAt(from: number, length: number): Interval {
  const start = clamp(from, 0, 1 - length);
  return [start, start + length];
}

export function TimelineCard({ place, timeline, at }: { place: RunPlace; timeline: Timeline; at: number | null }) {
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element);
  const [view, setView] = useState(WHOLE);
  const [pointed, setPointed] = useState<string>();
  const now = Math.floor(useNow(timeline.ended_at === null ? 1 : null));
  const end = timeline.ended_at ?? Math.max(timeline.now, now);
  const { bands, bars, height } = useMemo(() => lanesOf(timeline.spans), [timeline.spans]);
  const scale = useMemo(() => scaleOf(timeline, end), [timeline, end]);
  const inner = width - 2 * MARGIN;
  const chart = useMemo((): Chart => {
    const xOf = (time: number) => MARGIN + ((scale.place(time) - view[0]) / (view[1] - view[0])) * inner;
    const spans = barsAt(bars, xOf, end)
      .filter((each) => right(each) > 0 && each.x < width)
      .map((each) => ({
        ...each,
        x: Math.max(each.x, -2),
        width: Math.min(right(each), width + 2) - Math.max(each.x, -2),
      }));
    return { scale, view, xOf, bands, width, height, happenings: [...marksAt(timeline.marks, xOf, width), ...spans] };
  }, [scale, view, bands, bars, width, inner, height, end, timeline.marks]);
  const active = chart.happenings.find((each) => each.id === pointed);
  const drawing = useMemo(() => chart.width > 0 && <Lanes chart={chart} pointed={pointed} />, [chart, pointed]);

  const pan = (dx: number) => setView(([from, to]) => windowAt(from - (dx / inner) * (to - from), to - from));
  function zoom(factor: number, [x]: Point = [active?.x ?? width / 2, 0]) {
    setView(([from, to]) => {
      const length = clamp((to - from) / factor, NARROWEST, 1);
      return windowAt(from + clamp((x - MARGIN) / inner, 0, 1) * (to - from - length), length);
    });
  }
  function point([x, y]: Point) {
    const under = (slack: number) =>
      chart.happenings.find((each) => overlaps(each, { x: x - slack, y, width: 2 * slack, height: 1 }));
    setPointed((under(0.1) ?? under(4))?.id);
  }
  function open(happening: Happening | undefined) {
    if (happening?.of.feature) navigate(href({ ...place, feature: happening.of.feature, task: happening.of.task }));
  }
  function step(by: number) {
    const ordered = [...chart.happenings].sort((a, b) => startOf(a.of) - startOf(b.of));
    return ordered[active ? ordered.indexOf(active) + by : 0];
  }
  function press(event: KeyboardEvent) {
    const way = WAYS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (way && event.shiftKey) pan(-way[0] * 120);
    else if (way) setPointed((way[1] && active ? nearest(active, way, chart.happenings) : step(way[0]))?.id ?? pointed);
    else if (event.key === "Enter") open(active);
    else if (event.key === "Escape") setPointed(undefined);
    else if (event.key === "+" || event.key === "=" || event.key === "-") zoom(event.key === "-" ? 0.5 : 2);
    else if (event.key === "0") setView(WHOLE);
    else return;
    event.preventDefault();
  }
  useGestures(element, { pan, zoom, tap: point });

  const looks = new Set(chart.happenings.map((each) => each.look));
  const [heading, ...lines] = active ? wordsOf(active, end) : [];
  return (
    <Card title="Timeline" flush>
      <div class="time">
        <div class="time-names" aria-hidden="true">
          {[{ name: "Events", y: AXIS, height: MARKS }, ...bands].map((band) => (
            <span key={band.name} style={{ top: band.y }}>
              {band.name}
            </span>
          ))}
        </div>
        <div class="time-stage">
          <div
            ref={element}
            class="time-frame"
            style={{ height }}
            role="listbox"
            tabIndex={0}
            aria-label="Timeline. The arrow keys go through it, and Enter opens the work"
            aria-activedescendant={active && happeningId(active)}
            onKeyDown={press}
            onFocus={(event) => event.currentTarget.matches(":focus-visible") && setPointed(pointed ?? step(0)?.id)}
            onBlur={() => setPointed(undefined)}
            onDblClick={() => open(active)}
            onPointerLeave={(event) => event.pointerType === "mouse" && setPointed(undefined)}
            onPointerMove={(event) => {
              const { left, top } = event.currentTarget.getBoundingClientRect();
              point([event.clientX - left, event.clientY - top]);
            }}
          >
            {drawing}
            {at !== null && <i class="time-cursor" style={{ left: chart.xOf(at) }} />}
          </div>
          {active && (
            <div
              class="time-tip"
              role="tooltip"
              style={{
                left: clamp(active.x, 0, width - TIP),
                ...(isSpan(active.of) ? { bottom: height - active.y + 6 } : { top: bottom(active) + 6 }),
              }}
            >
              <div class="strong">{heading}</div>
              {lines.map((line, index) => (
                <div key={index} class="muted">
                  {line}
                </div>
              ))}
            </div>
          )}
        </div>
      </div>
      <div class="run-legend">
        {LOOKS.filter((look) => looks.has(look)).map((look) => (
          <span key={look.name} class={`tone-${look.tone}`}>
            <Icon name={look.icon} size={14} class="toned" /> {look.name}
          </span>
        ))}
        {!looks.size && <span>Nothing has run in this stretch.</span>}
        <span class="run-zoom">
          <Button small variant="ghost" icon="minus" label="Show more time" onClick={() => zoom(0.5)} />
          <Button small variant="ghost" icon="plus" label="Show less time" onClick={() => zoom(2)} />
          <Button small variant="ghost" icon="fit" label="Show the whole run" onClick={() => setView(WHOLE)} />
        </span>
      </div>
    </Card>
  );
}
