import type { ComponentChildren } from "preact";
import type { EpisodeRows, TextRun } from "../../messages.ts";
import { grouped } from "../format.ts";
import { useKeys } from "../keys.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { readStored, writeStored } from "../stored.ts";
import { type Player, usePlayer } from "./player.ts";

const SPEEDS = [0.25, 0.5, 1, 2, 4];

/** The speed that was chosen last, in any episode. */
export const usualSpeed = () => SPEEDS.find((speed) => `${speed}` === readStored("speed")) ?? 1;

/** `children` are the timeline. */
export function Transport({ player, children }: { player: Player; children: ComponentChildren }) {
  const { row, length, fps, playing, speed } = usePlayer(player);
  const step = (by: number) => player.seek(player.row + by);
  const setSpeed = (to = player.speed) => {
    writeStored("speed", `${to}`);
    player.setSpeed(to);
  };
  const shift = (by: number) => () => setSpeed(SPEEDS[SPEEDS.indexOf(player.speed) + by]);
  useKeys({
    "<": shift(-1),
    "-": shift(-1),
    ">": shift(1),
    "+": shift(1),
    " ": () => player.toggle(),
    ArrowLeft: ({ shiftKey }) => step(shiftKey ? -10 : -1),
    ArrowRight: ({ shiftKey }) => step(shiftKey ? 10 : 1),
    Home: () => player.seek(0),
    End: () => player.seek(length),
  });
  return (
    <div class="transport">
      {children}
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
      <label class="field" title="Speed (< and >)">
        <select
          aria-label="Speed"
          value={speed}
          onChange={({ currentTarget }) => setSpeed(Number(currentTarget.value))}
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

/** What the current row holds that has no plot. `task` shows its task. */
export function RowDetails(props: {
  rows: EpisodeRows;
  player: Player;
  labels: ComponentChildren;
  task(text: string): ComponentChildren;
}) {
  const { rows, player, labels, task } = props;
  const { row } = usePlayer(player);
  const now = (runs: readonly TextRun[]) => runs.findLast(([start]) => start <= row)?.[1];
  const details = [
    ["Task", task(now(rows.tasks) ?? "")],
    ...(labels
      ? [
          [
            "Labels",
            <div key="labels" class="chips">
              {labels}
            </div>,
          ],
        ]
      : []),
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
