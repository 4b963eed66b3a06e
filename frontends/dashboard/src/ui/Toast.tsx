import type { Tone } from "./Badge";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { Store, useStore } from "./store";
import { Message } from "./Text";

interface Toast {
  id: number;
  text: string;
  tone: Tone;
  detail: string;
}

const SHOWN_MS = 6000;
const MOST = 3;
const toasts = new Store<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.value.filter((shown) => shown.id !== id));

/** Tells the result of an action. Bad news stays until it is dismissed; plain good news gives way to the next. */
export function toast(text: string, tone: Tone = "ok", detail = ""): void {
  const id = ++lastId;
  const kept = toasts.value.filter((shown) => shown.tone !== "ok" || shown.detail);
  toasts.set([...kept, { id, text, tone, detail }].slice(-MOST));
  if (tone !== "bad") setTimeout(() => dismiss(id), SHOWN_MS);
}

export function Toasts() {
  return (
    <section class="toasts" aria-label="Results" aria-live="polite">
      {useStore(toasts).map(({ id, text, tone, detail }) => (
        <Notice
          key={id}
          tone={tone}
          title={<Message text={text} />}
          actions={<Button small variant="ghost" icon="close" label="Dismiss" onClick={() => dismiss(id)} />}
        >
          <Message text={detail} />
        </Notice>
      ))}
    </section>
  );
}
