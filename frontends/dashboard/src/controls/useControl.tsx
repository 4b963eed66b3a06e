import { useState } from "preact/hooks";
import { useAction } from "../api/hooks";
import type { Action, Launched } from "../api/types";
import { href, navigate, useRoute } from "../app/router";
import { Button, CodeBlock, Dialog, Message, Prompt, toast } from "../ui";

// By an action's label, or else its id.
const RESULTS: Partial<Record<string, string>> = {
  approve: "Approved.",
  approve_all: "Approved for the rest of the run.",
  deny: "Denied.",
  answer: "Your answer is sent.",
  ship: "Shipped.",
  pause: "Paused. Nothing new starts.",
  resume: "Resumed.",
  drain: "Stopped. All work is kept.",
  stop: "Stopped. All work is kept.",
  abandon: "The run is abandoned.",
  cancel: "Cancelled. The work is kept.",
  Dismiss: "Dismissed. The work is kept.",
  retry: "The retry has started.",
  redo: "Sent to a fixer.",
  revert: "The revert has started.",
};

/** Carries out the actions that a view offers, asking first where they say so. Render its `dialog`. */
export function useControl() {
  const [asked, setAsked] = useState<Action | null>(null);
  const call = useAction({ inline: asked !== null });
  const route = useRoute();

  async function perform(action: Action, text = ""): Promise<void> {
    const params = action.text_param && text ? { ...action.params, [action.text_param]: text } : action.params;
    const shownAt = location.hash;
    const result = await call.run<Partial<Launched> | null>(action.method ?? "", params);
    if (result === undefined) return;
    setAsked(null);
    const leftOut = Object.entries(result?.left_out ?? {}).map(([name, why]) => `${name} is left out: ${why}.`);
    const remarks = [...leftOut, ...(result?.warnings ?? [])].join("\n");
    if (result?.run === null) toast("There was nothing to run.", "warn", remarks);
    else toast(RESULTS[action.label] ?? RESULTS[action.id] ?? `${action.label}: done.`, "ok", remarks);
    // A retry or a redo of a finished run's work goes on in another run.
    const run = result?.run?.id;
    if (run && route.run && run !== route.run && location.hash === shownAt) navigate(href({ ...route, run }));
  }

  function start(action: Action): void {
    call.clear();
    if (action.confirm || action.text_param || !action.method) setAsked(action);
    else void perform(action);
  }

  const close = () => setAsked(null);
  const dialog = !asked ? null : asked.method ? (
    <Prompt
      title={titleOf(asked)}
      confirm={asked.label}
      danger={asked.tone === "danger"}
      field={asked.text_param ? { label: fieldLabel(asked), required: asked.text_required } : undefined}
      action={call}
      onSubmit={(text) => perform(asked, text)}
      onClose={close}
    >
      {asked.confirm && <Message text={asked.confirm} />}
    </Prompt>
  ) : (
    <CommandDialog action={asked} onClose={close} />
  );
  return { start, perform, dialog, busy: call.busy, disabled: call.disabled };
}

/** A dialog covers the list that it was opened from, so it names its feature or request. */
function titleOf({ label, params: { feature, features, id } }: Action): string {
  const subject = feature ?? features ?? (id && `request ${String(id)}`);
  return subject ? `${label}: ${String(subject)}` : label;
}

export const fieldLabel = (action: Action): string =>
  `${action.text_label || "Note"}${action.text_required ? "" : " (optional)"}`;

function CommandDialog({ action, onClose }: { action: Action; onClose: () => void }) {
  const [said, setSaid] = useState("");
  const copy = () =>
    navigator.clipboard.writeText(action.command).then(
      () => setSaid("Copied."),
      () => setSaid("Select it and copy it by hand."),
    );
  return (
    <Dialog title={action.label} onClose={onClose}>
      <p class="muted">This needs a terminal. Run it in the project's folder:</p>
      <CodeBlock label="Command">{action.command}</CodeBlock>
      <div class="dialog-actions">
        <span class="grow muted small" role="status">
          {said}
        </span>
        <Button onClick={onClose}>Close</Button>
        <Button variant="primary" onClick={copy}>
          Copy
        </Button>
      </div>
    </Dialog>
  );
}
