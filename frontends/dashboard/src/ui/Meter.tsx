import type { Tone } from "./Badge";

interface MeterProps {
  /** What it shows, in words and with its figures. */
  label: string;
  max: number;
  /** Either one `value`, or `parts` that are laid end to end. */
  value?: number;
  tone?: Tone;
  parts?: { value: number; tone: Tone }[];
}

export function Meter({ label, max, value = 0, tone = "accent", parts = [{ value, tone }] }: MeterProps) {
  return (
    <div class="meter" role="img" aria-label={label} title={label}>
      {parts.map(
        (part, index) =>
          part.value > 0 && (
            <span
              key={index}
              class={`tone-${part.tone}`}
              style={{ width: `${(100 * part.value) / Math.max(max, part.value)}%` }}
            />
          ),
      )}
    </div>
  );
}
