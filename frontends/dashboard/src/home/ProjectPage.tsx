import { useRef, useState } from "preact/hooks";
import { useRead } from "../api/hooks";
import type { Need, Overview, ProjectOverview } from "../api/types";
import { Button, Card, Empty, ErrorNotice, Notice, PageHeader } from "../ui";
import { StartLink } from "./HomePage";
import { NeedsYou } from "./NeedsYou";
import { RunTable } from "./RunTable";

/** How many runs of each project the frame reads. */
export const RUNS_READ = 20;
const STEP = 100;

export function ProjectPage({ project, needs }: { project: ProjectOverview; needs: Need[] }) {
  const [limit, setLimit] = useState(RUNS_READ);
  const longer = useRead<Overview>("view.overview", limit > RUNS_READ ? { limit } : null, { project: project.id });
  const last = useRef(project.runs); // shown while a longer list loads
  const read = limit > RUNS_READ ? longer.data?.projects.find(({ id }) => id === project.id)?.runs : project.runs;
  const runs = (last.current = read ?? last.current);
  return (
    <>
      <PageHeader title={project.name} actions={project.present && <StartLink project={project.id} />}>
        <span class="mono prose">{project.root}</span>
      </PageHeader>
      {!project.present && (
        <Notice tone="warn" title="The repository is no longer in this folder.">
          Its runs can still be read.
        </Notice>
      )}
      <NeedsYou needs={needs.filter((need) => need.project === project.id)} />
      <Card title="Runs" flush>
        {runs.length ? <RunTable runs={runs} /> : <Empty title="No runs yet" />}
      </Card>
      {longer.error && <ErrorNotice error={longer.error} onRetry={longer.reload} />}
      {(!read || runs.length >= limit) && (
        <div>
          <Button busy={!read && !longer.error} onClick={() => setLimit(limit + STEP)}>
            Show older runs
          </Button>
        </div>
      )}
    </>
  );
}
