// The timeline's drawing. Only a span with room for its name is an element; the others share a few paths.
import { duration, Icon } from "../ui";
import { block, joined } from "./geometry";
import { isSpan, isUpset, nameOf, startOf, wordsOf, type Happening } from "./happenings";
import { AXIS, MARKS, type Band } from "./bands";
import { placeOf } from "./Nodes";
import { ticks, type Interval, type Scale } from "./scale";

export interface Chart {
  scale: Scale;
  /** The part of the axis that shows. */
  view: Interval;
  xOf: (time: number) => number;
  bands: Band[];
  happenings: Happening[];
  width: number;
  height: number;
}

const TICK_PIXELS = 80;
export const happeningId = (happening: Happening) => `time-${encodeURIComponent(happening.id)}`;
const isRoomy = (each: Happening) => !isSpan(each.of) || (each.width >= 18 && each.height >= 14);

function Thing({ happening, end, selected }: { happening: Happening; end: number; selected: boolean }) {
  const { of, look, width } = happening;
  return (
    <div
      id={happeningId(happening)}
      class={`${isSpan(of) ? "time-span" : "time-mark"} tone-${look.tone}`}
      style={placeOf(happening)}
      role="option"
      aria-selected={selected}

      data-kind={of.kind}
    >
      {isRoomy(happening) && <Icon name={look.icon} size={isSpan(of) ? 12 : 14} class="toned" />}
      {isSpan(of) && isRoomy(happening) && width > 48 && (
        <span class="truncate" aria-hidden="true">
          {width < 140 ? (of.task ?? of.feature) : nameOf(of)}
        </span>
      )}
      <span class="sr-only">{wordsOf(happening, end).join(", ")}</span>
    </div>
  );
}

export function Lanes({ chart, pointed }: { chart: Chart; pointed: string | undefined }) {
  const { scale, view, xOf, bands, happenings, width, height } = chart;
  const [start, end] = [scale.time(0), scale.time(1)];
  const folds = scale.stretches.filter((each) => each.folded);
  const isClear = (x: number) => x < width - 44 && folds.every((fold) => x < xOf(fold.start) - 44 || x > xOf(fold.end));
  const steps = ticks(scale, (TICK_PIXELS / width) * (view[1] - view[0]), view).map(({ since }) => ({
    since,
    x: xOf(start + since),
  }));
  const slivers = joined(
    happenings.filter((each) => !isRoomy(each)),
    (each) => each.look.tone,
    block,
  );
  const isFine = steps.some(({ since }) => Math.abs(since - Math.round(since)) > 0.01);
  return (
    <>
      <svg width={width} height={height} aria-hidden="true">
        <path class="time-rule" d={steps.map(({ x }) => `M${Math.round(x) + 0.5} 8V${height}`).join("")} />
        <path
          class="time-rule"
          d={[AXIS, ...bands.map((band) => band.y)].map((y) => `M0 ${Math.round(y) + 0.5}H${width}`).join("")}
        />
        {steps.map(
          ({ since, x }) =>
            isClear(x) && (
              <text key={since} x={x + 4} y={16}>
                {isFine ? `${since.toFixed(1)}s` : duration(since)}
              </text>
            ),
        )}
        {folds.map((fold) => {
          const [x, across] = [xOf(fold.start), xOf(fold.end) - xOf(fold.start)];
          return (
            <g key={fold.start}>
              <rect class="time-fold" x={x} y={-1} width={across} height={height + 2} />
              <text transform={`translate(${x + across / 2 + 4} ${height / 2}) rotate(-90)`} text-anchor="middle">
                {across > 12 && `${duration(fold.end - fold.start)} idle`}
              </text>
            </g>
          );
        })}
        {[...slivers].map(([tone, path]) => (
          <path key={tone} class={`time-slivers tone-${tone}`} d={path} />
        ))}
      </svg>
      {happenings.map(
        (each) =>
          (isRoomy(each) || each.id === pointed) && (
            <Thing key={each.id} happening={each} end={end} selected={each.id === pointed} />
          ),
      )}
      {happenings.map(
        (each) =>
          isUpset(each.of) && (
            <i
              key={`${each.id} line`}
              class={`time-upset tone-${each.look.tone}`}
              style={{ left: xOf(startOf(each.of)), top: AXIS + MARKS - 4 }}
            />
          ),
      )}
    </>
  );
}
