import { Icon } from "../parts/icon.tsx";
import { Notice, Pending } from "../parts/states.tsx";
import { VersionHeading } from "../parts/version.tsx";
import { useSelection, type VersionData } from "../review/version-data.ts";
import { useStored } from "../stored.ts";
import { Filters } from "./filters.tsx";
import { needs } from "./selection.ts";
import { AuditState, Summary } from "./summary.tsx";
import { EpisodeTable } from "./table.tsx";

/** In a window that is less tall, the overview would leave the list too few rows. */
const ROOMY = "(height >= 780px) and (width >= 720px)";

export function EpisodesView({ data, query }: { data: VersionData; query: URLSearchParams }) {
  const { overview, list, listing, flags, audit, scores } = data;
  const episodes = useSelection(data, query);
  const [chosen, choose] = useStored("overview");
  const summarised = chosen ? chosen === "shown" : matchMedia(ROOMY).matches;
  const body = () => {
    if (!list) return <Pending load={listing} />;
    if (query.has("flag") && !flags) return <AuditState audit={audit} />;
    if (needs(query, "score.") && !scores.value) return <Pending load={scores} />;
    if (episodes.length > 0) return <EpisodeTable {...{ data, list, episodes, query }} />;
    return (
      <Notice icon="search" title="No episode matches">
        <a class="button" href={location.pathname}>
          Clear the filters
        </a>
      </Notice>
    );
  };
  return (
    <div class="page filled">
      <VersionHeading overview={overview} tab="Episodes">
        <button
          type="button"
          class="button quiet"
          aria-expanded={summarised}
          onClick={() => choose(() => (summarised ? "hidden" : "shown"))}
        >
          <Icon name="chart" />
          Overview
        </button>
      </VersionHeading>
      {list && summarised && <Summary {...{ data, list, query }} />}
      {list && <Filters {...{ data, list, query }} matches={episodes.length} />}
      {body()}
    </div>
  );
}
