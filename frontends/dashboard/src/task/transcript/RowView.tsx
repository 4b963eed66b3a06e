import type { ComponentChildren } from "preact";
import { Icon, type IconName, sentence } from "../../ui";
import { LongText, Marked } from "../LongText";
import { gist, type Row, spelled } from "./rows";

export interface Reading {
  pattern: RegExp | null;
  live: boolean;
  /** The parts that the reader has opened or closed. They are kept here, since a row far away is not drawn. */
  toggled: ReadonlySet<string>;
  toggle: (part: string) => void;
}

const TOOL_ICONS: [RegExp, IconName][] = [
  [/grep|glob|search|find/i, "search"],
  [/read|view/i, "eye"],
  [/edit|write|patch|file/i, "file"],
  [/fetch|web/i, "external"],
  [/output|report|todo/i, "check"],
];

export function RowView({ row, reading }: { row: Row; reading: Reading }) {
  const { pattern, toggled, toggle } = reading;
  const long = (text: string, part = "text") => {
    const key = `${row.id} ${part}`;
    return (
      <LongText
        text={text}
        pattern={pattern}
        isProse={row.kind === "text"}
        whole={toggled.has(key)}
        onToggle={() => toggle(key)}
      />
    );
  };
  const fold = (icon: IconName, name: string, line: string, end: ComponentChildren, body: () => ComponentChildren) => {
    const isMatchInside = pattern !== null && !pattern.test(`${name} ${line.slice(0, 60)}`);
    const open = toggled.has(`${row.id}`) !== isMatchInside;
    return (
      <div class={`entry entry-${row.kind}`}>
        <button type="button" class="entry-head" aria-expanded={open} onClick={() => toggle(`${row.id}`)}>
          <Icon name={icon} size={14} />
          <span class="entry-name">{name}</span>
          <span class="entry-gist truncate grow">
            <Marked text={line} pattern={pattern} />
          </span>
          {end}
          <Icon name={open ? "down" : "right"} size={12} />
        </button>
        {open && <div class="entry-body">{body()}</div>}
      </div>
    );
  };

  switch (row.kind) {
    case "thinking":
      return fold("question", "Thinking", row.text.slice(0, 200), null, () => (
        <div class="prose">{long(row.text)}</div>
      ));
    case "tool": {
      const name = row.tool ?? "Tool";
      const icon = TOOL_ICONS.find(([kind]) => kind.test(name))?.[1] ?? "terminal";
      return fold(icon, name, gist(row.text), <Outcome row={row} live={reading.live} />, () => (
        <dl>
          <dt>Input</dt>
          <dd class="mono prose">{long(spelled(row.text))}</dd>
          {row.result !== null && <dt>Result</dt>}
          {row.result !== null && <dd class="mono prose">{long(row.result || "(nothing)", "result")}</dd>}
        </dl>
      ));
    }
    case "steer":
      return (
        <div class="entry entry-steer">
          <div class="row small strong">
            <Icon name="check" size={14} />
            Your message was heard
          </div>
          <div class="prose">{long(row.text)}</div>
        </div>
      );
    default:
      return <div class={`entry entry-${row.kind} prose`}>{long(row.text)}</div>;
  }
}

function Outcome({ row, live }: { row: Row; live: boolean }) {
  if (row.result === null) return <span class={live ? "toned tone-busy" : ""}>{live ? "Running" : "Did not end"}</span>;
  if (!row.outcome || row.outcome === "ok") return null;
  return (
    <span class="toned tone-bad nowrap">
      <Icon name="failed" size={14} /> {sentence(row.outcome)}
    </span>
  );
}
