import { count, Message } from "../ui";
import { Block } from "./Block";
import { excerpt, inert, pieces } from "./text";

const SHORT = 3000;
const PIECE = 8000;
const MOST_MARKS = 200;

export function Marked({ text, pattern = null }: { text: string; pattern?: RegExp | null }) {
  const safe = inert(text);
  if (!pattern) return <>{safe}</>;
  const parts = safe.split(pattern);
  const marked = parts.slice(0, 2 * MOST_MARKS).map((part, at) => (at % 2 ? <mark key={at}>{part}</mark> : part));
  return <>{[...marked, parts.slice(2 * MOST_MARKS).join("")]}</>;
}

interface Props {
  text: string;
  pattern?: RegExp | null;
  /** Prose, in which what stands in backticks is set as code. */
  isProse?: boolean;
  whole: boolean;
  onToggle: () => void;
}

/** Text of any length. A long one is cut short until the reader asks, and then drawn piece by piece. */
export function LongText({ text, pattern = null, isProse = false, whole, onToggle }: Props) {
  if (text.length <= SHORT)
    return isProse && !pattern ? <Message text={inert(text)} /> : <Marked text={text} pattern={pattern} />;
  return (
    <>
      <button type="button" class="text-button more" aria-expanded={whole} onClick={onToggle}>
        {whole ? "Show less" : `Show all ${count(text.length)} characters`}
      </button>
      {whole ? (
        pieces(text, PIECE).map((piece, at) => (
          <Block key={at} estimate={1600} pinned={!at} draw={() => <Marked text={piece} pattern={pattern} />} />
        ))
      ) : (
        <Marked text={excerpt(text, SHORT / 3, pattern)} pattern={pattern} />
      )}
    </>
  );
}
