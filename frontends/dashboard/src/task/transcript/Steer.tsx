import { useState } from "preact/hooks";
import { useAction } from "../../api/hooks";
import type { Receipt, Work, WorkMessage } from "../../api/types";
import { Button, ErrorNotice, Icon, Message, submitOnEnter } from "../../ui";
import { useDraft } from "../drafts";
import { inert } from "../text";
import { nameOf, receiptOf, whereOf } from "../work";

const RECENT = 2;

export function Steer({ work }: { work: Work }) {
  const draft = useDraft(`steer ${work.run.id} ${nameOf(work)}`);
  const action = useAction({ inline: true });
  const [showsAll, setShowsAll] = useState(false);
  const [last, setLast] = useState<{ message: WorkMessage; known: number } | null>(null);
  // The answer to the call stands in until the page has read the message itself.
  const messages = last && work.messages.length <= last.known ? [...work.messages, last.message] : work.messages;
  const hidden = showsAll ? 0 : Math.max(0, messages.length - RECENT);

  async function send(event: Event) {
    event.preventDefault();
    const { text } = draft;
    if (!text.trim() || work.cannot_steer) return;
    const receipt = await action.run<Receipt>("fleet.steer", {
      ...whereOf(work),
      task: nameOf(work),
      message: text,
      timeout: 0,
    });
    if (!receipt) return;
    draft.sent(text);
    setLast({ message: { ...receipt, id: receipt.id ?? 0, text }, known: work.messages.length });
  }

  return (
    <form class="steer" onSubmit={(event) => void send(event)}>
      {hidden > 0 && (
        <button type="button" class="text-button" onClick={() => setShowsAll(true)}>
          Show all {messages.length} messages
        </button>
      )}
      <ul class="receipts" aria-label="Your messages" aria-live="polite">
        {messages.slice(hidden).map((message, at) => (
          <li key={hidden + at}>
            <span class="prose">
              {!work.task && message.task && <code class="muted">{message.task} </code>}
              {inert(message.text)}
            </span>
            <span class={`toned tone-${message.state === "delivered" ? "ok" : "idle"}`}>
              <Icon name={message.state === "delivered" ? "check" : "clock"} size={14} /> {receiptOf(message)}
            </span>
          </li>
        ))}
      </ul>
      {action.error && <ErrorNotice error={action.error} />}
      {work.cannot_steer && (
        <p class="row muted small" role="status">
          <Icon name="info" size={14} />
          <Message text={work.cannot_steer} />
        </p>
      )}
      {(!work.cannot_steer || draft.text) && (
        <div class="steer-field">
          <textarea
            rows={1}
            aria-label="Message"
            placeholder={work.task ? "Steer the agent" : "Steer all of this feature’s agents"}
            value={draft.text}
            onInput={(event) => draft.write(event.currentTarget.value)}
            onKeyDown={submitOnEnter}
          />
          <Button
            type="submit"
            variant="primary"
            icon="send"
            title="Ctrl-Enter"
            busy={action.busy}
            disabled={action.disabled || !draft.text.trim() || Boolean(work.cannot_steer)}
          >
            Send
          </Button>
        </div>
      )}
    </form>
  );
}
