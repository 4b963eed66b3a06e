import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { Badge, type Tone } from "./Badge";
import { count } from "./format";
import { stepped } from "./keys";

export interface Tab<Id extends string = string> {
  id: Id;
  label: string;
  count?: number;
  tone?: Tone;
}

interface TabsProps<Id extends string> {
  label: string;
  tabs: readonly Tab<Id>[];
  selected: Id;
  onSelect: (id: Id) => void;
  /** The selected tab's panel. */
  children: ComponentChildren;
}

export function Tabs<Id extends string>({ label, tabs, selected, onSelect, children }: TabsProps<Id>) {
  const prefix = useId();
  function move(event: KeyboardEvent, index: number) {
    const next = tabs[stepped(event.key, index, tabs.length, ["ArrowLeft", "ArrowRight"]) ?? -1];
    if (!next) return;
    event.preventDefault();
    onSelect(next.id);
    document.getElementById(`${prefix}-${next.id}`)?.focus();
  }
  return (
    <div class="stack">
      <div class="tabs" role="tablist" aria-label={label}>
        {tabs.map((tab, index) => (
          <button
            key={tab.id}
            id={`${prefix}-${tab.id}`}
            class="tab"
            type="button"
            role="tab"
            aria-selected={tab.id === selected}
            aria-controls={prefix}
            tabIndex={tab.id === selected ? 0 : -1}
            onClick={() => onSelect(tab.id)}
            onKeyDown={(event) => move(event, index)}
          >
            {tab.label}
            {tab.count ? <Badge tone={tab.tone}>{count(tab.count)}</Badge> : null}
          </button>
        ))}
      </div>
      <div id={prefix} class="stack" role="tabpanel" aria-labelledby={`${prefix}-${selected}`}>
        {children}
      </div>
    </div>
  );
}
