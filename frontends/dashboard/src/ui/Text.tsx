import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** With `atEnd`, it opens scrolled to its last line. */
export function CodeBlock({ label, atEnd, children }: { label: string; atEnd?: boolean; children: ComponentChildren }) {
  const element = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    if (atEnd) element.current?.scrollTo(0, element.current.scrollHeight);
  }, [atEnd]);
  return (
    <pre ref={element} class="code" role="group" aria-label={label} tabIndex={0}>
      {children}
    </pre>
  );
}

/** A message of cohorte's, with what it puts in backticks set as code. It stays text. */
export function Message({ text }: { text: string }) {
  const parts = text.split(/`([^`\n]{1,400})`/);
  return (
    <span class="prose">
      {parts.map((part, index) =>
        index % 2 ? (
          <code key={index} class="inline-code">
            {part}
          </code>
        ) : (
          part
        ),
      )}
    </span>
  );
}
