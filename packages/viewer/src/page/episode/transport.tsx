import type { EpisodeRows, TextRun } from "../../messages.ts";
import { grouped } from "../format.ts";
import { useKeys } from "../keys.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { type Player, usePlayer } from "./player.ts";

const SPEEDS = [0.25, 0.5, 1, 2, 4];

export function Transport({ player }: { player: Player }) {
  const { row, length, fps, playing, speed } = usePlayer(player);
  const step = (by: number) => player.seek(player.row + by);
  useKeys({
    " ": () => player.toggle(),
    ArrowLeft: ({ shiftKey }) => step(shiftKey ? -10 : -1),
    ArrowRight: ({ shiftKey }) => step(shiftKey ? 10 : 1),
    Home: () => player.seek(0),
    End: () => player.seek(length),
  });
  return (
    <div class="transport">
      <input
        type="range"
        aria-label="Frame"
        max={length - 1}
        value={row}
        style={{ "--at": row / Math.max(length - 1, 1) }}
        onInput={({ currentTarget }) => player.seek(currentTarget.valueAsNumber)}
      />
      <button
        type="button"
        class="button primary"
        aria-label={playing ? "Pause" : "Play"}
        title={playing ? "Pause (Space)" : "Play (Space)"}
        onClick={() => player.toggle()}
      >
        <Icon name={playing ? "pause" : "play"} />
      </button>
      <IconButton icon="stepBack" label="Previous frame (←)" onClick={() => step(-1)} />
      <IconButton icon="stepForward" label="Next frame (→)" onClick={() => step(1)} />
      <p>
        <span>
          Frame <strong>{row}</strong> / {length - 1}
        </span>
        <span>
          <strong>{(row / fps).toFixed(2)}</strong> s
        </span>
      </p>
      <label class="field">
        <select
          aria-label="Speed"
          value={speed}
          onChange={({ currentTarget }) => player.setSpeed(Number(currentTarget.value))}
        >
          {SPEEDS.map((choice) => (
            <option key={choice} value={choice}>
              {choice}×
            </option>
          ))}
        </select>
      </label>
    </div>
  );
}

/** What the current row holds that has no plot. */
export function RowDetails({ rows, player }: { rows: EpisodeRows; player: Player }) {
  const { row } = usePlayer(player);
  const now = (runs: readonly TextRun[]) => runs.findLast(([start]) => start <= row)?.[1];
  const details = [
    ["Task", now(rows.tasks)],
    ...rows.texts.map(({ feature, runs }) => [feature, now(runs)]),
    ["Row index", grouped(rows.firstRow + row)],
  ];
  return (
    <dl class="details">
      {details.map(([name, value], at) => (
        <div key={at}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
