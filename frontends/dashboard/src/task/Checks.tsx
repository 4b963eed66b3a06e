import { useState } from "preact/hooks";
import type { CheckRun, Work } from "../api/types";
import { Card, CodeBlock, duration, Empty, Icon, sentence, StateIcon } from "../ui";
import { linkTo } from "./Notes";
import { inert } from "./text";
import { checkName, labelOf, sortChecks } from "./work";

export function Checks({ work }: { work: Work }) {
  const { latest, earlier } = sortChecks(work.checks);
  const list = (title: string, checks: CheckRun[], unfolded: boolean) =>
    checks.length > 0 && (
      <Card title={title} flush>
        {checks.map((check) => (
          <Check key={`${check.attempt} ${check.step}`} check={check} work={work} unfolded={unfolded} />
        ))}
      </Card>
    );
  if (latest.length) return <>{[list("Latest", latest, true), list("Other runs", earlier, false)]}</>;
  return (
    <Card>
      <Empty icon="shield" title="No check has run">
        {work.task
          ? "A task’s verify command runs when its agent has finished. The gate’s checks are on the feature’s page."
          : "Each task’s verify command shows here, and then the gate’s checks."}
      </Empty>
    </Card>
  );
}

function Check({ check, work, unfolded }: { check: CheckRun; work: Work; unfolded: boolean }) {
  const [chosen, setChosen] = useState<boolean | null>(null);
  const open = chosen ?? (unfolded && check.state !== "passed");
  const attempt = work.attempts.find((each) => each.id === check.attempt);
  return (
    <div class="check">
      <button type="button" class="check-head" aria-expanded={open} onClick={() => setChosen(!open)}>
        <StateIcon state={check.state} />
        <span class="strong">{inert(checkName(check))}</span>
        <span class="muted truncate">{attempt && labelOf(attempt, work)}</span>
        <code class="muted truncate grow">{!open && <span class="wide-only">{inert(check.command)}</span>}</code>
        <span class={`nowrap toned tone-${check.state === "failed" ? "bad" : "idle"}`}>
          {check.exit_code ? `Exit ${check.exit_code}` : sentence(check.state)}
        </span>
        {check.seconds !== null && <span class="muted nowrap">{duration(check.seconds)}</span>}
        <Icon name={open ? "down" : "right"} size={14} class="muted" />
      </button>
      {open && (
        <div class="check-body stack tight">
          <code class="prose muted">$ {inert(check.command)}</code>
          <CodeBlock label={`Output of ${checkName(check)}`} atEnd>
            {inert(check.output.trimEnd()) || "(no output)"}
          </CodeBlock>
          <a class="link small" href={linkTo(work, work.task, { tab: "transcript", attempt: `${check.attempt}` })}>
            All of its output
          </a>
        </div>
      )}
    </div>
  );
}
