import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Failure } from "../api/transport";
import { Button } from "./Button";
import { submitOnEnter } from "./keys";
import { ErrorNotice } from "./Notice";

interface DialogProps {
  title: string;
  onClose: () => void;
  children?: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close(); // which gives the focus back
  }, []);
  return (
    <dialog ref={element} class="dialog" aria-labelledby={id} onClose={onClose}>
      <div class="stack">
        <h2 id={id}>{title}</h2>
        {children}
      </div>
    </dialog>
  );
}

interface PromptProps extends DialogProps {
  /** The words on the button that goes ahead. */
  confirm: string;
  danger?: boolean;
  /** With none, the dialog only asks for a confirmation. */
  field?: { label: string; placeholder?: string; required?: boolean };
  /** From `useAction`. */
  action: { busy: boolean; disabled: boolean; error: Failure | null };
  onSubmit: (text: string) => unknown;
}

/** Asks before an action, perhaps for a text. A refusal is shown in it, and the text is kept. */
export function Prompt({ title, confirm, danger, field, action, onSubmit, onClose, children }: PromptProps) {
  const [text, setText] = useState("");
  const disabled = action.disabled || (field?.required && !text.trim());
  function submit(event: Event) {
    event.preventDefault();
    if (!disabled) onSubmit(text.trim());
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        {children && <div class="muted">{children}</div>}
        {field && (
          <label class="field">
            <span class="label">{field.label}</span>
            <textarea
              rows={4}
              value={text}
              required={field.required}
              placeholder={field.placeholder}
              onInput={(event) => setText(event.currentTarget.value)}
              onKeyDown={submitOnEnter}
            />
          </label>
        )}
        {action.error && <ErrorNotice error={action.error} />}
        <div class="dialog-actions">
          <Button onClick={onClose}>Go back</Button>
          <Button type="submit" variant={danger ? "danger" : "primary"} busy={action.busy} disabled={disabled}>
            {confirm}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
