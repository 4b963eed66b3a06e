import { useState } from "preact/hooks";

const drafts = new Map<string, string>();

/** What was typed and not yet sent. It outlasts a change of tab or page. */
export function useDraft(key: string) {
  const [, redraw] = useState("");
  function write(text: string) {
    if (text) drafts.set(key, text);
    else drafts.delete(key);
    redraw(text);
  }
  /** Takes out what went, and keeps what was typed meanwhile. */
  function sent(text: string) {
    const now = drafts.get(key) ?? "";
    write(now.startsWith(text) ? now.slice(text.length).trimStart() : now);
  }
  return { text: drafts.get(key) ?? "", write, sent };
}
