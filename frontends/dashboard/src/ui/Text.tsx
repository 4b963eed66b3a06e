import type { ComponentChildren } from "preact";

export function CodeBlock({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <pre class="code" role="group" aria-label={label} tabIndex={0}>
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
