import { counted } from "@reelhouse/io/words";
import type { EpisodeList, Failure, Version } from "../../messages.ts";
import { apiOf, go, pathOf, refOf } from "../address.ts";
import { deleteCommand } from "../commands.ts";
import { capitalised } from "../format.ts";
import { ask } from "../load.ts";
import { Icon } from "../parts/icon.tsx";
import { Command } from "../parts/states.tsx";
import { announce } from "../parts/toast.tsx";
import { readStored, writeStored } from "../stored.ts";
import { marksKey, numbersIn } from "./review.ts";
import type { VersionData } from "./version-data.ts";

/** Marks the same episodes in `head`, under the numbers that it gives them, and shows them. */
async function carryMarks({ list, review }: VersionData, head: Version): Promise<void> {
  const ids = new Set([...review.marked].map((episode) => list?.ids[episode]));
  const later = await ask<EpisodeList>(apiOf("episodes", head));
  const found = later.ids.flatMap((id, episode) => (ids.has(id) ? [episode] : []));
  const key = marksKey(head.id);
  writeStored(key, [...new Set([...numbersIn(readStored(key)), ...found])].join());
  go(`${pathOf(refOf(head))}?marked=1`);
  const gone = review.marked.size - found.length;
  if (gone > 0) announce(`Version ${head.sequence} lacks ${counted(gone, "marked episode")}.`);
}

/** Without `--edit`: the command that deletes the marked episodes. */
export function MarkedBar({ data }: { data: VersionData }) {
  const { overview, review } = data;
  const { version, superseded } = overview;
  const { marked } = review;
  if (marked.size === 0) return null;
  const carry = (head: Version) =>
    carryMarks(data, head).catch(({ message }: Failure) => announce(capitalised(message)));
  return (
    <section class="marked-bar" aria-label="Marked episodes">
      <strong>
        <Icon name="flag" />
        {counted(marked.size, "episode")} marked
      </strong>
      {marked.size >= version.totalEpisodes ? (
        <span class="remark">
          A version needs at least one episode. Unmark one to delete the rest.
        </span>
      ) : (
        <Command text={deleteCommand(overview, marked)} />
      )}
      <button
        type="button"
        class="button quiet"
        onClick={() => review.markMany([...marked], false)}
      >
        Unmark all
      </button>
      {superseded && (
        <p>
          The branch {version.branch} has moved on, and may give these numbers to other episodes, so
          this command starts a new branch.
          <button type="button" class="button" onClick={() => carry(superseded.head)}>
            Mark them in version {superseded.head.sequence}
          </button>
        </p>
      )}
    </section>
  );
}
