import { useState } from "preact/hooks";
import type { Preview } from "../api/types";
import { Badge, Button, Card, count, Icon, Stat, Stats } from "../ui";

const AT_FIRST = 50;

/** A word as a shell would need it, so that each argument can be told from the next. */
const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

export const commandLine = (argv: string[]): string => argv.map(quoted).join(" ");

/** Control and direction characters are spelled out, since they could hide a part of a command. */
const visible = (text: string) =>
  text.replace(/(?!\n)[\p{Cc}\p{Cf}]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);

export function Pairs({ pairs }: { pairs: [string, string][] }) {
  return (
    <dl class="pairs">
      {pairs.map(([name, value], index) => (
        <div key={index}>
          <dt>{name}</dt>
          <dd class="mono prose">{visible(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

const named = (table: Record<string, string>, name: (key: string) => string): [string, string][] =>
  Object.entries(table).map(([key, value]) => [name(key), value]);

export function PlanPreview({ preview, billed }: { preview: Preview; billed: Record<string, string> }) {
  const { order, overlaps, critical_path: path } = preview;
  return (
    <>
      <Stats>
        <Stat label="Features" value={count(new Set(order.map(({ id }) => id.split("/")[0])).size)} />
        <Stat label="Tasks" value={count(order.length)} />
        <Stat label="Rounds" value={count(order.at(-1)?.round ?? 0)} />
        <Stat label="Agents" value={count(preview.agents)} />
      </Stats>
      <Order preview={preview} />
      {path.length > 1 && (
        <Card title="Critical path" count={path.length}>
          <ol class="row wrap">
            {path.map((id, index) => (
              <li key={id} class="row">
                {index > 0 && <Icon name="arrow" size={12} class="muted" />}
                <code class="inline-code prose">{id}</code>
              </li>
            ))}
          </ol>
        </Card>
      )}
      {overlaps.length > 0 && (
        <Card title="Overlaps" count={overlaps.length} flush>
          <ul class="rows small muted">
            {overlaps.map(({ first, second, entry }) => (
              <li key={`${first} ${second}`} class="prose">
                <code class="inline-code">{first}</code> and <code class="inline-code">{second}</code> take turns, since
                both touch <code class="inline-code">{entry}</code>
              </li>
            ))}
          </ul>
        </Card>
      )}
      <Card title="Commands">
        <Pairs
          pairs={[
            ["Worker", preview.worker],
            ["Reviewer", preview.reviewer ?? "none: nothing is reviewed"],
            ...named(preview.others, (name) => `Agent ${name}`),
            ...named(preview.setup, (name) => `Setup ${name}`),
            ...named(preview.checks, (name) => `Check ${name}`),
            ...named(billed, (name) => `${name} is billed to`),
          ]}
        />
      </Card>
      {Object.keys(preview.destinations).length > 0 && (
        <Card title="Where it lands">
          <Pairs
            pairs={[...named(preview.destinations, String), ...named(preview.pushes, (name) => `${name} pushes`)]}
          />
        </Card>
      )}
    </>
  );
}

function Order({ preview: { order, critical_path } }: { preview: Preview }) {
  const [most, setMost] = useState(AT_FIRST);
  const critical = new Set(critical_path);
  return (
    <Card title="Order" actions={<span class="fine">If every task took the same time</span>} flush>
      <table class="table order">
        <thead>
          <tr>
            <th>Round</th>
            <th>Task</th>
          </tr>
        </thead>
        <tbody>
          {order.slice(0, most).map((task, index) => {
            const continues = task.round === order[index - 1]?.round;
            return (
              <tr key={task.id} class={continues ? "continues" : undefined}>
                <td class="muted">
                  <span class={continues ? "sr-only" : undefined}>{task.round}</span>
                </td>
                <td>
                  <div class="row wrap">
                    <span class="strong prose">{task.title}</span>
                    <span class="mono muted prose">{task.id}</span>
                    {critical.has(task.id) && <Badge tone="accent">Critical</Badge>}
                    {task.agent && <Badge icon="agent">{task.agent}</Badge>}
                  </div>
                  <div class="fine prose">
                    {task.predicted ? "Likely touches " : "Touches "}
                    <span class="mono">{(task.predicted ?? task.touches).join(", ") || "nothing"}</span>
                    {task.verify && (
                      <>
                        {" "}
                        · verified by <span class="mono">{visible(task.verify)}</span>
                      </>
                    )}
                  </div>
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {order.length > most && (
        <div class="card-body">
          <Button small onClick={() => setMost(order.length)}>
            Show all {count(order.length)}
          </Button>
        </div>
      )}
    </Card>
  );
}
