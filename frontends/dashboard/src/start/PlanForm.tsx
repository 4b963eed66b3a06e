import { useId } from "preact/hooks";
import { useRead } from "../api/hooks";
import { Badge, counted, Loaded, Message } from "../ui";

export interface Choice {
  cwd: string;
  source: "all" | "chosen" | "file";
  chosen: string[];
  file: string;
  agents: string;
}

/** The params of `fleet.up`, or null while the choice is incomplete. */
export function paramsOf({ cwd, source, chosen, file, agents }: Choice): object | null {
  const specs = { all: [], chosen, file: [file.trim()].filter(Boolean) }[source];
  if (!cwd.trim() || (source !== "all" && !specs.length)) return null;
  return { cwd: cwd.trim(), specs, ...(agents && { agents: Number(agents) }) };
}

const SOURCES = { all: "Every spec that has not landed", chosen: "Specs that I choose", file: "A plan file" } as const;

interface PlanFormProps {
  folders: { root: string; name: string }[];
  choice: Choice;
  onChange: (change: Partial<Choice>) => void;
}

export function PlanFields({ folders, choice, onChange }: PlanFormProps) {
  const id = useId();
  const listed = folders.some(({ root }) => root === choice.cwd);
  return (
    <>
      {folders.length > 0 && (
        <div class="field">
          <label class="label" for={id}>
            Project
          </label>
          <select
            id={id}
            value={listed ? choice.cwd : ""}
            onChange={(event) => onChange({ cwd: event.currentTarget.value, chosen: [] })}
          >
            {folders.map(({ root, name }) => (
              <option key={root} value={root}>
                {folders.filter((each) => each.name === name).length > 1 ? root : name}
              </option>
            ))}
            <option value="">Another folder…</option>
          </select>
        </div>
      )}
      {!listed && (
        <label class="field">
          <span class="label">Folder of the repository</span>
          <input
            required
            pattern="\s*/.*"
            title="An absolute path"
            placeholder="/path/to/repository"
            defaultValue={choice.cwd}
            onChange={(event) => onChange({ cwd: event.currentTarget.value, chosen: [] })}
          />
        </label>
      )}
      <fieldset class="stack tight">
        <legend class="label">What to run</legend>
        {(Object.keys(SOURCES) as Choice["source"][]).map((source) => (
          <label key={source} class="row small">
            <input
              type="radio"
              name={`${id}-source`}
              checked={choice.source === source}
              onChange={() => onChange({ source })}
            />
            {SOURCES[source]}
          </label>
        ))}
      </fieldset>
      {choice.source === "chosen" && choice.cwd && <Specs choice={choice} onChange={onChange} />}
      {choice.source === "file" && (
        <div class="field">
          <label class="label" for={`${id}-file`}>
            Path of the plan
          </label>
          <input
            id={`${id}-file`}
            required
            aria-describedby={`${id}-hint`}
            placeholder="specs/search/tasks.md"
            value={choice.file}
            onInput={(event) => onChange({ file: event.currentTarget.value })}
          />
          <span id={`${id}-hint`} class="fine">
            From the project's folder. A spec, or another tool's plan as it is.
          </span>
        </div>
      )}
      <label class="field">
        <span class="label">Agents at once</span>
        <input
          type="number"
          min={1}
          step={1}
          placeholder="As in the config"
          value={choice.agents}
          onInput={(event) => onChange({ agents: event.currentTarget.value })}
        />
      </label>
    </>
  );
}

/** What the form uses of `spec status`. */
interface SpecBoard {
  features: {
    id: string;
    title: string;
    file: string;
    draft: boolean;
    total: number;
    counts: Record<string, number>;
  }[];
}

function Specs({ choice: { cwd, chosen }, onChange }: Omit<PlanFormProps, "folders">) {
  const read = useRead<SpecBoard>("spec.status", { cwd: cwd.trim(), all: true }, null);
  const toggle = (id: string) =>
    onChange({ chosen: chosen.includes(id) ? chosen.filter((each) => each !== id) : [...chosen, id] });
  return (
    <Loaded read={read}>
      {({ features }) =>
        features.length ? (
          <div class="specs" role="group" aria-label="Specs">
            {features.map(({ id, title, file, draft, total, counts }) => (
              <label key={`${file}#${id}`} class="row">
                <input type="checkbox" checked={chosen.includes(id)} onChange={() => toggle(id)} />
                <span class="grow small" title={file}>
                  {title}
                  <span class="block fine truncate">
                    <span class="mono">{id}</span> · {counted(total, "task")}
                  </span>
                </span>
                {draft ? <Badge>Draft</Badge> : total > 0 && counts.done === total && <Badge tone="ok">Done</Badge>}
              </label>
            ))}
          </div>
        ) : (
          <p class="small muted">
            <Message text="This project has no specs. `cohorte plan` writes some." />
          </p>
        )
      }
    </Loaded>
  );
}
