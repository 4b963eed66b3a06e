import { useEffect, useRef, useState } from "preact/hooks";
import { Button, duration } from "../ui";
import type { Scale } from "./scale";

interface SliderProps {
  scale: Scale;
  /** On the time axis; 1 is the end, where the page shows the run as it is. */
  position: number;
  onMove: (position: number) => void;
}

const STEPS = 500;
const PLAY_MS = 20_000;
const LEAST_FRAME_MS = 50;

export function Slider({ scale, position, onMove }: SliderProps) {
  const [isPlaying, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const reached = useRef(position);
  reached.current = position;
  useEffect(() => {
    if (!isPlaying) return;
    let last = performance.now();
    let frame = requestAnimationFrame(function advance(now) {
      if (now - last >= LEAST_FRAME_MS) {
        // A tab that was hidden goes on where it was.
        const next = Math.min(1, reached.current + (Math.min(now - last, 250) * speed) / PLAY_MS);
        last = now;
        onMove(next);
        if (next === 1) return setPlaying(false);
      }
      frame = requestAnimationFrame(advance);
    });
    return () => cancelAnimationFrame(frame);
  }, [isPlaying, speed, onMove]);

  function toggle() {
    if (!isPlaying && position === 1) onMove(0);
    setPlaying(!isPlaying);
  }
  const [start, time, end] = [scale.time(0), scale.time(position), scale.time(1)];
  const words = `${duration(time - start)} of ${duration(end - start)}`;
  return (
    <section class="run-replay" aria-label="Replay">
      <Button small icon={isPlaying ? "pause" : "play"} onClick={toggle}>
        {isPlaying ? "Pause" : position < 1 ? "Play" : "Replay"}
      </Button>
      <input
        type="range"
        aria-label="Replay the run"
        aria-valuetext={words}
        style={{ "--played": `${position * 100}%` }}
        max={STEPS}
        value={Math.round(position * STEPS)}
        onInput={(event) => {
          setPlaying(false);
          onMove(event.currentTarget.valueAsNumber / STEPS);
        }}
      />
      <span class="run-clock">{words}</span>
      <span class="muted nowrap wide-only">{new Date(time * 1000).toLocaleTimeString()}</span>
      <Button small variant="ghost" label={`Speed ${speed}×`} onClick={() => setSpeed(speed === 4 ? 0.5 : speed * 2)}>
        {speed}×
      </Button>
    </section>
  );
}
