import { useEffect, useRef, useState } from "preact/hooks";
import { Button, Dialog, useStore } from "../ui";
import { shortcuts, theme, THEMES } from "./preferences";
import { href, navigate, startHref, useRoute } from "./router";

const SEQUENCE_MS = 1500;

function isTyping({ target }: KeyboardEvent): boolean {
  return target instanceof Element && target.closest("input, textarea, select, dialog, [role=menu]") !== null;
}

/** The keys that work on every page, and the button that lists them. */
export function Shortcuts() {
  const [open, setOpen] = useState(false);
  const enabled = useStore(shortcuts) === "on";
  const { project, run } = useRoute();
  const table: [string, string, () => unknown][] = [
    ["g h", "Go home, to what needs you", () => navigate(href())],
    ["g p", "Go to this project's runs", () => project && navigate(href({ project }))],
    ["g r", "Go to this run", () => run && navigate(href({ project, run }))],
    ["n", "Start a run", () => navigate(startHref(project))],
    ["t", "Change the theme", () => theme.set(THEMES[THEMES.indexOf(theme.value) + 1] ?? THEMES[0])],
    ["?", "Show this list", () => setOpen(true)],
  ];
  const latest = useRef(table);
  latest.current = table;

  useEffect(() => {
    if (!enabled) return;
    let leadAt = -Infinity;
    function press(event: KeyboardEvent) {
      if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return;
      const keys = event.timeStamp - leadAt < SEQUENCE_MS ? `g ${event.key}` : event.key;
      leadAt = keys === "g" ? event.timeStamp : -Infinity;
      const found = latest.current.find(([each]) => each === keys);
      if (found) event.preventDefault();
      found?.[2]();
    }
    document.addEventListener("keydown", press);
    return () => document.removeEventListener("keydown", press);
  }, [enabled]);

  return (
    <>
      <span class="wide-only">
        <Button variant="ghost" icon="keyboard" label="Keyboard shortcuts" onClick={() => setOpen(true)} />
      </span>
      {open && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          <dl class="stack tight">
            {[...table, ["Ctrl+Enter", "Send what you have typed"] as const].map(([keys, meaning]) => (
              <div key={keys} class="row">
                <dt class="grow">{meaning}</dt>
                <dd class="row">
                  {keys.split(" ").map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dd>
              </div>
            ))}
          </dl>
          <div class="row">
            <label class="row grow small">
              <input type="checkbox" checked={enabled} onChange={() => shortcuts.set(enabled ? "off" : "on")} />
              Use single-key shortcuts
            </label>
            <Button onClick={() => setOpen(false)}>Close</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
