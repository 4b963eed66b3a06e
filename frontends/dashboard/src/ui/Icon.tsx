const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z";

/** Strokes on a 16 px grid. */
export const ICONS = {
  done: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  running: `${RING}M8 5a3 3 0 0 1 0 6zM9.2 6.2v3.6`,
  pending: RING,
  waiting: `${RING}M8 4.8v3.6M8 11v.1`,
  paused: `${RING}M6.5 6v4M9.5 6v4`,
  stopped: `${RING}M6.3 6.3h3.4v3.4H6.3z`,
  cancelled: `${RING}M3.7 12.3l8.6-8.6`,
  clock: `${RING}M8 4.8V8l2 1.5`,
  info: `${RING}M8 7.6v3.6M8 5v.1`,
  question: `${RING}M6.3 6.4a1.7 1.7 0 1 1 2.6 1.4c-.6.4-.9.6-.9 1.2M8 11.2v.1`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  check: "M3 8.5l3.2 3.2L13 4.5",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  play: "M4.5 2.8v10.4L13 8z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M4 4h8v8H4z",
  retry: "M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2.3v3.2h-3.2",
  spinner: "M14 8a6 6 0 1 1-6-6",
  up: "M4 10l4-4 4 4",
  down: "M4 6l4 4 4-4",
  left: "M10 4L6 8l4 4",
  right: "M6 4l4 4-4 4",
  arrow: "M3 8h10M9 4l4 4-4 4",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  folder: "M2 3.5h4l1.5 2H14V13H2z",
  file: "M3.5 2h6l3 3v9h-9zM9 2v3.5h3.5",
  branch: "M4.5 2v8.5a1.75 1.75 0 1 0 .01 0M11.5 6a1.75 1.75 0 1 0-.01 0c0 3-4 2-7 4",
  terminal: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  comment: "M2.5 3h11v8H7.5l-3 2.5V11h-2z",
  send: "M14 2L2 7l5 2 2 5zM14 2L7 9",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 6.3a1.7 1.7 0 1 0 .01 0",
  agent: "M3 5.5h10V13H3zM8 5.5v-3M6 8.7v1M10 8.7v1",
  key: "M5.5 7.5a3 3 0 1 0 .01 0M7.7 8.3L13.5 2.5M11.5 4.5l2 2",
  shield: "M8 1.8l5 1.8v4c0 3.2-2 5.4-5 6.6-3-1.2-5-3.4-5-6.6v-4z",
  bolt: "M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z",
  coin: `${RING}M9.8 6.2c-1-1-3.5-.8-3.5.5 0 1.6 3.5 1 3.5 2.6 0 1.3-2.6 1.5-3.6.5M8 4.4v1M8 10.6v1`,
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.3 10.3L14 14",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  external: "M6.5 3.5H3V13h9.5V9.5M9.5 2.5h4v4M13.5 2.5L8 8",
  sun: "M8 5.3a2.7 2.7 0 1 0 .01 0M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a4.96 4.96 0 0 0 7 7z",
  screen: "M2 3h12v8H2zM6 13.5h4M8 11v2.5",
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h.1M8 6.7h.1M11.5 6.7h.1M5.5 9.5h5",
} as const;

export type IconName = keyof typeof ICONS;

/** Decoration: a word beside it must say the same. */
export function Icon({ name, size = 16, class: extra = "" }: { name: IconName; size?: number; class?: string }) {
  return (
    <svg class={`icon ${extra}`} width={size} height={size} viewBox="0 0 16 16" aria-hidden="true">
      <path
        d={ICONS[name]}
        fill="none"
        stroke="currentColor"
        stroke-width="1.5"
        stroke-linecap="round"
        stroke-linejoin="round"
      />
    </svg>
  );
}
