import { RunPage } from "../run/RunPage";
import { WorkPage } from "../task/WorkPage";
import { Toasts } from "../ui";
import { useRoute } from "./router";

export function App({ cwd }: { cwd: string }) {
  const { project = "", run = "", feature, task } = useRoute();
  const place = { project, cwd, run };
  return (
    <main class="stack card-body">
      {feature ? <WorkPage place={place} feature={feature} task={task ?? null} /> : <RunPage place={place} />}
      <Toasts />
    </main>
  );
}
