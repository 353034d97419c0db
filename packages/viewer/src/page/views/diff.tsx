import { counted } from "@reelhouse/io/words";
import type { EpisodeChange, EpisodeSummary } from "@reelhouse/lerobot";
import { useEffect } from "preact/hooks";
import type { Camera, Catalogue, Diff, Overview, Version } from "../../messages.ts";
import { apiOf, go, pathOf, refOf } from "../address.ts";
import { grouped } from "../format.ts";
import { useLive, useLoad } from "../load.ts";
import { IconButton } from "../parts/icon.tsx";
import { useKeptScroll, usePaged } from "../parts/place.tsx";
import { Notice, Pending } from "../parts/states.tsx";
import { Thumbnail } from "../parts/thumbnail.tsx";
import { Facts, summaryOf, VersionHeading } from "../parts/version.tsx";
import { type Kind, notesOf, otherChanges, tasksOf } from "./diff-words.ts";

const compare = (from: string, to: string) => go(pathOf(to, "diff", from));

/** One side: any version of any dataset. */
function Choice(props: {
  label: string;
  version: Version;
  datasets: Catalogue["datasets"];
  choose(ref: string): void;
}) {
  const { label, version, datasets, choose } = props;
  const log = useLive<Version[]>(pathOf("-", "api", "log", version.dataset)).value ?? [];
  const options = log.some(({ id }) => id === version.id) ? log : [version, ...log];
  const others = datasets.flatMap(({ name, heads }) =>
    name === version.dataset ? [] : heads.slice(0, 1),
  );
  return (
    <div class="field grow side">
      {label}
      {others.length > 0 && (
        <select
          class="dataset-choice"
          aria-label={`${label} dataset`}
          value={refOf(version)}
          onChange={(event) => choose(event.currentTarget.value)}
        >
          {[version, ...others].map((one) => (
            <option key={one.dataset} value={refOf(one)}>
              {one.dataset}
            </option>
          ))}
        </select>
      )}
      <select
        aria-label={`Compare ${label.toLowerCase()}`}
        value={refOf(version)}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {options.map((one) => (
          <option key={one.id} value={refOf(one)}>
            {refOf(one)} · {summaryOf(one).slice(0, 80)}
          </option>
        ))}
      </select>
    </div>
  );
}

function Episodes(props: {
  kind: Kind;
  version: Version;
  camera: Camera | undefined;
  items: readonly (EpisodeSummary | EpisodeChange)[];
}) {
  const { kind, version, camera, items } = props;
  const [shown, more] = usePaged(kind, items, 20);
  if (items.length === 0) return null;
  return (
    <section class={`changes ${kind}`}>
      <h2>
        {counted(items.length, "episode")} {kind} <small>numbered as in {refOf(version)}</small>
      </h2>
      <ul class="card">
        {shown.map((item) => {
          const [summary, notes] = "after" in item ? [item.after, notesOf(item)] : [item, []];
          const { episode, length } = summary;
          return (
            <li key={episode}>
              {camera && <Thumbnail {...{ version, episode, camera }} />}
              <div class="story">
                <div>
                  <a href={pathOf(refOf(version), "episodes", episode)}>Episode {episode}</a>
                  <span class="one-line">{tasksOf(summary)}</span>
                </div>
                <Facts items={[counted(length, "frame"), ...notes]} />
              </div>
            </li>
          );
        })}
      </ul>
      {more}
    </section>
  );
}

function Changes({ diff, camera }: { diff: Diff; camera: Camera | undefined }) {
  const { from, to } = diff;
  const { added, removed, changed, unchanged } = diff.episodes;
  const others = otherChanges(diff);
  const [shown, more] = usePaged("others", others, 50);
  const { value: earlier, failure } = useLoad<Overview>(apiOf("overview", from));
  // The rows have their final height once their pictures have a place.
  useKeptScroll(Boolean(earlier ?? failure));
  if (added.length + removed.length + changed.length + others.length === 0) {
    const same = from.id === to.id;
    return (
      <Notice icon="check" title={same ? "Nothing to compare with" : "No differences"}>
        <p>
          {same
            ? `Both sides are ${refOf(to)}.`
            : `${refOf(from)} and ${refOf(to)} have the same content.`}
        </p>
      </Notice>
    );
  }
  const totals = {
    added: added.length,
    removed: removed.length,
    changed: changed.length,
    unchanged,
  };
  return (
    <>
      <ul class="tally">
        {Object.entries(totals).map(([kind, total]) => (
          <li key={kind} class={`card ${total > 0 ? kind : "none"}`}>
            <strong>{grouped(total)}</strong> {total === 1 ? "episode" : "episodes"} {kind}
          </li>
        ))}
      </ul>
      <Episodes kind="added" items={added} version={to} camera={camera} />
      <Episodes kind="removed" items={removed} version={from} camera={earlier?.cameras[0]} />
      <Episodes kind="changed" items={changed} version={to} camera={camera} />
      {others.length > 0 && (
        <section class="changes others">
          <h2>Other changes</h2>
          <ul class="card">
            {shown.map(([subject, kind, text], at) => (
              <li key={at} class={kind}>
                <span class="subject">{subject}</span>
                <span class="label">{kind}</span>
                <span>{text}</span>
              </li>
            ))}
          </ul>
          {more}
        </section>
      )}
    </>
  );
}

export function DiffView({ overview, from }: { overview: Overview; from: string }) {
  const { version } = overview;
  const to = refOf(version);
  const load = useLoad<Diff>(pathOf("-", "api", "diff", from, to));
  const datasets = useLoad<Catalogue>("/-/api/datasets").value?.datasets ?? [];
  const pinned = load.value && refOf(load.value.from);
  useEffect(() => {
    if (pinned && pinned !== from) go(pathOf(to, "diff", pinned), "replaceState");
  }, [pinned]);
  // A side that cannot be shown must leave the way to choose another.
  const earlier = load.value?.from ?? (load.failure && version);
  return (
    <div class="page">
      <VersionHeading overview={overview} tab="Changes" />
      {earlier && (
        <div class="filters">
          <Choice
            label="From"
            version={earlier}
            datasets={datasets}
            choose={(ref) => compare(ref, to)}
          />
          <IconButton icon="swap" label="Swap the sides" onClick={() => compare(to, from)} />
          <Choice
            label="To"
            version={version}
            datasets={datasets}
            choose={(ref) => compare(from, ref)}
          />
        </div>
      )}
      {load.value ? (
        <Changes key={`${from} ${to}`} diff={load.value} camera={overview.cameras[0]} />
      ) : (
        <Pending load={load} />
      )}
    </div>
  );
}
