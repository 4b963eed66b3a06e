import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useRead } from "../api/hooks";
import { Failure } from "../api/transport";
import type { Overview } from "../api/types";
import { HomePage } from "../home/HomePage";
import { ProjectPage, RUNS_READ } from "../home/ProjectPage";
import { RunPage } from "../run/RunPage";
import { StartPage } from "../start/StartPage";
import { WorkPage } from "../task/WorkPage";
import { Card, Empty, ErrorNotice, Loaded, PageHeader, Toasts } from "../ui";
import "./frame.css";
import { href, type Route, useRoute } from "./router";
import { Sidebar } from "./Sidebar";
import { useTab } from "./tab";
import { crumbsOf, TopBar } from "./TopBar";

/** `here` is the root of the repository that the dashboard was opened in, if any. */
export function App({ here }: { here: string | null }) {
  const route = useRoute();
  const overview = useRead<Overview>("view.overview", { limit: RUNS_READ }, {});
  const [menuAt, setMenuAt] = useState<Route | null>(null);
  const menuOpen = menuAt === route;
  const main = useRef<HTMLElement>(null);
  const needs = overview.data?.needs.length ?? 0;
  const crumbs = crumbsOf(route, overview.data?.projects.find(({ id }) => id === route.project)?.name);
  useTab(crumbs.at(-1)?.label ?? "", needs);

  const page = `${route.page} ${href(route)}`;
  const shown = useRef(page);
  useLayoutEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  useLayoutEffect(() => {
    // A link to the page that is shown changes no route, and still closes the menu.
    const close = ({ target }: Event) =>
      (target as Element).closest("a")?.hash === (location.hash || "#/") && setMenuAt(null);
    document.addEventListener("click", close);
    return () => document.removeEventListener("click", close);
  }, []);

  function skip(event: Event) {
    event.preventDefault(); // the address's fragment is the route
    main.current?.focus();
  }
  return (
    <div class="frame">
      <a class="skip button" href="#main" onClick={skip}>
        Skip to content
      </a>
      <TopBar crumbs={crumbs} needs={needs} menuOpen={menuOpen} onMenu={() => setMenuAt(menuOpen ? null : route)} />
      <Sidebar overview={overview.data} open={menuOpen} />
      <main id="main" ref={main} class="main stack" tabIndex={-1} aria-label={crumbs.at(-1)?.label}>
        <Contained key={page}>
          <Loaded read={overview}>{(data) => <Page route={route} overview={data} here={here} />}</Loaded>
        </Contained>
      </main>
      <Toasts />
    </div>
  );
}

function Page({ route, overview, here }: { route: Route; overview: Overview; here: string | null }) {
  if (route.page === "home") return <HomePage overview={overview} />;
  if (route.page === "start") {
    const wanted = overview.projects.find(({ id }) => id === route.query.get("project"));
    return <StartPage projects={overview.projects} first={wanted?.root ?? here} />;
  }
  const project = overview.projects.find(({ id }) => id === route.project);
  if (!project) return <NotFound />;
  if (!route.run) return <ProjectPage project={project} needs={overview.needs} />;
  const place = { project: project.id, cwd: project.root, run: route.run };
  return route.feature ? (
    <WorkPage place={place} feature={route.feature} task={route.task ?? null} />
  ) : (
    <RunPage place={place} />
  );
}

function NotFound() {
  return (
    <>
      <PageHeader title="Not found" />
      <Card>
        <Empty
          icon="search"
          title="There is nothing at this address"
          actions={
            <a class="button" href={href()}>
              Go home
            </a>
          }
        >
          The link may be cut short, or belong to another data directory.
        </Empty>
      </Card>
    </>
  );
}

/** A page that fails to draw leaves the frame standing. */
function Contained({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary((thrown) => console.error(thrown)) as [unknown, () => void];
  return error ? <ErrorNotice error={Failure.from(error)} onRetry={reset} /> : <>{children}</>;
}
