import { render } from "preact";
import { followLinks, hideToken, useAddress } from "./address.ts";
import { EpisodeView } from "./episode/episode.tsx";
import { EpisodesView } from "./list/episodes.tsx";
import { Shell } from "./parts/shell.tsx";
import { Notice } from "./parts/states.tsx";
import { WithVersion } from "./parts/version.tsx";
import { Workspace } from "./review/workspace.tsx";
import { DatasetsView } from "./views/datasets.tsx";
import { DiffView } from "./views/diff.tsx";
import { HistoryView } from "./views/history.tsx";

function View() {
  const { parts, query } = useAddress();
  const [ref, view, subject = ""] = parts;
  if (ref === undefined) return <DatasetsView />;
  if (view === undefined && !ref.includes("@")) return <HistoryView key={ref} dataset={ref} />;
  const isEpisode = view === "episodes";
  if (view !== undefined && (parts.length !== 3 || !(isEpisode || view === "diff"))) {
    return (
      <Notice icon="search" title="There is no such page">
        <a class="button" href="/">
          All datasets
        </a>
      </Notice>
    );
  }
  return (
    <WithVersion reference={ref}>
      {(overview) =>
        view === "diff" ? (
          <DiffView overview={overview} from={subject} />
        ) : (
          <Workspace key={overview.version.id} overview={overview}>
            {(data) =>
              isEpisode ? (
                <EpisodeView data={data} subject={subject} query={query} />
              ) : (
                <EpisodesView data={data} query={query} />
              )
            }
          </Workspace>
        )
      }
    </WithVersion>
  );
}

hideToken();
followLinks();
render(
  <Shell>
    <View />
  </Shell>,
  document.getElementById("app") ?? document.body,
);
