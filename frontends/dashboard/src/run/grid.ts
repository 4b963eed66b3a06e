// Puts the nodes of a dependency graph in the cells of a grid, each after what it needs.

export interface Needing {
  id: string;
  requires: readonly string[];
}

export interface Cell {
  column: number;
  row: number;
}

/** The length of the longest chain before each node. Unknown names are passed over. */
export function ranks(nodes: readonly Needing[]): Map<string, number> {
  const rank = new Map(nodes.map((node) => [node.id, 0]));
  const followers = new Map<string, string[]>(nodes.map((node) => [node.id, []]));
  const unmet = new Map<string, number>();
  for (const node of nodes) {
    const known = node.requires.filter((name) => rank.has(name));
    for (const name of known) followers.get(name)?.push(node.id);
    unmet.set(node.id, known.length);
  }
  const ready = nodes.map((node) => node.id).filter((id) => unmet.get(id) === 0);
  for (const id of ready) {
    for (const next of followers.get(id) ?? []) {
      rank.set(next, Math.max(rank.get(next) ?? 0, (rank.get(id) ?? 0) + 1));
      unmet.set(next, (unmet.get(next) ?? 0) - 1);
      if (unmet.get(next) === 0) ready.push(next);
    }
  }
  return rank;
}

function chunks<T>(items: readonly T[], most: number): T[][] {
  const size = Math.ceil(items.length / Math.ceil(items.length / most));
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** A rank that is too tall takes several columns, and too many columns wrap like lines of text. */
export function cells(nodes: readonly Needing[]): Map<string, Cell> {
  const mostRows = Math.max(5, Math.ceil(Math.sqrt(nodes.length * 2)));
  const mostColumns = Math.max(6, Math.ceil(Math.sqrt(nodes.length * 0.6)));
  const rank = ranks(nodes);
  const layers: Needing[][] = [];
  for (const node of nodes) (layers[rank.get(node.id) ?? 0] ??= []).push(node);
  const tallest = Math.min(
    mostRows,
    layers.reduce((most, layer) => Math.max(most, layer.length), 0),
  );

  const placed = new Map<string, Cell>();
  let column = 0;
  let top = 0;
  let bottom = 0;
  const wish = (node: Needing) => {
    const rows = node.requires.flatMap((name) => placed.get(name)?.row ?? []);
    return rows.length ? rows.reduce((sum, row) => sum + row) / rows.length : 0;
  };
  for (const layer of layers) {
    const wishes = layer.map((node) => ({ id: node.id, row: wish(node) })).sort((a, b) => a.row - b.row);
    for (const part of chunks(wishes, mostRows)) {
      if (column === mostColumns) [column, top] = [0, bottom];
      let free = top;
      part.forEach((each, at) => {
        const row = Math.max(free, Math.min(Math.floor(each.row), top + tallest - part.length + at));
        placed.set(each.id, { column, row });
        free = row + 1;
      });
      bottom = Math.max(bottom, free);
      column += 1;
    }
  }
  return placed;
}
