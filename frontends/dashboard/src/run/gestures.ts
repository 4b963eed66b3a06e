// Dragging, pinching and the wheel, for the graph and the timeline.
import type { RefObject } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { clamp, type Point } from "./geometry";

export interface Gestures {
  pan: (dx: number, dy: number) => void;
  zoom: (factor: number, at: Point) => void;
  /** A click that was no drag. */
  tap?: (at: Point, target: EventTarget | null) => void;
}

const SLACK = 4;

function listen(element: HTMLElement, gestures: () => Gestures, signal: AbortSignal) {
  const held = new Map<number, Point>();
  let isDragging = false;
  const where = (event: MouseEvent): Point => {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const press = (event: PointerEvent) => {
    if (event.isPrimary) held.clear();
    if (event.button === 0) held.set(event.pointerId, where(event));
    isDragging = held.size > 1;
  };
  const move = (event: PointerEvent) => {
    const before = held.get(event.pointerId);
    if (!before || !event.buttons) return;
    const now = where(event);
    const [dx, dy] = [now[0] - before[0], now[1] - before[1]];
    if (!isDragging && Math.hypot(dx, dy) < SLACK) return;
    isDragging = true;
    element.setPointerCapture(event.pointerId);
    held.set(event.pointerId, now);
    const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
    const apart = (point: Point, from: Point) => Math.max(1, Math.hypot(point[0] - from[0], point[1] - from[1]));
    if (other) gestures().zoom(apart(now, other) / apart(before, other), other);
    else gestures().pan(dx, dy);
  };
  const release = (event: PointerEvent) => held.delete(event.pointerId);
  const click = (event: MouseEvent) => {
    if (event.detail === 0) return;
    if (isDragging) event.preventDefault();
    else gestures().tap?.(where(event), event.target);
  };
  // The wheel scrolls the page until the picture has the focus, so that it traps nobody who passes over it.
  const wheel = (event: WheelEvent) => {
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) gestures().pan(-event.deltaX, 0);
    else if (event.ctrlKey || event.metaKey || element.matches(":focus-within")) {
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      gestures().zoom(Math.exp(-clamp(pixels, -30, 30) / 120), where(event));
    } else return;
    event.preventDefault();
  };
  element.addEventListener("pointerdown", press, { signal });
  element.addEventListener("pointermove", move, { signal });
  element.addEventListener("pointerup", release, { signal });
  element.addEventListener("pointercancel", release, { signal });
  element.addEventListener("click", click, { signal });
  element.addEventListener("wheel", wheel, { signal, passive: false });
}

export function useGestures(element: RefObject<HTMLElement>, gestures: Gestures) {
  const latest = useRef(gestures);
  latest.current = gestures;
  useEffect(() => {
    const ending = new AbortController();
    if (element.current) listen(element.current, () => latest.current, ending.signal);
    return () => {
      ending.abort();
    };
  }, [element]);
}
