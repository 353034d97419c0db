import { counted, timeSpan } from "@reelhouse/io/words";
import { useEffect } from "preact/hooks";
import type { EpisodeRows } from "../../messages.ts";
import { apiOf, go, pathOf, refOf, searchOf } from "../address.ts";
import { grouped } from "../format.ts";
import { useKeys } from "../keys.ts";
import { lastOpened } from "../list/cursor.ts";
import { useLoad } from "../load.ts";
import { GoTo } from "../parts/go-to.tsx";
import { Icon } from "../parts/icon.tsx";
import { Notice, Pending } from "../parts/states.tsx";
import { Facts, Labels, Newer } from "../parts/version.tsx";
import { useSelection, type VersionData } from "../review/version-data.ts";
import { Stage } from "./stage.tsx";

interface Props {
  readonly data: VersionData;
  readonly query: URLSearchParams;
}

/** Unlike its number, an episode's id is the same in every version. It gives way to the number. */
function ById({ data, query, id }: Props & { id: string }) {
  const ref = refOf(data.overview.version);
  const episode = data.review.numberOf(id);
  useEffect(() => {
    if (episode !== undefined)
      go(pathOf(ref, "episodes", episode) + searchOf(query), "replaceState");
  }, [episode]);
  if (!data.list || episode !== undefined) return <Pending load={data.listing} />;
  return (
    <Notice icon="search" title={`${ref} does not have this episode`}>
      <a class="button" href={pathOf(ref) + searchOf(query, { frame: "" })}>
        Its episodes
      </a>
    </Notice>
  );
}

function ByNumber({ data, query, episode }: Props & { episode: number }) {
  const { overview, list, review } = data;
  const { version, fps, robotType, editable } = overview;
  const load = useLoad<EpisodeRows>(apiOf("rows", version, episode));
  const search = searchOf(query, { frame: "" });
  // The neighbours are those of the list that the user came from, whatever is marked or labelled here.
  const listed = useSelection(data, query, episode);
  const at = listed.indexOf(episode);
  const [previous, next] = [-1, 1].map((step) => {
    const other = at < 0 ? undefined : listed[at + step];
    return other === undefined ? undefined : pathOf(refOf(version), "episodes", other) + search;
  });
  const exists = episode < version.totalEpisodes;
  const bad = review.marked.has(episode);
  const mark = () => exists && review.mark([episode], !bad);
  useEffect(() => void lastOpened.set(version.id, episode), [episode]);
  useKeys({
    p: () => previous && go(previous),
    n: () => next && go(next),
    x: mark,
    Escape: () => go(pathOf(refOf(version)) + search),
  });
  if (!exists) return <Pending load={load} />;

  const length = list?.lengths[episode] ?? load.value?.length;
  const size = length ? [counted(length, "frame"), `${timeSpan(length / fps)} at ${fps} fps`] : [];
  const purpose = editable ? "for deletion" : "as bad";
  const id = list?.ids[episode];
  return (
    <div class="page wide">
      <header class="episode-heading">
        <div class="title">
          <h1>Episode {episode}</h1>
          <Labels version={version} />
          <Facts items={[...size, robotType]} />
          {id && <Newer overview={overview} rest={pathOf("episodes", id) + search} />}
        </div>
        <button type="button" class="button flag" aria-pressed={bad} onClick={mark}>
          <Icon name={editable ? "trash" : "flag"} />
          <span>
            {bad ? "Marked" : "Mark"} <span class="purpose">{purpose}</span>
          </span>
        </button>
        <GoTo version={version} search={search} />
        <nav class="pager" aria-label="Episodes">
          <a class="button" href={previous} aria-label="Previous episode" title="Previous (p)">
            <Icon name="back" />
          </a>
          {at >= 0 && `${grouped(at + 1)} of ${grouped(listed.length)}`}
          <a class="button" href={next} aria-label="Next episode" title="Next (n)">
            <Icon name="forward" />
          </a>
        </nav>
      </header>
      {load.value && (list || !editable) ? (
        <Stage key={episode} {...{ data, episode }} rows={load.value} />
      ) : (
        <Pending load={load.value ? data.listing : load} />
      )}
    </div>
  );
}

/** `subject` is an episode's number or its id. */
export function EpisodeView({ subject, ...props }: Props & { subject: string }) {
  if (/^\d{1,15}$/.test(subject)) return <ByNumber {...props} episode={Number(subject)} />;
  return <ById {...props} id={subject} />;
}
