// Where a plan's features, tasks and edges go. Only names and requirements count, so no change of state moves anything.
import { around, arrow, bottom, curve, middle, right, rounded, type Box, type Point, type Size } from "./geometry";
import { cells, ranks, type Cell, type Needing } from "./grid";

export const NODE = { width: 176, height: 62 };
export const HEAD = 40;
export const FOOT = 32;
const GAP = { x: 28, y: 12 };
const PAD = 12;
const GUTTER = 28;
const LEAST_WIDTH = 2 * NODE.width + GAP.x + 2 * PAD;
const PAGE = { width: 1040, height: 640 };

export interface Outline extends Needing {
  tasks: readonly Needing[];
}

export interface Placed extends Box {
  key: string;
  feature: string;
}

export interface Edge {
  from: string;
  to: string;
  path: string;
  arrow: string;
  box: Box;
}

export interface Layout extends Size {
  features: Placed[];
  tasks: Placed[];
  edges: Edge[];
  boxes: Map<string, Placed>;
}

interface Card extends Size {
  feature: Outline;
  grid: Map<string, Cell>;
}

interface Shelved extends Box {
  card: Card;
  shelf: number;
  place: number;
}

/** A feature's key is its name; a task's is FEATURE/TASK. */
export const keyOf = (feature: string, task?: string | null) => (task ? `${feature}/${task}` : feature);

function cardOf(feature: Outline): Card {
  const grid = cells(feature.tasks);
  let [columns, rows] = [0, 0];
  for (const cell of grid.values())
    [columns, rows] = [Math.max(columns, cell.column + 1), Math.max(rows, cell.row + 1)];
  const width = Math.max(LEAST_WIDTH, columns * (NODE.width + GAP.x) - GAP.x + 2 * PAD);
  return { feature, grid, width, height: HEAD + rows * (NODE.height + GAP.y) + PAD + FOOT };
}

/** Cards in rows, like words on a page. Those of one row are equally tall, and fill it if they nearly do. */
function shelve(cards: readonly Card[], limit: number): Size & { shelved: Shelved[] } {
  const shelves: Card[][] = [];
  let used = Infinity;
  for (const card of cards) {
    if (used + card.width > limit) [used, shelves[shelves.length]] = [0, []];
    shelves.at(-1)?.push(card);
    used += card.width + GUTTER;
  }
  const lengthOf = (row: Card[]) => row.reduce((sum, card) => sum + card.width + GUTTER, GUTTER);
  const width = Math.max(GUTTER, ...shelves.map(lengthOf));
  const shelved: Shelved[] = [];
  let y = GUTTER;
  shelves.forEach((row, shelf) => {
    const height = Math.max(...row.map((card) => card.height));
    const spare = lengthOf(row) > width * 0.7 ? Math.floor((width - lengthOf(row)) / row.length) : 0;
    let x = GUTTER;
    row.forEach((card, place) => {
      shelved.push({ card, shelf, place, x, y, width: card.width + spare, height });
      x += card.width + spare + GUTTER;
    });
    y += height + GUTTER;
  });
  return { shelved, width, height: y };
}

function bestShelving(cards: readonly Card[]) {
  const area = cards.reduce((sum, card) => sum + (card.width + GUTTER) * (card.height + GUTTER), 0);
  const ideal = Math.sqrt((area * PAGE.width) / PAGE.height);
  const scale = (size: Size) => Math.min(1, PAGE.width / size.width, PAGE.height / size.height);
  return [1.3, 1.15, 1, 0.9, 0.8, 0.7]
    .map((factor) => shelve(cards, Math.max(ideal * factor, PAGE.width * 0.75 * factor)))
    .reduce((best, each) => (scale(each) > scale(best) ? each : best));
}

/** Between neighbours a curve; otherwise through the gaps, so that it never passes under a task. */
function taskEdge(from: Placed, to: Placed): Edge {
  const start: Point = [right(from), middle(from)[1]];
  const end: Point = [to.x, middle(to)[1]];
  const ends = { from: from.key, to: to.key, arrow: arrow([end[0] - 1, end[1]], end) };
  if (to.x - right(from) === GAP.x) return { ...ends, path: curve(start, end), box: around([start, end]) };
  const lane = to.y > from.y ? to.y - GAP.y / 2 : bottom(to) + GAP.y / 2;
  const [out, back] = [start[0] + PAD / 2 + 2, end[0] - PAD / 2 - 2];
  const points: Point[] = [start, [out, start[1]], [out, lane], [back, lane], [back, end[1]], end];
  return { ...ends, path: rounded(points, 6), box: around(points) };
}

function featureRoute(from: Shelved, to: Shelved): Point[] {
  if (from.shelf === to.shelf && to.place === from.place + 1) {
    return [
      [right(from), from.y + HEAD / 2],
      [to.x, to.y + HEAD / 2],
    ];
  }
  const aside = ((from.place + from.shelf) % 3) * 4;
  const [x, toX, above] = [from.x + 96, to.x + 96, to.y - 10 - aside];
  const arrival: Point[] = [
    [toX, above],
    [toX, to.y],
  ];
  if (from.shelf === to.shelf) return [[x + 32, from.y], [x + 32, above], ...arrival];
  if (to.shelf === from.shelf + 1) return [[x, bottom(from)], [x, above], ...arrival];
  const [below, margin] = [bottom(from) + 5, GUTTER - 8 - aside];
  return [[x, bottom(from)], [x, below], [margin, below], [margin, above], ...arrival];
}

export function layOut(plan: readonly Outline[]): Layout {
  const rank = ranks(plan);
  // Features with no edge come last, where they stand in no edge's way.
  const linked = new Set(
    plan.flatMap(({ id, requires }) => requires.flatMap((name) => (rank.has(name) ? [id, name] : []))),
  );
  const turn = ({ id }: Outline) => (linked.has(id) ? (rank.get(id) ?? 0) : plan.length);
  const ordered = [...plan].sort((a, b) => turn(a) - turn(b));
  const { shelved, width, height } = bestShelving(ordered.map(cardOf));
  const shelfOf = new Map(shelved.map((each) => [each.card.feature.id, each]));
  const layout: Layout = { width, height, features: [], tasks: [], edges: [], boxes: new Map() };
  const add = (list: Placed[], placed: Placed) => {
    list.push(placed);
    layout.boxes.set(placed.key, placed);
  };
  for (const spot of shelved) {
    const { id, requires, tasks } = spot.card.feature;
    add(layout.features, { key: id, feature: id, x: spot.x, y: spot.y, width: spot.width, height: spot.height });
    for (const [task, { column, row }] of spot.card.grid) {
      const x = spot.x + PAD + column * (NODE.width + GAP.x);
      const y = spot.y + HEAD + PAD + row * (NODE.height + GAP.y);
      add(layout.tasks, { key: keyOf(id, task), feature: id, x, y, ...NODE });
    }
    for (const task of tasks) {
      for (const name of task.requires) {
        const [from, to] = [layout.boxes.get(keyOf(id, name)), layout.boxes.get(keyOf(id, task.id))];
        if (from && to) layout.edges.push(taskEdge(from, to));
      }
    }
    for (const name of requires) {
      const from = shelfOf.get(name);
      const points = from ? featureRoute(from, spot) : [];
      const [before, end] = points.slice(-2);
      if (before && end)
        layout.edges.push({
          from: name,
          to: id,
          path: rounded(points),
          arrow: arrow(before, end),
          box: around(points),
        });
    }
  }
  return layout;
}

/** Everything that `key` needs and everything that needs it, however far away, and itself. */
export function lineage(edges: readonly Edge[], key: string): Set<string> {
  const reach = (near: "from" | "to", far: "from" | "to") => {
    const next = new Map<string, string[]>();
    for (const edge of edges) {
      if (!next.get(edge[near])?.push(edge[far])) next.set(edge[near], [edge[far]]);
    }
    const found = new Set([key]);
    for (const each of found) for (const other of next.get(each) ?? []) found.add(other);
    return found;
  };
  return new Set([...reach("from", "to"), ...reach("to", "from")]);
}
