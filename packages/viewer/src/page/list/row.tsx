import { timeSpan } from "@reelhouse/io/words";
import type { Camera, EpisodeList } from "../../messages.ts";
import { grouped, reading } from "../format.ts";
import { Thumbnail } from "../parts/thumbnail.tsx";
import type { VersionData } from "../review/version-data.ts";
import { FlagChips, LabelChips } from "./chips.tsx";
import { ROW } from "./cursor.ts";
import type { Field } from "./fields.ts";

/** What the table has room for. Without a column, flags stand under the task. */
export interface Columns {
  readonly cameras: readonly Camera[];
  readonly flags: boolean;
  readonly field: Field | undefined;
  readonly length: boolean;
  readonly longest: number;
}

interface Props {
  readonly data: VersionData;
  readonly list: EpisodeList;
  readonly columns: Columns;
  readonly episode: number;
  readonly position: number;
  readonly href: string;
  readonly active: boolean;
  choose(episode: number): void;
}

function shown({ key, values }: Field, episode: number): string {
  const value = values[episode] ?? null;
  return key.startsWith("score.") && value !== null ? reading(Number(value)) : `${value ?? "–"}`;
}

export function Row({ data, list, columns, episode, position, href, active, choose }: Props) {
  const { version, fps } = data.overview;
  const { review } = data;
  const length = list.lengths[episode] ?? 0;
  const corrected = review.changesOf(episode).find((change) => change.kind === "task");
  const task = corrected?.task ?? list.tasks[episode]?.map((at) => list.texts[at]).join(" → ");
  const bad = review.marked.has(episode);
  const flags = <FlagChips flags={data.flags?.[episode]} />;
  return (
    <tr
      class={`${active ? "active" : ""} ${bad ? "bad" : ""}`}
      aria-rowindex={position + 2}
      style={{ top: `${position * ROW}px`, height: `${ROW}px` }}
      onFocusIn={() => choose(episode)}
    >
      <td class="episode">
        <a href={href} aria-label={`Episode ${episode}`} title={task}>
          {episode}
        </a>
      </td>
      <td class="previews">
        {columns.cameras.map((camera) => (
          <Thumbnail key={camera.name} {...{ version, episode, camera }} />
        ))}
      </td>
      <td class="task">
        <span class={corrected ? "text corrected" : "text"}>{task}</span>
        <div class="chips">
          {!columns.flags && flags}
          <LabelChips data={data} episode={episode} trim />
        </div>
      </td>
      {columns.flags && (
        <td class="flags">
          <div class="chips">{flags}</div>
        </td>
      )}
      {columns.field && (
        <td class="value">
          <span class="one-line">{shown(columns.field, episode)}</span>
        </td>
      )}
      {columns.length && (
        <td class="length">
          <span class="figure">
            <span>{grouped(length)}</span>
            <small>{timeSpan(length / fps)}</small>
          </span>
          <span class="bar" style={{ "--share": length / columns.longest }} />
        </td>
      )}
      <td class="mark">
        <label>
          <input
            type="checkbox"
            aria-label={`Mark episode ${episode} as bad`}
            checked={bad}
            onChange={() => review.mark([episode], !bad)}
          />
        </label>
      </td>
    </tr>
  );
}
