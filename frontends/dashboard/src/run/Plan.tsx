import { useMemo, useState } from "preact/hooks";
import type { Board } from "../api/types";
import { navigate, type RunPlace } from "../app/router";
import { Button, Card, counted, Empty } from "../ui";
import { Details, pageOf } from "./Details";
import { Graph } from "./Graph";
import { FILTERS, itemsOf, matching, type Filter } from "./items";
import { layOut, lineage, type Layout } from "./layout";
import { PlanList } from "./PlanList";
import type { Trails } from "./stages";
import type { Scene } from "./World";

/** Laid out again only when the plan itself is revised. */
function useLayout(board: Board): Layout {
  const outline = JSON.stringify(
    board.features.map(({ id, requires, tasks }) => ({
      id,
      requires,
      tasks: tasks.map(({ id, requires }) => ({ id, requires })),
    })),
  );
  return useMemo(() => layOut(JSON.parse(outline) as Parameters<typeof layOut>[0]), [outline]);
}

/** What it needs and what needs it: in its own feature task by task, and beyond that whole features. */
function related(layout: Layout, key: string): Set<string> {
  const own = layout.boxes.get(key)?.feature ?? key;
  const features = lineage(layout.edges, own);
  const tasks = layout.tasks.filter((task) => features.has(task.feature) && (task.feature !== own || key === own));
  return new Set([...features, ...lineage(layout.edges, key), ...tasks.map((task) => task.key)]);
}

export function Plan({
  place,
  board,
  trails,
  at,
}: {
  place: RunPlace;
  board: Board;
  trails: Trails;
  at: number | null;
}) {
  const [isList, setList] = useState(() => matchMedia("(max-width: 720px)").matches);
  const [filter, setFilter] = useState<Filter>("All");
  const [query, setQuery] = useState("");
  const [chosen, select] = useState<string | null>(null);
  const layout = useLayout(board);
  const items = useMemo(() => itemsOf(board), [board]);
  const matches = useMemo(() => matching(items, filter, query), [items, filter, query]);
  const item = items.get(chosen ?? "");
  const selected = item?.key ?? null;
  const scene = useMemo((): Scene => {
    const lit = selected ? related(layout, selected) : matches;
    return { layout, items, trails, criticalPath: board.critical_path, selected, lit, at };
  }, [layout, items, trails, board, selected, matches, at]);

  function selectNext(event: Event) {
    event.preventDefault();
    const keys = [...(matches ?? [])];
    select(keys[(keys.indexOf(selected ?? "") + 1) % keys.length] ?? null);
  }
  function open(key: string) {
    const wanted = items.get(key);
    if (wanted) navigate(pageOf(place, wanted));
  }
  const tools = (
    <>
      <span class="muted small" role="status">
        {matches && counted(matches.size, "match", "matches")}
      </span>
      <form class="plan-search" role="search" aria-label="Plan" onSubmit={selectNext} onInput={() => select(null)}>
        <input
          type="search"
          aria-label="Find a task"
          placeholder="Find a task"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <select aria-label="Show" value={filter} onInput={(event) => setFilter(event.currentTarget.value as Filter)}>
          {Object.keys(FILTERS).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </form>
      <span class="run-zoom">
        <Button small variant="ghost" aria-pressed={!isList} onClick={() => setList(false)}>
          Graph
        </Button>
        <Button small variant="ghost" aria-pressed={isList} onClick={() => setList(true)}>
          List
        </Button>
      </span>
    </>
  );
  if (!items.size)
    return (
      <Card title="Plan" flush>
        <Empty title="This run has no plan" />
      </Card>
    );
  return (
    <Card title="Plan" actions={tools} flush class="plan">
      {!isList ? (
        <Graph scene={scene} onSelect={select} onOpen={open}>
          {item && <Details place={place} item={item} scene={scene} onSelect={select} />}
        </Graph>
      ) : matches?.size === 0 ? (
        <Empty icon="search" title="Nothing matches">
          Try other words, or another filter.
        </Empty>
      ) : (
        <PlanList place={place} scene={scene} matches={matches} />
      )}
    </Card>
  );
}
