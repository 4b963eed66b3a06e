// All but the tab and the line break, and the marks that reorder text.
const CONTROLS = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

/** Spells out the characters that could hide or reorder what is around them. */
export function inert(text: string): string {
  return text.replace(CONTROLS, (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`);
}

/** Finds what was typed, in any case. At the odd places of a `split` stand its matches. */
export function patternOf(query: string): RegExp | null {
  const wanted = query.trim();
  return wanted ? new RegExp(`(${wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i") : null;
}

/** The nearest place at or before `at` that is not inside a surrogate pair. */
function whole(text: string, at: number): number {
  return (text.charCodeAt(at) & 0xfc00) === 0xdc00 ? at - 1 : at;
}

/** A short part of a long text: its start, or else what is around the first match. */
export function excerpt(text: string, size: number, pattern: RegExp | null): string {
  if (text.length <= size) return text;
  const found = pattern ? text.search(pattern) : -1;
  const start = found > size / 2 ? whole(text, found - Math.floor(size / 4)) : 0;
  const end = whole(text, start + size);
  return `${start ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
}

/** Cuts after a line where it can. The pieces add up to the text. */
export function pieces(text: string, size: number): string[] {
  const found: string[] = [];
  for (let start = 0; start < text.length;) {
    const most = text.slice(start, whole(text, start + size));
    const length = start + size < text.length ? most.lastIndexOf("\n") + 1 || most.length : most.length;
    found.push(most.slice(0, length));
    start += length;
  }
  return found;
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}
