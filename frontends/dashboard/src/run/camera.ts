// Which part of the graph shows. A point of the graph is drawn at (x + its x * scale, y + its y * scale).
import { bottom, clamp, middle, right, type Box, type Point, type Size } from "./geometry";

export interface Camera {
  x: number;
  y: number;
  scale: number;
}

/** Below this, text is too small to read, and tasks are drawn as plain blocks. */
export const LEGIBLE = 0.55;
const MOST = 2;
const TILE = 400;
const NAME = 12;
const NOTCH = 1.2;

/** The drawing knows the scale only in steps, so a frame of a zoom mostly changes one transform. */
export function stepped(scale: number): number {
  return scale >= LEGIBLE ? 1 : LEGIBLE / NOTCH ** Math.ceil(Math.log(LEGIBLE / scale) / Math.log(NOTCH));
}

export function fitted(world: Size, frame: Size): Camera {
  const whole = Math.min(1, frame.width / world.width, frame.height / world.height);
  // From afar, a feature's name stands above its card.
  const scale = whole < LEGIBLE ? Math.min(whole, (frame.height - 2 * NAME) / world.height) : whole;
  return { x: (frame.width - world.width * scale) / 2, y: (frame.height - world.height * scale) / 2, scale };
}

export function zoomed(camera: Camera, factor: number, [x, y]: Point, least: number): Camera {
  const scale = clamp(camera.scale * factor, least, MOST);
  const ratio = scale / camera.scale;
  return { x: x - (x - camera.x) * ratio, y: y - (y - camera.y) * ratio, scale };
}

/** Some of the graph always stays in the frame. */
export function tethered(camera: Camera, world: Size, frame: Size): Camera {
  const x = clamp(camera.x, 80 - world.width * camera.scale, frame.width - 80);
  return { x, y: clamp(camera.y, 80 - world.height * camera.scale, frame.height - 80), scale: camera.scale };
}

/** Moves only if the box cannot be read where it is. */
export function showing(camera: Camera, box: Box, frame: Size): Camera {
  const seen = inFrame(camera, frame);
  const isInside = box.x >= seen.x && box.y >= seen.y && right(box) <= right(seen) && bottom(box) <= bottom(seen);
  if (isInside && camera.scale >= LEGIBLE) return camera;
  const scale = camera.scale >= LEGIBLE ? camera.scale : 0.9;
  const [x, y] = middle(box);
  return { x: frame.width / 2 - x * scale, y: frame.height / 2 - y * scale, scale };
}

export function inFrame({ x, y, scale }: Camera, frame: Size): Box {
  return { x: -x / scale, y: -y / scale, width: frame.width / scale, height: frame.height / scale };
}

/** What is worth drawing. It changes only by whole tiles, so most frames of a drag draw nothing anew. */
export function inReach(camera: Camera, frame: Size): Box {
  const seen = inFrame(camera, frame);
  const [x, y] = [Math.floor(seen.x / TILE) * TILE, Math.floor(seen.y / TILE) * TILE];
  return { x, y, width: Math.ceil(right(seen) / TILE) * TILE - x, height: Math.ceil(bottom(seen) / TILE) * TILE - y };
}
