import type { LineComment, ReviewFinding, Work } from "../api/types";
import { href } from "../app/router";
import { Badge, Icon, Message, RelativeTime, sentence, type Tone } from "../ui";
import type { Notes } from "./diff/notes";
import { inert } from "./text";

const SEVERITY: Record<string, Tone> = { critical: "bad", high: "bad", medium: "warn" };

export function linkTo(work: Work, task: string | null, query: Record<string, string> = {}): string {
  return href({ project: work.project.id, run: work.run.id, feature: work.feature, task }, query);
}

function Place({ path, line }: { path: string | null; line: number | null }) {
  return path ? <code class="muted prose">{inert(line ? `${path}:${line}` : path)}</code> : null;
}

export function Finding({ finding, placed = false }: { finding: ReviewFinding; placed?: boolean }) {
  const isOpen = finding.status === "open";
  const tone = (isOpen && SEVERITY[finding.severity]) || "idle";
  return (
    <div class={`note tone-${tone}`}>
      <div class="row wrap">
        <Badge tone={tone} icon="warning">
          {sentence(finding.severity)}
        </Badge>
        <span class="strong">Finding</span>
        {!placed && <Place {...finding} />}
        <span class={`note-state toned tone-${finding.status === "fixed" ? "ok" : "idle"}`}>
          {finding.status === "fixed" && <Icon name="check" size={14} />} {sentence(finding.status)}
        </span>
      </div>
      <Message text={inert(finding.message)} />
    </div>
  );
}

const FATE: Record<LineComment["state"], [Tone, string]> = {
  waiting: ["warn", "Waits for a fixer"],
  fixing: ["busy", "A fixer is at it"],
  addressed: ["ok", "Addressed"],
};

export function Comment({ comment, work, placed = false }: { comment: LineComment; work: Work; placed?: boolean }) {
  const [tone, fate] = FATE[comment.state];
  return (
    <div class="note tone-accent">
      <div class="row wrap">
        <Icon name="comment" size={14} class="toned" />
        <span class="strong">Your comment</span>
        {!placed && <Place {...comment} />}
        <span class="muted">
          <RelativeTime at={comment.at} />
        </span>
        <span class="note-state row">
          {(work.task ? comment.attempt !== null : work.attempts.some((each) => each.id === comment.attempt)) && (
            <a class="link" href={linkTo(work, null, { tab: "diff", attempt: `${comment.attempt}` })}>
              See the fix
            </a>
          )}
          <Badge tone={tone}>{fate}</Badge>
        </span>
      </div>
      <span class="prose">{inert(comment.text)}</span>
    </div>
  );
}

/** `placed` notes stand under their line, so they do not name it. */
export function NoteList({ notes, work, placed }: { notes: Notes; work: Work; placed?: boolean }) {
  if (!notes.findings.length && !notes.comments.length) return null;
  return (
    <div class="notes">
      {notes.findings.map((finding, at) => (
        <Finding key={at} finding={finding} placed={placed} />
      ))}
      {notes.comments.map((comment) => (
        <Comment key={comment.id} comment={comment} work={work} placed={placed} />
      ))}
    </div>
  );
}
