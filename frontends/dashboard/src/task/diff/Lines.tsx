import { type ComponentChildren, Fragment } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { DiffLine } from "../../api/types";
import { Icon } from "../../ui";
import { LongText } from "../LongText";
import { inert } from "../text";
import { highlight, type Token } from "./highlight";
import { spotOf } from "./notes";

const SIGN = { added: "+", removed: "−", context: "" };

interface Props {
  lines: readonly DiffLine[];
  language: string | undefined;
  below: (line: DiffLine) => ComponentChildren;
  /** Absent where a line takes no comment. */
  onComment?: (line: DiffLine, button: HTMLElement) => void;
}

/** A stretch of a hunk. It is one stop for Tab, and the arrow keys go from line to line. */
export function Lines({ lines, language, below, onComment }: Props) {
  const tokens = useMemo(() => highlight(lines, language), [lines, language]);
  return (
    <>
      {lines.map((line, at) => {
        const { side, number } = spotOf(line);
        const numbers = [line.old, line.new].map((each, column) => <span key={column} data-number={each} />);
        const name = `${line.kind === "context" ? "" : `${line.kind} `}line ${number}`;
        return (
          <Fragment key={`${side} ${number}`}>
            <div class={`line line-${line.kind}`}>
              {onComment ? (
                <button
                  type="button"
                  class="gutter"
                  aria-label={`Comment on ${name}`}
                  tabIndex={at ? -1 : 0}
                  onClick={(event) => onComment(line, event.currentTarget)}
                  onKeyDown={step}
                >
                  {numbers}
                  <Icon name="plus" size={16} />
                </button>
              ) : (
                <span class="gutter" role="img" aria-label={name}>
                  {numbers}
                </span>
              )}
              <code data-sign={SIGN[line.kind]}>
                <Code tokens={tokens[at] ?? []} />
              </code>
            </div>
            {below(line)}
          </Fragment>
        );
      })}
    </>
  );
}

function Code({ tokens }: { tokens: Token[] }) {
  const [whole, setWhole] = useState(false);
  const [only] = tokens;
  if (tokens.length === 1 && only && !only.scope) {
    return <LongText text={only.text} whole={whole} onToggle={() => setWhole(!whole)} />;
  }
  return (
    <>
      {tokens.map(({ text, scope }, at) =>
        scope ? (
          <span key={at} class={`syntax-${scope}`}>
            {inert(text)}
          </span>
        ) : (
          inert(text)
        ),
      )}
    </>
  );
}

function step(event: KeyboardEvent) {
  const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const buttons = [...document.querySelectorAll<HTMLElement>("button.gutter")];
  buttons[buttons.indexOf(event.currentTarget as HTMLElement) + by]?.focus();
}
