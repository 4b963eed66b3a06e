import { useMemo, useState } from "preact/hooks";
import { useFollow, useRead, type Read } from "../api/hooks";
import type { Board, Timeline } from "../api/types";
import type { RunPlace } from "../app/router";
import { Controls } from "../controls/Controls";
import { NeedsYou } from "../home/NeedsYou";
import { Badge, Duration, Icon, Loaded, Message, Notice, PageHeader, RelativeTime, StateBadge } from "../ui";
import { Actors } from "./Actors";
import { Plan } from "./Plan";
import { boardAt, extended } from "./replay";
import { Slider } from "./Slider";
import { SpendCard } from "./Spend";
import { trailsOf } from "./stages";
import { Summary } from "./Summary";
import { scaleOf, TimelineCard } from "./TimelineCard";
import "./run.css";
import "./nodes.css";
import "./plan.css";
import "./timeline.css";

function useTimeline({ project, run }: RunPlace): Read<Timeline> {
  return useFollow<Timeline>(
    `timeline ${run}`,
    async (transport, known) => {
      do known = extended(known, await transport.call<Timeline>("view.timeline", { run, after: known?.seq ?? 0 }));
      while (known.more);
      return known;
    },
    { project, run },
  );
}

export function RunPage({ place }: { place: RunPlace }) {
  const { project, cwd, run } = place;
  const board = useRead<Board>("view.board", { run }, { project, run });
  const timeline = useTimeline(place);
  return (
    <>
      {!board.data && <PageHeader title={`Run ${run}`} />}
      <Loaded read={board}>
        {(data) => <Run key={run} place={{ project, cwd, run }} live={data} read={timeline} />}
      </Loaded>
    </>
  );
}

function Head({ live, board, at }: { live: Board; board: Board; at: number | null }) {
  const { run } = live;
  const isStopping = run.stopping !== null && ["running", "paused", "waiting"].includes(run.state);
  const badge = (
    <>
      <span class="row" role="status" aria-live={at === null ? "polite" : "off"}>
        <StateBadge state={isStopping ? "stopping" : board.run.state} />
      </span>
      {at !== null && (
        <Badge tone="accent" icon="play">
          Replay
        </Badge>
      )}
    </>
  );
  return (
    <PageHeader title={run.title} badge={badge} actions={<Controls actions={live.actions} />}>
      <span class="mono">{run.id}</span>
      {live.base && (
        <span>
          <Icon name="branch" size={14} /> <span class="sr-only">Base branch </span>
          <span class="mono">{live.base}</span>
        </span>
      )}
      <span>
        Started <RelativeTime at={run.started_at} />
      </span>
      <span>
        <Icon name="clock" size={14} /> <span class="sr-only">Time taken </span>
        <Duration from={run.started_at} to={at ?? run.ended_at} />
      </span>
    </PageHeader>
  );
}

function Run({ place, live, read }: { place: RunPlace; live: Board; read: Read<Timeline> }) {
  const timeline = read.data;
  const [position, setPosition] = useState(1);
  const scale = useMemo(
    () => (timeline?.whole && timeline.ended_at ? scaleOf(timeline, timeline.ended_at) : null),
    [timeline],
  );
  const at = scale && position < 1 ? scale.time(position) : null;
  const board = useMemo(() => (timeline && at !== null ? boardAt(live, timeline, at) : live), [live, timeline, at]);
  const changes = timeline?.changes;
  const trails = useMemo(() => trailsOf(changes ?? [], at ?? Infinity), [changes, at]);
  return (
    <>
      <Head live={live} board={board} at={at} />
      {live.run.reason && (
        <Notice tone="warn">
          <Message text={live.run.reason} />
        </Notice>
      )}
      <NeedsYou needs={live.needs} />
      <section class="run-summary" aria-label="Summary">
        <Summary place={place} board={board} at={at} />
      </section>
      <Plan place={place} board={board} trails={trails} at={at} />
      {timeline?.whole === false && (
        <Notice title="This run cannot be replayed">
          <Message text="`cohorte fleet gc` has dropped its events, so its timeline is incomplete too." />
        </Notice>
      )}
      <Loaded read={read}>{(data) => <TimelineCard place={place} timeline={data} at={at} />}</Loaded>
      <div class="run-pair">
        <Actors place={place} board={live} />
        <SpendCard place={place} board={board} />
      </div>
      {scale && <Slider scale={scale} position={position} onMove={setPosition} />}
    </>
  );
}
