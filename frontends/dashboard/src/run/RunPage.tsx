import type { RunPlace } from "../app/router";
import { PageHeader } from "../ui";

export function RunPage({ place }: { place: RunPlace }) {
  return <PageHeader title={place.run} />;
}
