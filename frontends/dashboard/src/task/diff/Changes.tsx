import { useEffect, useRef, useState } from "preact/hooks";
import { useRead } from "../../api/hooks";
import type { Work, WorkDiff } from "../../api/types";
import { Button, Card, count, counted, Empty, Icon, Loaded, Notice } from "../../ui";
import { AttemptPicker } from "../AttemptPicker";
import { linkTo, NoteList } from "../Notes";
import { inert } from "../text";
import { nameOf, whereOf } from "../work";
import { Counts, File } from "./File";

const FILES_AT_ONCE = 200;
const SMALL_DIFF_LINES = 500;

export function Changes({ work, chosen, onCommented }: { work: Work; chosen: number | null; onCommented: () => void }) {
  const kept = work.attempts.filter((each) => each.has_diff);
  const attempt = kept.find((each) => each.id === chosen)?.id;
  const params = { ...whereOf(work), work: nameOf(work), attempt };
  const read = useRead<WorkDiff>("view.diff", params, null);

  // A diff costs git calls, and most events are of an agent's steps, which leave it as it is.
  const version = JSON.stringify([
    work.state,
    work.commit,
    work.tasks.map((each) => each.state),
    work.attempts.map((each) => [each.state, each.has_diff]),
    work.findings,
    work.comments,
  ]);
  const seen = useRef(version);
  const { reload } = read;
  useEffect(() => {
    if (seen.current !== version) reload();
    seen.current = version;
  }, [version, reload]);

  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const files = read.data?.files ?? [];
  const isAllFolded = files.every((file) => folded.has(file.path));
  function fold(path: string, on: boolean) {
    setFolded(new Set(on ? [...folded, path] : [...folded].filter((each) => each !== path)));
  }
  const [shown, setShown] = useState(FILES_AT_ONCE);
  function visit(path: string, at: number) {
    fold(path, false);
    setShown(Math.max(shown, at + 1));
    requestAnimationFrame(() => {
      const file = document.querySelector(`.file[data-path="${CSS.escape(path)}"]`);
      file?.scrollIntoView();
      file?.querySelector("button")?.focus({ preventScroll: true });
    });
  }

  return (
    <>
      <div class="row wrap">
        {kept.length > 0 && (
          <AttemptPicker
            work={work}
            attempts={kept}
            chosen={attempt}
            first={work.task ? "Latest changes" : "The whole feature"}
          />
        )}
        {read.data && files.length > 0 && (
          <>
            <span class="small muted">{counted(files.length + read.data.more_files, "file")}</span>
            <Counts {...read.data} />
            <span class="grow" />
            {attempt === undefined && <span class="small muted wide-only">Press a line’s number to comment on it</span>}
            <Button small onClick={() => setFolded(new Set(isAllFolded ? [] : files.map((file) => file.path)))}>
              {isAllFolded ? "Unfold all" : "Fold all"}
            </Button>
          </>
        )}
      </div>
      <Loaded read={read}>
        {(diff) => (
          <>
            {diff.unmerged.length > 0 && <Unmerged work={work} names={diff.unmerged} />}
            {diff.findings.length > 0 && (
              <Card title="Findings on no file of this diff" flush>
                <NoteList notes={{ findings: diff.findings, comments: [] }} work={work} />
              </Card>
            )}
            {files.length ? (
              <div class="diff">
                <h2 class="sr-only">Changed files</h2>
                <FileList diff={diff} onVisit={visit} />
                <div class="stack">
                  {files.slice(0, shown).map((file) => (
                    <File
                      key={file.path}
                      listed={file}
                      work={work}
                      source={{ params, commit: diff.new }}
                      commentable={attempt === undefined}
                      isSmall={diff.added + diff.removed <= SMALL_DIFF_LINES}
                      open={!folded.has(file.path)}
                      onToggle={() => fold(file.path, !folded.has(file.path))}
                      onCommented={onCommented}
                    />
                  ))}
                  {files.length > shown && (
                    <Button onClick={() => setShown(shown + FILES_AT_ONCE)}>
                      Show more files ({count(files.length - shown)} left)
                    </Button>
                  )}
                  {diff.more_files > 0 && (
                    <Notice>{counted(diff.more_files, "more file is", "more files are")} not listed.</Notice>
                  )}
                </div>
              </div>
            ) : (
              <Card>
                <Empty icon="file" title={diff.new ? "Nothing was changed" : "No changes yet"}>
                  {!diff.new && "They show here once an agent’s work has been saved."}
                </Empty>
              </Card>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Unmerged({ work, names }: { work: Work; names: string[] }) {
  return (
    <Notice title="Work that has not merged is not in this diff">
      <span class="row wrap">
        {names.map((name) => (
          <a key={name} class="link mono" href={linkTo(work, name.split("/").at(-1) ?? name, { tab: "diff" })}>
            {name}
          </a>
        ))}
      </span>
    </Notice>
  );
}

function FileList({ diff, onVisit }: { diff: WorkDiff; onVisit: (path: string, at: number) => void }) {
  return (
    <nav class="file-list" aria-label="Changed files">
      {diff.files.map((file, at) => {
        const cut = file.path.lastIndexOf("/") + 1;
        return (
          <button key={file.path} type="button" title={inert(file.path)} onClick={() => onVisit(file.path, at)}>
            <span class="truncate grow">
              {inert(file.path.slice(cut))} <span class="muted">{inert(file.path.slice(0, cut))}</span>
            </span>
            {file.findings.some((each) => each.status === "open") && (
              <span class="state-icon tone-warn" role="img" aria-label="Has open findings">
                <Icon name="warning" size={14} />
              </span>
            )}
            <Counts {...file} />
          </button>
        );
      })}
    </nav>
  );
}
