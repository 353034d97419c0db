import { useRef, useState } from "preact/hooks";
import type { EpisodeRows, Flag } from "../../messages.ts";
import { capitalised, flagLabel, frameRange } from "../format.ts";
import { useKeys } from "../keys.ts";
import { LabelChips, toneOf } from "../list/chips.tsx";
import type { Field } from "../list/fields.ts";
import { Icon } from "../parts/icon.tsx";
import { LabelKeys } from "../review/label-keys.tsx";
import type { VersionData } from "../review/version-data.ts";
import { useAddressedPlayer } from "./addressed-player.ts";
import { CameraPane } from "./camera.tsx";
import { Plots } from "./plots.tsx";
import { TaskEditor } from "./task-editor.tsx";
import { type Range, Timeline } from "./timeline.tsx";
import { RowDetails, Transport } from "./transport.tsx";
import { Trimmer } from "./trimmer.tsx";

/** What is left to keep without a flag's frames, if they lie at one end. */
function without({ start, end }: Range, kept: Range, length: number): Range | undefined {
  if (start === 0 && end > kept.start && end < kept.end) return { ...kept, start: end };
  if (end === length && start > kept.start && start < kept.end) return { ...kept, end: start };
  return undefined;
}

function Finding(props: { flag: Flag; visit(): void; cut: (() => void) | undefined }) {
  const { flag, visit, cut } = props;
  return (
    <li>
      <button type="button" class="finding" onClick={visit}>
        <span class={`label ${toneOf(flag)}`}>{flagLabel(flag.code)}</span>
        {flag.feature ? flag.reason : capitalised(flag.reason)} <small>{frameRange(flag)}</small>
      </button>
      {cut && (
        <button type="button" class="button" aria-label={`Cut ${frameRange(flag)}`} onClick={cut}>
          <Icon name="scissors" />
        </button>
      )}
    </li>
  );
}

export function Stage(props: { data: VersionData; episode: number; rows: EpisodeRows }) {
  const { data, episode, rows } = props;
  const { overview, review } = data;
  const { cameras, fps, editable } = overview;
  const { length } = rows;
  const player = useAddressedPlayer(length, fps);
  const flags = (data.flags?.[episode] ?? []).toSorted((a, b) => a.start - b.start);

  const [dragged, preview] = useState<Range>();
  const trim = review.changesOf(episode).find((change) => change.kind === "trim");
  // A trim that was made on other frames than these is a conflict, which the publish explains.
  const kept = dragged ?? (trim?.length === length ? trim : { start: 0, end: length });
  const keep = ({ start, end }: Range) =>
    review.set([episode], { kind: "trim", start, end, length }, end - start < length);

  const visited = useRef(-1);
  const visit = (flag: Flag | undefined) => {
    if (!flag) return;
    visited.current = flags.indexOf(flag);
    player.seek(flag.start);
    // Only where the plots scroll by themselves, so that the picture stays in sight.
    const plot = document.querySelector(`.plot[data-flags~="${visited.current}"]`);
    const plots = plot?.closest(".groups");
    if (plots && plots.scrollHeight > plots.clientHeight)
      plot?.scrollIntoView({ block: "nearest" });
  };
  useKeys({ f: () => visit(flags[(visited.current + 1) % flags.length]) });

  const hasLabel = ({ key, values }: Field) => key.startsWith("label.") && values[episode] !== null;
  const cutOf = (flag: Flag) => {
    const rest = editable ? without(flag, kept, length) : undefined;
    return rest && (() => keep(rest));
  };
  return (
    <div class="stage">
      <section class="card screen" aria-label="Cameras">
        <div class="cameras" data-count={cameras.length}>
          {cameras.map((camera) => (
            <CameraPane key={camera.name} {...{ overview, episode, camera, player }} />
          ))}
        </div>
        <Transport player={player}>
          <Timeline {...{ player, flags, visit }}>
            {editable && length > 1 && <Trimmer {...{ player, kept, preview, keep }} />}
          </Timeline>
        </Transport>
        {editable && <LabelKeys data={data} episode={episode} target={() => episode} />}
        <div class="notes">
          {flags.length > 0 && (
            <ul class="findings" aria-label="Flags">
              {flags.map((flag, at) => (
                <Finding key={at} flag={flag} visit={() => visit(flag)} cut={cutOf(flag)} />
              ))}
            </ul>
          )}
          <RowDetails
            {...{ rows, player }}
            labels={
              data.fields.some(hasLabel) && <LabelChips {...{ data, episode }} trim={false} />
            }
            task={(text) => (editable ? <TaskEditor {...{ data, episode, rows, text }} /> : text)}
          />
        </div>
      </section>
      <Plots {...{ rows, player, flags, kept }} />
    </div>
  );
}
