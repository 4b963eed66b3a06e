// The plan's picture: the camera, and what the pointer and the keys do with it.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Button } from "../ui";
import { fitted, inReach, showing, stepped, tethered, zoomed, type Camera } from "./camera";
import { clamp, middle, nearest, overlaps, WAYS, type Box, type Point } from "./geometry";
import { useGestures } from "./gestures";
import { HEAD } from "./layout";
import { nodeId } from "./Nodes";
import { useWidth } from "./useWidth";
import { isFolded, World, type Scene } from "./World";

interface GraphProps {
  scene: Scene;
  onSelect: (key: string | null) => void;
  onOpen: (key: string) => void;
  /** The details of what is selected. */
  children: ComponentChildren;
}

const HEIGHT = { least: 240, most: 640 };
const STEP = 1.4;

export function Graph({ scene, onSelect, onOpen, children }: GraphProps) {
  const { layout, selected } = scene;
  const element = useRef<HTMLDivElement>(null);
  const width = useWidth(element) || 1;
  const height = Math.round(clamp(layout.height * Math.min(1, width / layout.width), HEIGHT.least, HEIGHT.most));
  const frame = { width, height };
  const fit = fitted(layout, frame);
  const [moved, setMoved] = useState<Camera | null>(null);
  const camera = moved ?? fit;
  const scale = stepped(camera.scale);
  const move = (change: (now: Camera) => Camera) => setMoved((now) => tethered(change(now ?? fit), layout, frame));
  const zoom = (factor: number, at: Point = [width / 2, height / 2]) =>
    move((now) => zoomed(now, factor, at, Math.min(fit.scale, 0.4)));
  // A layer of its own moves without being painted again, but would blur if it were zoomed.
  const [pannedAt, setPannedAt] = useState(0);
  function pan(dx: number, dy: number) {
    setPannedAt(camera.scale);
    move((now) => ({ ...now, x: now.x + dx, y: now.y + dy }));
  }

  const box = selected ? layout.boxes.get(selected) : undefined;
  // Of a feature that may be wider than the frame, its name must show.
  const focus: Box | undefined = useMemo(
    () => (box && box.key === box.feature ? { ...box, width: Math.min(box.width, 400), height: HEAD } : box),
    [box],
  );
  const shown = useRef<string | null>(null);
  useLayoutEffect(() => {
    if (width === 1 || shown.current === selected) return;
    shown.current = selected;
    const next = focus && showing(camera, focus, { width, height });
    if (next && next !== camera) setMoved(next);
  }, [width, height, selected, focus, camera]);

  useGestures(element, {
    pan,
    zoom,
    tap([x, y]) {
      const spot = { x: (x - camera.x) / camera.scale, y: (y - camera.y) / camera.scale, width: 1, height: 1 };
      const feature = layout.features.find((each) => overlaps(each, spot));
      const task = feature && !isFolded(feature, scale) ? layout.tasks.find((each) => overlaps(each, spot)) : undefined;
      onSelect((task ?? feature)?.key ?? null);
    },
  });

  function press(event: KeyboardEvent) {
    const way = WAYS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (way && event.shiftKey) pan(-way[0] * 80, -way[1] * 80);
    else if (way)
      onSelect(
        (box ? (nearest(box, way, layout.boxes.values()) ?? box) : (layout.tasks[0] ?? layout.features[0]))?.key ??
          null,
      );
    else if (event.key === "Enter" && selected) onOpen(selected);
    else if (event.key === "Escape") onSelect(null);
    else if (event.key === "+" || event.key === "=") zoom(STEP);
    else if (event.key === "-") zoom(1 / STEP);
    else if (event.key === "0") setMoved(null);
    else return;
    event.preventDefault();
  }

  const { x, y, width: across, height: down } = inReach(camera, frame);
  const isMeasured = width > 1;
  const world = useMemo(
    () => isMeasured && <World scene={scene} reach={{ x, y, width: across, height: down }} scale={scale} />,
    [isMeasured, scene, x, y, across, down, scale],
  );
  const transform = `translate(${Math.round(camera.x)}px, ${Math.round(camera.y)}px) scale(${camera.scale})`;
  const isOnRight = focus && camera.x + middle(focus)[0] * camera.scale > width * 0.6;
  return (
    <>
      <div class="plan-stage">
        <div
          ref={element}
          class="plan-frame"
          style={{ height }}
          role="listbox"
          tabIndex={0}
          aria-label="Plan graph"
          aria-describedby="plan-keys"
          aria-activedescendant={box && nodeId(box.key)}
          onKeyDown={press}
        >
          <div
            class="plan-world"
            style={{
              transform,
              willChange: pannedAt === camera.scale ? "transform" : "auto",
              "--pixel": `${1 / scale}px`,
            }}
          >
            {world}
          </div>
        </div>
        {children && (
          <div class={`plan-rail${isOnRight ? " is-left" : ""}`}>
            <div class="plan-aside">{children}</div>
          </div>
        )}
      </div>
      <div class="run-legend">
        <span>
          <i class="plan-critical" /> Critical path
        </span>
        <span id="plan-keys" class="grow wide-only">
          {scale < 1 ? "Zoom in, or click, to read the tasks." : "Drag to pan. Ctrl and the wheel zoom."} Arrow keys
          select, and Enter opens.
        </span>
        <span class="run-zoom">
          <Button small variant="ghost" icon="minus" label="Zoom out" onClick={() => zoom(1 / STEP)} />
          <span class="plan-scale">{Math.round(camera.scale * 100)}%</span>
          <Button small variant="ghost" icon="plus" label="Zoom in" onClick={() => zoom(STEP)} />
          <Button small variant="ghost" icon="fit" label="Fit the plan" onClick={() => setMoved(null)} />
        </span>
      </div>
    </>
  );
}
