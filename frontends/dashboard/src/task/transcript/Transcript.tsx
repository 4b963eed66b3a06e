import { useRef } from "preact/hooks";
import { useFollow } from "../../api/hooks";
import type { Work, WorkAttempt } from "../../api/types";
import { setQuery } from "../../app/router";
import { Badge, Button, Empty, ErrorNotice, Loading } from "../../ui";
import { AttemptPicker } from "../AttemptPicker";
import { labelOf, latestOf, whereOf } from "../work";
import { Log } from "./Log";
import { type Read, readOn } from "./read";
import { Steer } from "./Steer";

export function Transcript({ work, chosen }: { work: Work; chosen: number | null }) {
  const latest = latestOf(work.attempts);
  // A new attempt takes the place of the last only while the reader is at its end.
  const held = useRef<number>();
  const attempt = work.attempts.find((each) => each.id === (chosen ?? held.current)) ?? latest;
  function showLatest() {
    held.current = undefined;
    setQuery({ attempt: null });
  }
  return (
    <section class="card transcript" aria-label="Transcript and messages">
      {attempt ? (
        <AttemptLog
          key={attempt.id}
          work={work}
          attempt={attempt}
          onFollow={(on) => (held.current = on ? undefined : attempt.id)}
        />
      ) : (
        <Empty icon="agent" title="No agent has started">
          Its transcript shows here as it works.
        </Empty>
      )}
      {attempt && latest && latest.id > attempt.id && latest.ended_at === null && (
        <div class="log-newer row small">
          <span class="grow">{labelOf(latest, work)} is at work.</span>
          <Button small onClick={showLatest}>
            Follow it
          </Button>
        </div>
      )}
      <Steer work={work} />
    </section>
  );
}

function AttemptLog({
  work,
  attempt,
  onFollow,
}: {
  work: Work;
  attempt: WorkAttempt;
  onFollow: (on: boolean) => void;
}) {
  const params = { ...whereOf(work), attempt: attempt.id };
  const { data, error, reload } = useFollow<Read>(
    JSON.stringify(params),
    (transport, last, more) => readOn(transport, params, last, more),
    { run: work.run.id, feature: work.feature, attempt: attempt.id },
  );
  const live = data?.live ?? false;
  const blank = data ? (
    <Empty icon="terminal" title={live ? "Nothing has been printed yet" : "It printed nothing"} />
  ) : (
    !error && <Loading />
  );
  return (
    <>
      {error && (
        <div class="card-body">
          <ErrorNotice error={error} onRetry={reload} />
        </div>
      )}
      <Log rows={data?.rows ?? []} live={live} blank={blank} onFollow={onFollow}>
        <AttemptPicker work={work} attempts={work.attempts} chosen={attempt.id} />
        {live && (
          <Badge tone="busy" icon="running">
            Live
          </Badge>
        )}
      </Log>
    </>
  );
}
