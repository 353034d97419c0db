import { counted } from "@reelhouse/io/words";
import { useState } from "preact/hooks";
import { type Change, keyOf } from "../../changes.ts";
import type { Failure, Version } from "../../messages.ts";
import { pathOf, refOf } from "../address.ts";
import { capitalised, grouped } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { usePaged } from "../parts/place.tsx";
import { Explanation } from "../parts/states.tsx";
import { announce } from "../parts/toast.tsx";
import { summaryOf } from "../parts/version.tsx";
import { useStored } from "../stored.ts";
import { ChangeItem } from "./change-item.tsx";
import { MAX_TEXT_LENGTH } from "./change-list.ts";
import { wordsOf } from "./change-words.ts";
import { usePublishing } from "./publishing.ts";
import type { VersionData } from "./version-data.ts";

function Trouble({ failure }: { failure: Failure }) {
  // The library's hint for a conflict speaks of the command line.
  const hint = failure.conflicts ? "settle each that is marked, and publish again" : failure.hint;
  return (
    <div class="trouble" role="alert">
      <Explanation failure={{ ...failure, message: capitalised(failure.message), hint }} />
    </div>
  );
}

function LastPublished(props: { version: Version; undoing: boolean; undo(): void }) {
  const { version, undoing, undo } = props;
  const diff = pathOf(refOf(version), "diff", `${version.dataset}@${version.parentId}`);
  return (
    <div class="published">
      <Icon name="check" />
      <a href={diff} title={version.change}>
        <strong>Published version {version.sequence}</strong>
        <span class="one-line">{summaryOf(version)}</span>
      </a>
      <button type="button" class="button" disabled={undoing} onClick={undo}>
        {undoing ? "Undoing…" : "Undo"}
      </button>
    </div>
  );
}

/** With `--edit`: the changes that wait, newest first, and the way to publish them. */
export function ReviewPanel({ data }: { data: VersionData }) {
  const { version, location } = data.overview;
  const { changes, published, update, failure: unsaved } = data.review.pending;
  const { run, busy, conflictOf, conflicting, failure } = usePublishing(data);
  const [message, setMessage] = useStored(`message ${location} ${version.dataset}`);
  const [unfolded, setUnfolded] = useState(false);
  const rest = changes.filter((change) => !conflictOf(change)).reverse();
  const [shown, more] = usePaged("changes", [...conflicting, ...rest], 50);

  const takeBack = (some: readonly Change[]) => {
    update(some.map(keyOf));
    announce(`Took back ${counted(some.length, "change")}.`, () => update(some));
  };
  const publish = async (event: Event) => {
    event.preventDefault();
    (document.activeElement as HTMLElement | null)?.blur();
    if (await run("publish", message)) setMessage(() => "");
    else setUnfolded(true);
  };
  const [last] = rest;
  const doomed = conflicting.length > 0 ? conflicting : changes;
  return (
    <aside class={`review ${unfolded ? "unfolded" : ""}`} aria-label="Unpublished changes">
      <header>
        <h2>
          Unpublished <span class="count">{grouped(changes.length)}</span>
        </h2>
        <span class="latest one-line">
          {last &&
            `Episode ${data.review.numberOf(last.episodeId) ?? last.episode}: ${wordsOf(last)}`}
        </span>
        {changes.length > 0 && (
          <button type="button" class="button quiet all" onClick={() => takeBack(doomed)}>
            {conflicting.length > 0 ? "Take back conflicts" : "Take back all"}
          </button>
        )}
        <button
          type="button"
          class="button fold"
          aria-expanded={unfolded}
          onClick={() => setUnfolded(!unfolded)}
        >
          {unfolded ? "Hide" : "Show"}
        </button>
      </header>
      {failure && <Trouble failure={failure} />}
      {unsaved && !failure && <Trouble failure={unsaved} />}
      <div class="waiting">
        <ul>
          {shown.map((change) => (
            <ChangeItem key={keyOf(change)} {...{ data, change }} conflict={conflictOf(change)} />
          ))}
        </ul>
        {more}
        {changes.length === 0 && (
          <p class="empty">
            Labels, trims, tasks and deletions gather here. Nothing in the dataset changes until you
            publish them, as one version of {version.branch}.
          </p>
        )}
      </div>
      {published && (
        <LastPublished version={published} undoing={busy === "undo"} undo={() => run("undo")} />
      )}
      <form onSubmit={publish}>
        <label class="field">
          <input
            placeholder="Message (optional)"
            aria-label="Message"
            maxLength={MAX_TEXT_LENGTH}
            value={message}
            onInput={({ currentTarget }) => setMessage(() => currentTarget.value)}
            onKeyDown={({ key, currentTarget }) => key === "Escape" && currentTarget.blur()}
          />
        </label>
        <button type="submit" class="button strong" disabled={changes.length === 0 || !!busy}>
          {busy === "publish" ? "Publishing…" : "Publish"}
        </button>
      </form>
    </aside>
  );
}
