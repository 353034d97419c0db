import { groupBy } from "@reelhouse/io";
import type { ComponentChildren } from "preact";
import type { Flag } from "../../messages.ts";
import { flagLabel, frameRange } from "../format.ts";
import { toneOf } from "../list/chips.tsx";
import { type Player, usePlayer } from "./player.ts";

/** The frames from `start` up to, and without, `end`. */
export interface Range {
  readonly start: number;
  readonly end: number;
}

/** How far its first and last frames are from the two ends of a timeline, for CSS. */
export function spanOf({ start, end }: Range, length: number) {
  const share = (frames: number) => `${(100 * frames) / Math.max(length - 1, 1)}%`;
  return { left: share(start), right: share(length - end) };
}

/** The slider, and under it a lane for each kind of flag. */
export function Timeline(props: {
  player: Player;
  flags: readonly Flag[];
  visit(flag: Flag): void;
  children: ComponentChildren;
}) {
  const { player, flags, visit, children } = props;
  const { row, length } = usePlayer(player);
  return (
    <div class="timeline">
      <input
        type="range"
        aria-label="Frame"
        max={length - 1}
        value={row}
        style={{ "--at": row / Math.max(length - 1, 1) }}
        onInput={({ currentTarget }) => player.seek(currentTarget.valueAsNumber)}
      />
      {[...groupBy(flags, ({ code }) => code)].map(([code, own]) => (
        <div key={code} class={`lane ${toneOf({ code })}`}>
          {own.map((flag, at) => (
            <button
              key={at}
              type="button"
              tabIndex={-1}
              aria-label={`${flagLabel(code)}, ${frameRange(flag)}`}
              title={`${flag.reason} (${frameRange(flag)})`}
              style={spanOf(flag, length)}
              onClick={() => visit(flag)}
            />
          ))}
        </div>
      ))}
      {children}
    </div>
  );
}
