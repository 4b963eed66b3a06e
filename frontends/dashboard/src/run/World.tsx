// What is in reach of the camera. From afar, tasks are blocks in a few paths, and small features fold to tiles.
import { lookOf } from "../ui";
import { LEGIBLE } from "./camera";
import { block, joined, overlaps, type Box } from "./geometry";
import type { Items } from "./items";
import type { Edge, Layout, Placed } from "./layout";
import { FeatureNode, TaskNode } from "./Nodes";
import type { Trails } from "./stages";

export interface Scene {
  layout: Layout;
  items: Items;
  trails: Trails;
  criticalPath: readonly string[];
  selected: string | null;
  /** What stands out; null for everything. */
  lit: ReadonlySet<string> | null;
  at: number | null;
}

const MOST_ARROWS = 300;
const featureOf = (key: string) => key.split("/", 1)[0] ?? key;

export const isFolded = (feature: Box, scale: number) => scale < 0.3 && feature.height * scale < 96;

/** A step of the path from one feature to the next runs along the features' own edge. */
function criticalSteps(path: readonly string[]): Set<string> {
  const step = (to: string, at: number) => {
    const from = path[at] ?? "";
    return featureOf(from) === featureOf(to) ? `${from} ${to}` : `${featureOf(from)} ${featureOf(to)}`;
  };
  return new Set(path.slice(1).map(step));
}

export function World({ scene, reach, scale }: { scene: Scene; reach: Box; scale: number }) {
  const { layout, items, selected, lit, at } = scene;
  const isNear = scale >= LEGIBLE;
  const folded = new Set(layout.features.filter((box) => isFolded(box, scale)).map((box) => box.key));
  const litFeatures = lit && new Set([...lit].map(featureOf));
  const isDim = (key: string) => Boolean(lit && !lit.has(key) && !litFeatures?.has(key));
  const shows = (box: Placed) => box.key === selected || overlaps(box, reach);
  const tasks = layout.tasks.filter((box) => shows(box) && (box.key === selected || !folded.has(box.feature)));
  const propsOf = (box: Placed) => {
    const item = items.get(box.key);
    return item && { item, box, at, selected: box.key === selected, dim: isDim(box.key) };
  };

  const critical = criticalSteps(scene.criticalPath);
  const edgeClass = ({ from, to }: Edge) => {
    if (isDim(from) || isDim(to)) return "is-dim";
    return critical.has(`${from} ${to}`) ? "is-critical" : lit && selected ? "is-lit" : "is-plain";
  };
  const isInFold = (edge: Edge) => edge.to.includes("/") && folded.has(featureOf(edge.to));
  const edges = layout.edges.filter((edge) => overlaps(edge.box, reach) && !isInFold(edge));
  const lines = joined(
    edges,
    edgeClass,
    (edge) => edge.path + (isNear && edges.length < MOST_ARROWS ? edge.arrow : ""),
  );
  const blockClass = ({ key }: Placed) =>
    `tone-${lookOf(items.get(key)?.work.state ?? "").tone}${isDim(key) ? " is-dim" : ""}`;

  return (
    <>
      {layout.features.filter(shows).map((box) => {
        const [props, look] = [propsOf(box), isNear ? "full" : folded.has(box.key) ? "folded" : "far"] as const;
        return props && <FeatureNode key={box.key} {...props} look={look} trail={scene.trails.get(box.key)} />;
      })}
      <svg class="plan-lines" width={layout.width} height={layout.height} aria-hidden="true">
        {["is-dim", "is-plain", "is-lit", "is-critical"].map((name) => (
          <path key={name} class={`plan-edges ${name}`} d={lines.get(name) ?? ""} />
        ))}
        {[...joined(isNear ? [] : tasks, blockClass, block)].map(([name, path]) => (
          <path key={name} class={`plan-blocks ${name}`} d={path} />
        ))}
      </svg>
      {tasks.map((box) => {
        const props = (isNear || box.key === selected) && propsOf(box);
        return props && <TaskNode key={box.key} {...props} />;
      })}
    </>
  );
}
