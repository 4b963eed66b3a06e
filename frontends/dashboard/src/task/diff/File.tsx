import { useMemo, useRef, useState } from "preact/hooks";
import { useRead } from "../../api/hooks";
import type { Commented, DiffFile, DiffLine, Work, WorkDiff } from "../../api/types";
import { href, navigate } from "../../app/router";
import { Badge, Button, count, ErrorNotice, Icon, Message, sentence, toast } from "../../ui";
import { Block } from "../Block";
import { NoteList } from "../Notes";
import { chunks, inert } from "../text";
import { nameOf } from "../work";
import { Composer } from "./Composer";
import { languageOf } from "./languages";
import { Lines } from "./Lines";
import { placeNotes } from "./notes";

const BLOCK_LINES = 100;
const LINE_HEIGHT = 20;

interface Props {
  listed: DiffFile;
  work: Work;
  /** Of the call that gave the diff, and the commit that it ends at. */
  source: { params: object; commit: string | null };
  commentable: boolean;
  /** A small diff is drawn whole, so that the browser's search and a screen reader have all of it. */
  isSmall: boolean;
  open: boolean;
  onToggle: () => void;
  onCommented: () => void;
}

export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts mono nowrap">
      {added > 0 && <span class="toned tone-ok">+{count(added)}</span>}
      {removed > 0 && <span class="toned tone-bad">−{count(removed)}</span>}
    </span>
  );
}

export function File(props: Props) {
  const { listed: file, open, onToggle } = props;
  const noted = file.findings.length + file.comments.length;
  return (
    <div class="card file" data-path={file.path}>
      <h3 class="file-head">
        <button type="button" aria-expanded={open} onClick={onToggle}>
          <Icon name={open ? "down" : "right"} size={14} />
          <code class="prose">
            {file.old_path && <span class="muted">{inert(file.old_path)} → </span>}
            {inert(file.path)}
          </code>
          {file.status !== "modified" && <Badge>{sentence(file.status)}</Badge>}
          <span class="grow" />
          {noted > 0 && (
            <Badge icon="comment">
              {noted}
              <span class="sr-only"> findings and comments</span>
            </Badge>
          )}
          <Counts {...file} />
        </button>
      </h3>
      {open && <Body key={props.source.commit} {...props} />}
    </div>
  );
}

function Body({ listed, work, source, commentable, isSmall, onCommented }: Props) {
  const [wantsAll, setWantsAll] = useState(false);
  const read = useRead<WorkDiff>("view.diff", wantsAll ? { ...source.params, path: listed.path } : null, null);
  const file = read.data?.files[0] ?? listed;
  const { byLine, rest } = useMemo(() => {
    const findings = listed.findings.map((each) => ({ ...each, at: each.at ?? (file === listed ? null : each.line) }));
    return placeNotes({ ...listed, hunks: file.hunks, findings });
  }, [file, listed]);
  const blocks = useMemo(
    () =>
      file.hunks.flatMap(({ header, lines }) =>
        chunks(lines, BLOCK_LINES).map((part, at) => ({ header: at ? "" : header, lines: part })),
      ),
    [file.hunks],
  );
  const [writing, setWriting] = useState<DiffLine | null>(null);
  const opener = useRef<HTMLElement>();
  const isWritingAt = (line: DiffLine) => writing?.old === line.old && writing.new === line.new;

  function comment(line: DiffLine, button: HTMLElement) {
    opener.current = button;
    setWriting(line);
  }
  function close(result?: Commented) {
    opener.current?.focus();
    setWriting(null);
    if (!result) return;
    toast(result.message);
    // Work that had ended goes on in another run.
    if (result.run === work.run.id) onCommented();
    else navigate(href({ project: work.project.id, run: result.run, feature: work.feature }));
  }
  function below(line: DiffLine) {
    const notes = byLine.get(line);
    return (
      <>
        {notes && <NoteList notes={notes} work={work} placed />}
        {isWritingAt(line) && <Composer work={work} path={file.path} line={line} onClose={close} />}
      </>
    );
  }

  return (
    <div class="file-body">
      <NoteList notes={rest} work={work} />
      {blocks.map(({ header, lines }, at) => (
        <Block
          key={at}
          estimate={lines.length * LINE_HEIGHT + (header ? 28 : 0)}
          pinned={isSmall || (writing !== null && lines.some(isWritingAt))}
          draw={() => (
            <>
              {header && <div class="hunk mono truncate">{inert(header)}</div>}
              <Lines
                lines={lines}
                language={languageOf(file.path)}
                below={below}
                onComment={commentable ? comment : undefined}
              />
            </>
          )}
        />
      ))}
      {read.error && <ErrorNotice error={read.error} onRetry={read.reload} />}
      {file.cut && (
        <div class="file-rest row wrap">
          {read.data ? (
            <Message text={`The rest is too long to show here. \`cohorte fleet diff ${nameOf(work)}\` prints it.`} />
          ) : (
            <>
              {blocks.length ? "Some lines are left out." : "Its lines are left out, since the diff is large."}
              <Button small busy={wantsAll && !read.error} onClick={() => setWantsAll(true)}>
                Show the file
              </Button>
            </>
          )}
        </div>
      )}
      {!file.cut && !blocks.length && <p class="file-rest">{file.binary ? "A binary file." : "No line changed."}</p>}
    </div>
  );
}
