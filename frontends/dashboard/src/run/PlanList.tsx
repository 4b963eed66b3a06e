// All that the graph tells, as a list: for a screen reader, and for a narrow screen.
import { useState } from "preact/hooks";
import type { RunPlace } from "../app/router";
import { Button, count, StateIcon } from "../ui";
import { pageOf } from "./Details";
import { mergedIn, type Item } from "./items";
import { Doing, Stages } from "./Nodes";
import type { Scene } from "./World";

const PAGE = 100;

function Row({ place, item, scene }: { place: RunPlace; item: Item; scene: Scene }) {
  const { task, work, feature } = item;
  const link = <a href={pageOf(place, item)}>{work.title}</a>;
  return (
    <div class={task ? "plan-row" : "plan-row is-feature"} data-key={item.key} data-state={work.state}>
      <StateIcon state={work.state} />
      <div class="plan-row-name">
        {task ? link : <h3>{link}</h3>}
        <span class="mono muted">{work.id}</span>
        {task && work.critical && (
          <i class="plan-critical" role="img" aria-label="On the critical path" title="On the critical path" />
        )}
      </div>
      <div class="plan-doing" title={item.why ?? undefined}>
        <Doing item={item} at={scene.at} />
        {!task && ` · ${mergedIn(feature)}/${feature.tasks.length} tasks`}
        {work.requires.length > 0 && work.waiting?.kind !== "requirement" && ` · after ${work.requires.join(", ")}`}
      </div>
      {!task && <Stages item={item} trail={scene.trails.get(item.key)} />}
    </div>
  );
}

export function PlanList({
  place,
  scene,
  matches,
}: {
  place: RunPlace;
  scene: Scene;
  matches: ReadonlySet<string> | null;
}) {
  const [most, setMost] = useState(PAGE);
  const wanted = [...scene.layout.boxes.keys()]
    .filter((key) => matches?.has(key) ?? true)
    .flatMap((key) => scene.items.get(key) ?? []);
  const groups = new Map<string, Item[]>();
  for (const item of wanted.slice(0, most)) groups.set(item.feature.id, [...(groups.get(item.feature.id) ?? []), item]);
  return (
    <>
      <ul class="plan-list" aria-label="Features">
        {[...groups].map(([name, members]) => {
          const feature = scene.items.get(name);
          return (
            <li key={name}>
              {feature && <Row place={place} item={feature} scene={scene} />}
              <ul>
                {members.map(
                  (item) =>
                    item.task && (
                      <li key={item.key}>
                        <Row place={place} item={item} scene={scene} />
                      </li>
                    ),
                )}
              </ul>
            </li>
          );
        })}
      </ul>
      {wanted.length > most && (
        <div class="run-legend">
          <Button small onClick={() => setMost(most + 2 * PAGE)}>
            Show more
          </Button>
          {count(wanted.length - most)} not shown
        </div>
      )}
    </>
  );
}
