import { useEffect, useState } from "preact/hooks";
import { ago, duration, type Moment, secondsOf } from "./format";

/** Seconds since the epoch. The component is drawn again every `period` seconds, unless that is null. */
export function useNow(period: number | null = 1): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (period === null) return;
    const timer = setInterval(() => document.hidden || setTick((tick) => tick + 1), period * 1000);
    return () => clearInterval(timer);
  }, [period]);
  return Date.now() / 1000;
}

export function RelativeTime({ at, short }: { at: Moment; short?: boolean }) {
  const seconds = secondsOf(at);
  const date = new Date(seconds * 1000);
  return (
    <time class="nowrap" dateTime={date.toISOString()} title={date.toLocaleString()}>
      {ago(useNow(20) - seconds, short)}
    </time>
  );
}

/** With no end, it counts on. */
export function Duration({ from, to = null }: { from: Moment; to?: Moment | null }) {
  const now = useNow(to === null ? 1 : null);
  const seconds = to === null ? Math.floor(now - secondsOf(from)) : secondsOf(to) - secondsOf(from);
  return <span class="nowrap">{duration(seconds)}</span>;
}
