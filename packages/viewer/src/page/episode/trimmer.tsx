import { useRef } from "preact/hooks";
import { frameRange } from "../format.ts";
import { useKeys } from "../keys.ts";
import type { Player } from "./player.ts";
import { type Range, spanOf } from "./timeline.tsx";

const STEPS: Readonly<Record<string, number>> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
};

interface Props {
  readonly player: Player;
  readonly kept: Range;
  /** While an end is being dragged; none once it is let go. */
  preview(range: Range | undefined): void;
  keep(range: Range): void;
}

/** One end of the trim. The cameras show the frame that it stands on. */
function Handle({ player, kept, preview, keep, side }: Props & { side: keyof Range }) {
  const { length } = player;
  const isStart = side === "start";
  const frame = isStart ? kept.start : kept.end - 1;
  const [least, most] = isStart ? [0, kept.end - 1] : [kept.start, length - 1];
  const grip = useRef<{ x: number; frame: number }>(undefined);
  const movedTo = (wanted: number): Range => {
    const to = Math.max(Math.min(Math.round(wanted), most), least);
    player.seek(to);
    return { ...kept, [side]: isStart ? to : to + 1 };
  };
  type Pointing = PointerEvent & { currentTarget: HTMLElement };
  const dragged = ({ currentTarget, clientX }: Pointing) => {
    const width = currentTarget.parentElement?.clientWidth ?? 1;
    const from = grip.current;
    return from && movedTo(from.frame + ((clientX - from.x) / width) * (length - 1));
  };
  const { left, right } = spanOf(kept, length);
  return (
    <div
      role="slider"
      tabIndex={0}
      aria-label={isStart ? "Start of the trim" : "End of the trim"}
      title={isStart ? "The first frame to keep (i)" : "The last frame to keep (o)"}
      aria-valuemin={least}
      aria-valuemax={most}
      aria-valuenow={frame}
      style={{ left: isStart ? left : `calc(100% - ${right})` }}
      // Without the focus, the arrows stay the player's after a drag.
      onMouseDown={(event) => event.preventDefault()}
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        grip.current = { x: event.clientX, frame };
        player.seek(frame);
      }}
      onPointerMove={(event) => preview(dragged(event))}
      onPointerUp={(event) => {
        const range = dragged(event);
        if (range) keep(range);
      }}
      onLostPointerCapture={() => {
        grip.current = undefined;
        preview(undefined);
      }}
      onKeyDown={(event) => {
        const step = STEPS[event.key];
        if (step === undefined || event.altKey) return;
        event.preventDefault();
        event.stopPropagation();
        keep(movedTo(frame + step * (event.shiftKey ? 10 : 1)));
      }}
    />
  );
}

export function Trimmer(props: Props) {
  const { player, kept, keep } = props;
  const { length } = player;
  // An end that is set beyond the other one lets that one go.
  useKeys({
    i: () => keep({ start: player.row, end: player.row < kept.end ? kept.end : length }),
    o: () => keep({ start: player.row >= kept.start ? kept.start : 0, end: player.row + 1 }),
  });
  const isWhole = kept.end - kept.start === length;
  return (
    <div class={isWhole ? "trimmer whole" : "trimmer"}>
      <div class="kept" style={spanOf(kept, length)}>
        {isWhole ? "Drag an end to trim, or press i and o" : `Keep ${frameRange(kept)}`}
      </div>
      <Handle {...props} side="start" />
      <Handle {...props} side="end" />
    </div>
  );
}
