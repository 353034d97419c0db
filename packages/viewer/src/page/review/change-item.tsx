import { type Change, keyOf } from "../../changes.ts";
import type { Conflict } from "../../messages.ts";
import { pathOf, refOf, searchOf } from "../address.ts";
import { capitalised } from "../format.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { announce } from "../parts/toast.tsx";
import { ICONS, wordsOf } from "./change-words.ts";
import type { VersionData } from "./version-data.ts";

export function ChangeItem(props: {
  data: VersionData;
  change: Change;
  conflict: Conflict | undefined;
}) {
  const { data, change, conflict } = props;
  const { review, overview } = data;
  const { update } = review.pending;
  const number = review.numberOf(change.episodeId);
  const words = wordsOf(change);
  const episode = `episode ${number ?? change.episode}`;
  const href =
    number === undefined
      ? pathOf(`${overview.version.dataset}@${change.madeOn}`, "episodes", change.episode)
      : pathOf(refOf(overview.version), "episodes", number) +
        searchOf(new URLSearchParams(location.search), { frame: "" });
  const takeBack = () => {
    update([keyOf(change)]);
    announce(`Took back a change of ${episode}.`, () => update([change]));
  };
  const again = conflict?.again;
  return (
    <li class={conflict && "conflict"}>
      <Icon name={ICONS[change.kind]} />
      <div>
        <a href={href}>{capitalised(episode)}</a>
        {data.list && number === undefined && <small> of another version</small>}
        <p title={words}>{words}</p>
        {conflict && <p class="why">{capitalised(conflict.message)}.</p>}
        {again && (
          <button type="button" class="button" onClick={() => update([{ ...change, ...again }])}>
            Keep mine
          </button>
        )}
      </div>
      <IconButton icon="close" label={`Take back: ${words}, ${episode}`} onClick={takeBack} />
    </li>
  );
}
