import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { Badge, type Tone } from "./Badge";
import { count } from "./format";
import { Icon, type IconName } from "./Icon";

interface CardProps {
  title?: ComponentChildren;
  count?: number;
  tone?: Tone;
  actions?: ComponentChildren;
  /** No padding: for lists, tables and drawings. */
  flush?: boolean;
  class?: string;
  children: ComponentChildren;
}

export function Card({ title, count: total, tone, actions, flush, class: extra = "", children }: CardProps) {
  const id = useId();
  return (
    <section class={`card ${extra}`} aria-labelledby={title ? id : undefined}>
      {title && (
        <div class="card-head">
          <h2 id={id}>{title}</h2>
          {total ? <Badge tone={tone}>{count(total)}</Badge> : null}
          {actions && <div class="card-actions">{actions}</div>}
        </div>
      )}
      {flush ? children : <div class="card-body">{children}</div>}
    </section>
  );
}

type Slots<Name extends string> = Partial<Record<Name, ComponentChildren>>;

/** A page's one h1. Its children are the line of facts below it. */
export function PageHeader({ title, badge, actions, children }: Slots<"title" | "badge" | "actions" | "children">) {
  return (
    <div class="page-head">
      <div class="page-title">
        <div class="row wrap">
          <h1>{title}</h1>
          {badge}
        </div>
        {children && <div class="page-meta">{children}</div>}
      </div>
      {actions && <div class="page-actions">{actions}</div>}
    </div>
  );
}

/** A strip of `Stat`s. */
export function Stats({ children }: Slots<"children">) {
  return <dl class="stats">{children}</dl>;
}

type StatProps = Slots<"value" | "children"> & { label: string; icon?: IconName; tone?: Tone };

export function Stat({ label, value, icon, tone = "idle", children }: StatProps) {
  return (
    <div class="stat">
      <dt>
        {icon && <Icon name={icon} size={14} class={`toned tone-${tone}`} />}
        {label}
      </dt>
      <dd class="stat-value">{value}</dd>
      {children && <dd class="stat-note">{children}</dd>}
    </div>
  );
}
