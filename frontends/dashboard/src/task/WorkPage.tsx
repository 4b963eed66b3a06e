import type { RunPlace } from "../app/router";
import { PageHeader } from "../ui";

export function WorkPage({ feature, task }: { place: RunPlace; feature: string; task: string | null }) {
  return <PageHeader title={task ?? feature} />;
}
