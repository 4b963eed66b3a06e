export interface Size {
  width: number;
  height: number;
}

export interface Box extends Size {
  x: number;
  y: number;
}

export type Point = readonly [x: number, y: number];

export const right = (box: Box) => box.x + box.width;
export const bottom = (box: Box) => box.y + box.height;
export const middle = (box: Box): Point => [box.x + box.width / 2, box.y + box.height / 2];
export const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(most, value));

export function overlaps(a: Box, b: Box): boolean {
  return a.x < right(b) && b.x < right(a) && a.y < bottom(b) && b.y < bottom(a);
}

export function around(points: readonly Point[]): Box {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x + 1, height: Math.max(...ys) - y + 1 };
}

/** An SVG path along upright and level stretches, with round corners. */
export function rounded(points: readonly Point[], radius = 8): string {
  const towards = ([x, y]: Point, [toX, toY]: Point) =>
    [x + clamp((toX - x) / 2, -radius, radius), y + clamp((toY - y) / 2, -radius, radius)].join(" ");
  const step = (point: Point, at: number) => {
    const [before, after] = [points[at - 1], points[at + 1]];
    if (!before || !after) return `${before ? "L" : "M"}${point.join(" ")}`;
    return `L${towards(point, before)}Q${point.join(" ")} ${towards(point, after)}`;
  };
  return points.map(step).join("");
}

export function curve([x, y]: Point, [toX, toY]: Point): string {
  const half = (x + toX) / 2;
  return `M${[x, y].join(" ")}C${[half, y, half, toY, toX, toY].join(" ")}`;
}

/** The box that an arrow key leads to: the nearest that way, where going sideways costs more. */
export function nearest<T extends Box>(from: Box, [dx, dy]: Point, boxes: Iterable<T>): T | undefined {
  let best: T | undefined;
  let least = Infinity;
  for (const box of boxes) {
    const along = (box.x - from.x) * dx + (box.y - from.y) * dy;
    const across = Math.abs(dx ? box.y - from.y : box.x - from.x);
    const cost = along + across * 3;
    if (along > (dx ? 24 : 0) && cost < least) [best, least] = [box, cost];
  }
  return best;
}

export const WAYS: Record<string, Point> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export const block = (box: Box) =>
  `M${box.x.toFixed(1)} ${box.y.toFixed(1)}h${box.width.toFixed(1)}v${box.height.toFixed(1)}h${(-box.width).toFixed(1)}z`;

/** One SVG path for all that look the same, since thousands of elements would be slow. */
export function joined<T>(shapes: readonly T[], look: (shape: T) => string, path: (shape: T) => string) {
  const paths = new Map<string, string>();
  for (const shape of shapes) {
    const name = look(shape);
    paths.set(name, (paths.get(name) ?? "") + path(shape));
  }
  return paths;
}

/** The head of an arrow that comes from `from`. */
export function arrow([fromX, fromY]: Point, [x, y]: Point): string {
  const [dx, dy] = [Math.sign(x - fromX) * 4, Math.sign(y - fromY) * 4];
  return `M${x - dx - dy} ${y - dy - dx}L${x} ${y}L${x - dx + dy} ${y - dy + dx}`;
}
