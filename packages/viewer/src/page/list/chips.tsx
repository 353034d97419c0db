import { groupBy } from "@reelhouse/io";
import type { Flag } from "../../messages.ts";
import { flagLabel, frameRange } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { ICONS, wordsOf } from "../review/change-words.ts";
import type { VersionData } from "../review/version-data.ts";

/** Idling is common and cheap to mend, so it is told apart from the faults. */
export const toneOf = ({ code }: Pick<Flag, "code">) => (code === "IDLE" ? "idle" : "fault");

/** One chip for each kind of flag, the faults first. */
export function FlagChips({ flags = [] }: { flags: readonly Flag[] | undefined }) {
  const kinds = [...groupBy(flags, ({ code }) => code)].sort(
    ([a], [b]) => Number(a === "IDLE") - Number(b === "IDLE"),
  );
  return (
    <>
      {kinds.map(([code, own]) => (
        <span
          key={code}
          class={`label ${toneOf({ code })}`}
          title={own.map((flag) => `${flag.reason} (${frameRange(flag)})`).join("\n")}
        >
          {flagLabel(code)}
        </span>
      ))}
    </>
  );
}

/** An episode's unpublished labels and trim, and then its other labels. */
export function LabelChips(props: { data: VersionData; episode: number; trim: boolean }) {
  const { data, episode, trim } = props;
  const changes = data.review
    .changesOf(episode)
    .filter((change) => change.kind === "label" || (trim && change.kind === "trim"));
  const changed = changes.flatMap((change) => (change.kind === "label" ? [change.name] : []));
  const labels = (data.list?.labels ?? []).filter(
    ({ name, values }) => (values[episode] ?? null) !== null && !changed.includes(name),
  );
  return (
    <>
      {changes.map((change) => (
        <span key={wordsOf(change)} class="label unpublished" title="Not published yet">
          <Icon name={ICONS[change.kind]} />
          <span class="one-line">{wordsOf(change)}</span>
        </span>
      ))}
      {labels.map(({ name, values }) => (
        <span key={name} class="label" title={`${name} = ${values[episode]}`}>
          <span class="one-line">
            {name} = {values[episode]}
          </span>
        </span>
      ))}
    </>
  );
}
