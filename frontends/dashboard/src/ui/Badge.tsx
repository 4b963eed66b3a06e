import type { ComponentChildren } from "preact";
import { sentence } from "./format";
import { Icon, type IconName } from "./Icon";

export type Tone = "ok" | "busy" | "warn" | "bad" | "idle" | "accent";

const LOOKS: [Tone, IconName, string][] = [
  ["ok", "done", "done landed merged succeeded passed approved completed"],
  ["busy", "running", "running working verifying fixing landing delivering stopping"],
  ["busy", "eye", "reviewing"],
  ["busy", "clock", "queued ready"],
  ["warn", "waiting", "waiting parked waiting_user waiting_auth waiting_quota"],
  ["warn", "paused", "paused"],
  ["warn", "bolt", "interrupted"],
  ["bad", "failed", "blocked failed denied crashed"],
  ["idle", "stopped", "stopped"],
  ["idle", "cancelled", "cancelled superseded expired"],
];
const BY_STATE = new Map(LOOKS.flatMap(([tone, icon, states]) => states.split(" ").map((s) => [s, { tone, icon }])));

/** The colour and the shape of a state of a run, a feature, a task, an attempt or a request. */
export function lookOf(state: string): { tone: Tone; icon: IconName } {
  return BY_STATE.get(state) ?? { tone: "idle", icon: "pending" };
}

export function Badge({
  tone = "idle",
  icon,
  children,
}: {
  tone?: Tone;
  icon?: IconName;
  children: ComponentChildren;
}) {
  return (
    <span class={`badge tone-${tone}`}>
      {icon && <Icon name={icon} size={14} />}
      {children}
    </span>
  );
}

export function StateBadge({ state, label }: { state: string; label?: string }) {
  return <Badge {...lookOf(state)}>{label ?? sentence(state)}</Badge>;
}

/** The shape alone, for dense lists. */
export function StateIcon({ state }: { state: string }) {
  const { tone, icon } = lookOf(state);
  return (
    <span class={`state-icon tone-${tone}`} role="img" aria-label={sentence(state)} title={sentence(state)}>
      <Icon name={icon} />
    </span>
  );
}
