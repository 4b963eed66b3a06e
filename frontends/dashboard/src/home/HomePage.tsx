import type { Overview } from "../api/types";
import { href, startHref } from "../app/router";
import {
  ago,
  Card,
  compact,
  count,
  counted,
  Empty,
  Icon,
  Message,
  money,
  PageHeader,
  RelativeTime,
  Stat,
  StateIcon,
  Stats,
  useNow,
} from "../ui";
import { lately } from "./figures";
import "./home.css";
import { LiveRun } from "./LiveRun";
import { NeedsYou } from "./NeedsYou";
import { RunTable } from "./RunTable";

const LANDED_SHOWN = 6;
const RUNS_SHOWN = 8;

export function StartLink({ project, primary }: { project?: string; primary?: boolean }) {
  return (
    <a class={`button${primary ? " primary" : ""}`} href={startHref(project)}>
      <Icon name="plus" size={14} />
      Start a run
    </a>
  );
}

export function HomePage({ overview }: { overview: Overview }) {
  const { projects, needs } = overview;
  const runs = projects.flatMap((project) => project.runs).sort((a, b) => b.started_at - a.started_at);
  const names = new Map(projects.map(({ id, name }) => [id, name]));
  const live = runs.filter((run) => run.ended_at === null);
  const finished = runs.filter((run) => run.ended_at !== null).slice(0, RUNS_SHOWN);
  if (!runs.length && !needs.length) return <Welcome />;
  return (
    <>
      <PageHeader title="Home" actions={<StartLink />} />
      <Figures overview={overview} />
      <div class={`home${needs.length ? " with-needs" : ""}`}>
        <NeedsYou needs={needs} projects={projects.length > 1} />
        <div class="home-side">
          <Card title="Running" count={live.length} flush>
            {live.length ? (
              <ul class="rows">
                {live.map((run) => (
                  <LiveRun key={run.id} run={run} projectName={names.get(run.project)} />
                ))}
              </ul>
            ) : (
              <Empty icon="stopped" title="Nothing is running" />
            )}
          </Card>
          <Landings overview={overview} />
        </div>
      </div>
      {finished.length > 0 && (
        <Card title="Finished runs" flush>
          <RunTable runs={finished} names={names} />
        </Card>
      )}
    </>
  );
}

function Figures({ overview: { projects, needs } }: { overview: Overview }) {
  const now = useNow(20);
  const figures = lately(
    projects.flatMap((project) => project.runs),
    now,
  );
  const oldest = Math.min(...needs.map((need) => need.since));
  const scope = figures.runs ? `in ${counted(figures.runs, "run")} of the last 24h` : "No run in the last 24h";
  return (
    <Stats>
      <Stat
        label="Waiting for you"
        icon={needs.length ? "waiting" : "done"}
        tone={needs.length ? "warn" : "ok"}
        value={count(needs.length)}
      >
        {needs.length ? `Oldest: ${ago(now - oldest)}` : "Nothing needs you"}
      </Stat>
      <Stat label="Agents at work" icon="running" tone={figures.agents ? "busy" : "idle"} value={count(figures.agents)}>
        {figures.unfinished ? `in ${counted(figures.unfinished, "unfinished run")}` : "No unfinished run"}
      </Stat>
      <Stat label="Features landed" icon="done" tone={figures.landed ? "ok" : "idle"} value={count(figures.landed)}>
        {scope}
      </Stat>
      <Stat label="Cost" icon="coin" value={money(figures.cost)}>
        {figures.tokens
          ? `${compact(figures.tokens)} tokens`
          : figures.cost === null && figures.runs
            ? "No agent has reported any"
            : scope}
      </Stat>
    </Stats>
  );
}

function Landings({ overview: { projects } }: { overview: Overview }) {
  const landed = projects
    .flatMap((project) => project.landed.map((each) => ({ ...each, project })))
    .sort((a, b) => b.at - a.at)
    .slice(0, LANDED_SHOWN);
  return (
    <Card title="Landed" flush>
      {landed.length ? (
        <ul class="rows">
          {landed.map(({ project, run, feature, title, commit, at }) => (
            <li key={`${run}/${feature}`}>
              <a class="row" href={href({ project: project.id, run, feature })}>
                <StateIcon state="landed" />
                <span class="grow">
                  <span class="block small strong truncate">{title}</span>
                  <span class="block fine truncate">
                    {project.name} · <span class="mono">{feature}</span>
                    {commit && (
                      <>
                        {" "}
                        · <span class="mono">{commit.slice(0, 7)}</span>
                      </>
                    )}
                  </span>
                </span>
                <span class="fine">
                  <RelativeTime at={at} />
                </span>
              </a>
            </li>
          ))}
        </ul>
      ) : (
        <Empty icon="branch" title="Nothing has landed yet" />
      )}
    </Card>
  );
}

function Welcome() {
  return (
    <>
      <PageHeader title="Home" />
      <Card>
        <Empty icon="agent" title="No runs yet" actions={<StartLink primary />}>
          <Message text="Start one here, or with `cohorte fleet up` in a terminal. What runs, what lands, what it costs and what needs you will show on this page as it happens." />
        </Empty>
      </Card>
    </>
  );
}
