import { useLayoutEffect, useRef } from "preact/hooks";
import type { Action, RunHead } from "../api/types";
import { Button, Icon, type IconName, Menu, Notice } from "../ui";
import { useControl } from "./useControl";

const ICON: Partial<Record<Action["id"], IconName>> = {
  approve: "check",
  pause: "pause",
  resume: "play",
  retry: "retry",
  redo: "comment",
  stop: "stop",
};
const STOPS: Partial<Record<Action["id"], string>> = {
  drain: "Running agents and checks finish first.",
  stop: "Agents end at once. Work is kept, and the run can be resumed.",
  abandon: "Cancels what has not landed. It cannot be resumed.",
};

interface ControlsProps {
  /** As a view gives them: those of a run, a feature or a need that apply now. */
  actions: Action[];
  /** What they act on, where a page has several groups. */
  label?: string;
  small?: boolean;
}

export function Controls({ actions, label = "Controls", small }: ControlsProps) {
  const stops = actions.filter((action) => action.id in STOPS);
  const folded = stops.length > 1 ? stops : [];
  if (!actions.length) return null;
  return (
    <div class="row wrap" role="group" aria-label={label}>
      {actions
        .filter((action) => !folded.includes(action))
        .map((action) => (
          <ActionButton key={action.command || action.id} action={action} small={small} />
        ))}
      {folded.length > 0 && <StopMenu actions={folded} small={small} />}
    </div>
  );
}

/** A control vanishes once it has worked. The focus then goes to what held it, and not to the top of the page. */
export function useFocusKeeper<T extends HTMLElement>() {
  const element = useRef<T>(null);
  useLayoutEffect(() => {
    const kept = element.current;
    return () => {
      if (!kept?.contains(document.activeElement)) return;
      const holder = kept.closest<HTMLElement>("section, main");
      queueMicrotask(() => {
        const target = holder?.isConnected ? holder : document.querySelector("main");
        target?.setAttribute("tabindex", "-1");
        target?.focus({ preventScroll: true });
      });
    };
  }, []);
  return element;
}

function ActionButton({ action, small }: { action: Action; small?: boolean }) {
  const control = useControl();
  const keeper = useFocusKeeper<HTMLDivElement>();
  if (!action.method && action.url && /^https?:\/\//.test(action.url)) {
    return (
      <a class={`button ${action.tone}${small ? " compact" : ""}`} href={action.url} target="_blank" rel="noreferrer">
        {action.label}
        <Icon name="external" size={14} />
      </a>
    );
  }
  return (
    <div class="row" ref={keeper}>
      <Button
        variant={action.tone}
        icon={action.method ? ICON[action.id] : "terminal"}
        small={small}
        busy={control.busy}
        disabled={action.method !== null && control.disabled}
        onClick={() => control.start(action)}
      >
        {action.label}
      </Button>
      {control.dialog}
    </div>
  );
}

function StopMenu({ actions, small }: ControlsProps) {
  const control = useControl();
  const draining = useControl(); // apart, since a drain may take long and can be cut short
  const keeper = useFocusKeeper<HTMLDivElement>();
  const items = actions.map((action) => ({
    label: action.id === "stop" ? "Stop now" : action.label,
    hint: STOPS[action.id],
    danger: action.id === "abandon",
    onSelect: () => (action.id === "drain" ? draining : control).start(action),
  }));
  return (
    <div class="row" ref={keeper}>
      <Menu items={items} icon="stop" small={small} busy={control.busy} disabled={control.disabled}>
        Stop
      </Menu>
      {control.dialog}
      {draining.dialog}
    </div>
  );
}

/** Says that a run's supervisor is dead. Nothing, if it is not. */
export function SupervisorNotice({ run, actions }: { run: RunHead; actions: Action[] }) {
  if (run.state !== "interrupted") return null;
  const resume = <Controls small label="Supervisor" actions={actions.filter((action) => action.id === "resume")} />;
  return (
    <Notice tone="warn" icon="bolt" role="status" title="The supervisor is not running." actions={resume}>
      Nothing new starts, and no work is lost. Resuming adopts the agents that are still at work.
    </Notice>
  );
}
