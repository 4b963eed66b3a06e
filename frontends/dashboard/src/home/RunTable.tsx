import type { RunHead } from "../api/types";
import { href } from "../app/router";
import { count, Duration, Meter, RelativeTime, StateBadge, StateIcon } from "../ui";
import { spendText, total } from "./figures";

export function TaskMeter({ tasks }: { tasks: RunHead["tasks"] }) {
  const { merged = 0, running = 0, waiting = 0, blocked = 0 } = tasks;
  return (
    <Meter
      label={`Of ${total(tasks)} tasks, ${merged} merged, ${running} running, ${waiting} waiting and ${blocked} blocked`}
      max={total(tasks)}
      parts={[
        { value: merged, tone: "ok" },
        { value: running, tone: "busy" },
        { value: waiting, tone: "warn" },
        { value: blocked, tone: "bad" },
      ]}
    />
  );
}

/** With `names`, each run's project is named. */
export function RunTable({ runs, names }: { runs: RunHead[]; names?: Map<string, string> }) {
  return (
    <table class="table run-table">
      <thead>
        <tr>
          <th>Run</th>
          <th class="wide-only">State</th>
          <th class="wide-only">Tasks merged</th>
          <th class="number wide-only">Cost</th>
          <th class="number wide-only">Time</th>
          <th class="number">Started</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <tr key={run.id}>
            <td class="run-name">
              <a class="row" href={href({ project: run.project, run: run.id })}>
                <span class="phone-only">
                  <StateIcon state={run.state} />
                </span>
                <span class="grow">
                  <span class="block strong truncate">{run.title || run.id}</span>
                  <span class="block fine truncate">
                    {names && `${names.get(run.project)} · `}
                    <span class="mono">{run.id}</span>
                  </span>
                </span>
              </a>
            </td>
            <td class="wide-only">
              <StateBadge state={run.state} />
            </td>
            <td class="wide-only">
              <div class="run-tasks">
                <TaskMeter tasks={run.tasks} />
                <span class="muted nowrap">
                  {count(run.tasks.merged ?? 0)}/{count(total(run.tasks))}
                </span>
              </div>
            </td>
            <td class="number wide-only">{spendText(run.spend)}</td>
            <td class="number muted wide-only">
              <Duration from={run.started_at} to={run.ended_at} />
            </td>
            <td class="number muted">
              <RelativeTime at={run.started_at} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
