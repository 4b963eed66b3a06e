import type { Work, WorkAttempt } from "../api/types";
import { setQuery } from "../app/router";
import { labelOf } from "./work";

interface Props {
  work: Work;
  attempts: readonly WorkAttempt[];
  chosen: number | undefined;
  /** The name of the choice of no attempt. */
  first?: string;
}

export function AttemptPicker({ work, attempts, chosen, first }: Props) {
  return (
    <select
      class="picker"
      aria-label="Attempt"
      value={chosen ?? ""}
      onChange={(event) => setQuery({ attempt: event.currentTarget.value })}
    >
      {first && <option value="">{first}</option>}
      {attempts.toReversed().map((each) => (
        <option key={each.id} value={each.id}>
          {labelOf(each, work)} · {each.state}
        </option>
      ))}
    </select>
  );
}
