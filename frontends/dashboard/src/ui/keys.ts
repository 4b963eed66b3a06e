/** Where a key moves to in a ring of `length` items, or null if it does not move. */
export function stepped(key: string, index: number, length: number, [back, on]: [string, string]): number | null {
  if (key === back) return (index + length - 1) % length;
  if (key === on) return (index + 1) % length;
  if (key === "Home") return 0;
  return key === "End" ? length - 1 : null;
}

/** For a textarea: Ctrl-Enter or Cmd-Enter sends its form. */
export function submitOnEnter(event: KeyboardEvent): void {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  (event.currentTarget as HTMLTextAreaElement).form?.requestSubmit();
}
