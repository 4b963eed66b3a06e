const WHOLE = new Intl.NumberFormat("en-US");
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });

/** Seconds since the epoch, or an ISO time. */
export type Moment = number | string;

export const secondsOf = (at: Moment): number => (typeof at === "number" ? at : Date.parse(at) / 1000);

export const count = (value: number): string => WHOLE.format(value);

/** 12.3K */
export const compact = (value: number): string => SHORT.format(value);

/** 1 task, 2 tasks */
export const counted = (value: number, one: string, many = `${one}s`): string =>
  `${count(value)} ${value === 1 ? one : many}`;

/** An unknown cost is a dash, never zero. */
export function money(dollars: number | null | undefined): string {
  if (dollars === null || dollars === undefined) return "–";
  return dollars > 0 && dollars < 0.005 ? "<$0.01" : DOLLARS.format(dollars);
}

/** The two largest units: 45s, 3m 05s, 2h 10m, 3d 4h. */
export function duration(seconds: number): string {
  if (seconds >= 0.05 && seconds < 0.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.max(0, Math.round(seconds));
  const padded = (value: number) => String(Math.floor(value) % 60).padStart(2, "0");
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${padded(whole)}s`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h ${padded(whole / 60)}m`;
  return `${Math.floor(whole / 86400)}d ${Math.floor(whole / 3600) % 24}h`;
}

export function ago(seconds: number, short = false): string {
  if (seconds < 60) return short ? "now" : "just now";
  return `${duration(seconds).split(" ")[0]}${short ? "" : " ago"}`;
}

/** waiting_user becomes "Waiting user". */
export const sentence = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");
