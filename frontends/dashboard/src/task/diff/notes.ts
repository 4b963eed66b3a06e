import type { DiffFile, DiffLine, LineComment, ReviewFinding } from "../../api/types";

export interface Notes {
  findings: ReviewFinding[];
  comments: LineComment[];
}

/** A removed line has only its old number. Any other goes by its new one. */
export function spotOf(line: DiffLine): { side: "old" | "new"; number: number } {
  return line.new === null ? { side: "old", number: line.old ?? 0 } : { side: "new", number: line.new };
}

/** Puts each finding and comment under its line, or with the rest if the hunks do not show that. */
export function placeNotes(file: DiffFile): { byLine: Map<DiffLine, Notes>; rest: Notes } {
  const byLine = new Map<DiffLine, Notes>();
  const rest: Notes = { findings: [], comments: [] };
  const lines = file.findings.length || file.comments.length ? file.hunks.flatMap((hunk) => hunk.lines) : [];
  function notesAt(side: "old" | "new", number: number | null): Notes {
    const line = number === null ? undefined : lines.find((each) => each[side] === number);
    if (!line) return rest;
    const notes = byLine.get(line) ?? { findings: [], comments: [] };
    byLine.set(line, notes);
    return notes;
  }
  for (const finding of file.findings) notesAt("new", finding.at).findings.push(finding);
  for (const comment of file.comments) notesAt(comment.side, comment.line).comments.push(comment);
  return { byLine, rest };
}
