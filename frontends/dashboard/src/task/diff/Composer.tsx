import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../../api/hooks";
import type { Commented, DiffLine, Work } from "../../api/types";
import { Button, ErrorNotice, Message, Notice, submitOnEnter } from "../../ui";
import { useDraft } from "../drafts";
import { nameOf } from "../work";
import { spotOf } from "./notes";

interface Props {
  work: Work;
  path: string;
  line: DiffLine;
  onClose: (result?: Commented) => void;
}

export function Composer({ work, path, line, onClose }: Props) {
  const { side, number } = spotOf(line);
  const draft = useDraft(`comment ${work.run.id} ${nameOf(work)} ${path} ${side} ${number}`);
  const action = useAction({ inline: true });
  const field = useRef<HTMLTextAreaElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    field.current?.focus();
    field.current?.form?.scrollIntoView({ block: "nearest" });
  }, []);

  async function send(event: Event) {
    event.preventDefault();
    const { text } = draft;
    if (!text.trim() || work.cannot_comment) return;
    const params = {
      cwd: work.project.root,
      feature: nameOf(work),
      place: `${path}:${number}`,
      text,
      old: side === "old",
    };
    const result = await action.run<Commented>("fleet.comment", params);
    if (!result) return;
    draft.sent(text);
    onClose(result);
  }
  function onKey(event: KeyboardEvent) {
    if (event.key === "Escape") onClose();
    submitOnEnter(event);
  }

  return (
    <form class="notes" onSubmit={(event) => void send(event)}>
      <label class="label" for={id}>
        Comment on {side === "old" ? "removed line" : "line"} {number}
      </label>
      <textarea
        ref={field}
        id={id}
        rows={3}
        placeholder="What should a fixer change?"
        value={draft.text}
        onInput={(event) => draft.write(event.currentTarget.value)}
        onKeyDown={onKey}
      />
      {action.error && <ErrorNotice error={action.error} />}
      {work.cannot_comment && (
        <Notice tone="warn">
          <Message text={work.cannot_comment} />
        </Notice>
      )}
      <div class="row wrap">
        <span class="muted note-hint">{!work.cannot_comment && <Message text={work.comment_effect} />}</span>
        <div class="card-actions">
          <Button onClick={() => onClose()}>Cancel</Button>
          <Button
            type="submit"
            variant="primary"
            busy={action.busy}
            disabled={action.disabled || !draft.text.trim() || Boolean(work.cannot_comment)}
          >
            Send to a fixer
          </Button>
        </div>
      </div>
    </form>
  );
}
