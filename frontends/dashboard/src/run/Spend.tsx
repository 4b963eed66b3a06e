import { useState } from "preact/hooks";
import type { Board, Budget, Spend } from "../api/types";
import { href, type RunPlace } from "../app/router";
import { Button, Card, compact, count, counted, duration, Empty, Meter, money } from "../ui";

const MEASURES: [keyof Spend, (amount: number) => string, string][] = [
  ["cost", money, ""],
  ["tokens", compact, " tokens"],
  ["turns", count, " turns"],
  ["time", duration, ""],
];
const FIRST = 8;

/** One bar for each measure that has a cap. */
export function BudgetMeters({ budget, isUnused = false }: { budget: Budget; isUnused?: boolean }) {
  return (
    <>
      {MEASURES.map(([measure, format, unit]) => {
        const [cap, spent] = [budget.cap[measure], budget.spent[measure] ?? (isUnused ? 0 : null)];
        if (cap === null) return null;
        const share = spent === null ? "Unknown share" : `${Math.round((100 * spent) / (cap || 1))}%`;
        const renewed = budget.renewals ? `, renewed ${counted(budget.renewals, "time")}` : "";
        const words = `${share} of ${format(cap)}${unit}${renewed}`;
        const tone = (spent ?? 0) >= cap ? "bad" : (spent ?? 0) >= 0.8 * cap ? "warn" : "accent";
        return (
          <div key={measure} class="run-budget">
            <Meter label={`Budget: ${words}`} max={cap} value={spent ?? 0} tone={tone} />
            <span aria-hidden="true">{words}</span>
          </div>
        );
      })}
    </>
  );
}

function Amount({ value, format }: { value: number | null; format: (amount: number) => string }) {
  return (
    <td class="number">
      {value === null ? (
        <span class="muted" role="img" aria-label="Unknown" title="Unknown">
          –
        </span>
      ) : (
        format(value)
      )}
    </td>
  );
}

export function SpendCard({ place, board }: { place: RunPlace; board: Board }) {
  const [isAll, setAll] = useState(false);
  const budgets = new Map(board.budgets.map((each) => [each.feature, each]));
  const { spend } = board.run;
  if (spend.cost === null && spend.tokens === null && !budgets.size) {
    return (
      <Card title="Spend" flush>
        <Empty icon="coin" title="Spend is unknown">
          No agent of this run has reported what it used, and no budget is set.
        </Empty>
      </Card>
    );
  }
  const features = [...board.features].sort((a, b) => (b.spend.cost ?? -1) - (a.spend.cost ?? -1));
  const row = (feature: string | null, name: string, amounts: Spend, isUnused = false) => {
    const budget = budgets.get(feature);
    return (
      <tr key={feature ?? ""}>
        <th scope="row">{feature ? <a href={href({ ...place, feature })}>{name}</a> : <strong>{name}</strong>}</th>
        {budgets.size > 0 && (
          <td>{budget ? <BudgetMeters budget={budget} isUnused={isUnused} /> : <span class="muted">None</span>}</td>
        )}
        <Amount value={amounts.tokens} format={compact} />
        <Amount value={amounts.cost} format={money} />
      </tr>
    );
  };
  const more = features.length > FIRST && (
    <Button small variant="ghost" onClick={() => setAll(!isAll)}>
      {isAll ? "Show fewer" : `Show all ${count(features.length)}`}
    </Button>
  );
  return (
    <Card title="Spend" actions={more} flush>
      <table class="table run-spend">
        <thead>
          <tr>
            <th scope="col">Feature</th>
            {budgets.size > 0 && <th scope="col">Budget</th>}
            <th scope="col" class="number">
              Tokens
            </th>
            <th scope="col" class="number">
              Cost
            </th>
          </tr>
        </thead>
        <tbody>
          {row(null, "Whole run", spend)}
          {features
            .slice(0, isAll ? undefined : FIRST)
            .map((each) => row(each.id, each.title, each.spend, each.started_at === null))}
        </tbody>
      </table>
    </Card>
  );
}
