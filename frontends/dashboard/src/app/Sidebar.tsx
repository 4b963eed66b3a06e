import type { Overview, ProjectOverview } from "../api/types";
import { Badge, count, Icon, RelativeTime, StateIcon } from "../ui";
import { href, startHref, useRoute } from "./router";
import { LOGO } from "./tab";

const RUNS_SHOWN = 5;

const current = (is: boolean) => (is ? "page" : undefined);

export function Sidebar({ overview, open }: { overview: Overview | undefined; open: boolean }) {
  const route = useRoute();
  const needs = overview?.needs.length ?? 0;
  return (
    <nav id="sidebar" class={`sidebar${open ? " open" : ""}`} aria-label="Projects and runs">
      <div class="brand wide-only">
        <img src={LOGO} alt="" width={20} height={20} />
        cohorte
      </div>
      <ul>
        <li>
          <a class="nav-link" href={href()} aria-current={current(route.page === "home")}>
            <Icon name="inbox" />
            <span class="grow">Home</span>
            {needs > 0 && (
              <Badge tone="warn">
                {count(needs)}
                <span class="sr-only"> waiting for you</span>
              </Badge>
            )}
          </a>
        </li>
        <li>
          <a class="nav-link" href={startHref(route.project)} aria-current={current(route.page === "start")}>
            <Icon name="plus" />
            Start a run
          </a>
        </li>
      </ul>
      {overview?.projects.map((project) => (
        <ProjectLinks key={project.id} project={project} />
      ))}
    </nav>
  );
}

function ProjectLinks({ project }: { project: ProjectOverview }) {
  const route = useRoute();
  const all = href({ project: project.id });
  const runs = project.runs.filter((run, index) => index < RUNS_SHOWN || run.ended_at === null || run.id === route.run);
  return (
    <ul>
      <li>
        <a
          class="nav-link nav-project"
          href={all}
          title={project.root}
          aria-current={current(route.page === "project" && route.project === project.id)}
        >
          <Icon name="folder" />
          <span class="truncate">{project.name}</span>
        </a>
      </li>
      {runs.map((run) => (
        <li key={run.id}>
          <a
            class="nav-link"
            href={href({ project: project.id, run: run.id })}
            title={`${run.title}\n${run.id}`}
            aria-current={route.run === run.id && (route.page === "run" ? "page" : true)}
          >
            <StateIcon state={run.state} />
            <span class="grow truncate">{run.title || run.id}</span>
            <span class="nav-age">
              <RelativeTime at={run.started_at} short />
            </span>
          </a>
        </li>
      ))}
      {project.runs.length > runs.length && (
        <li>
          <a class="nav-link nav-more" href={all}>
            All runs
          </a>
        </li>
      )}
    </ul>
  );
}
