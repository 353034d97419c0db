import { InvalidInputError } from "@reelhouse/io";
import { type Difference, describeDifference, typeDifferences } from "../draft/compatibility.ts";
import { type Draft, lineageOf } from "../draft/draft.ts";
import { counted } from "../folder/findings.ts";
import { videoKeys } from "../folder/info.ts";
import type { Destination } from "../history/branch.ts";
import type { OpenedVersion } from "../history/opened.ts";
import { EpisodeIds } from "../identity/episode.ts";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import type { ImportOptions } from "../options.ts";
import { type Outcome, publishChange } from "../publish/publish.ts";
import { Incoming } from "./incoming.ts";
import { Intake } from "./intake.ts";
import type { Source } from "./source.ts";
import { Stock } from "./stock.ts";

export function refuseDifferences(
  found: readonly Difference[],
  parent: OpenedVersion,
  source: string,
): void {
  if (found.length === 0) return;
  const { name } = parent.dataset;
  throw new InvalidInputError(
    "FEATURES_INCOMPATIBLE",
    `${source} does not fit the dataset ${name}`,
    {
      file: source,
      details: found.map((difference) => describeDifference(difference, name, source)),
      hint: "nothing was written; import it under a new dataset name",
    },
  );
}

/** A version equal to the source. Episodes and video that the dataset has are not stored again. */
export async function draftOfSource(
  { findings, revision }: Source,
  intake: Intake,
  parent: OpenedVersion | undefined,
): Promise<Draft> {
  const { recording, vocabularies, episodes } = intake.incoming;
  const { info, schema, infoText, statsText, files } = recording;
  const stock = await Stock.take(parent, videoKeys(info), true);
  const wanted = await intake.want(episodes, stock, await intake.compare(stock));
  return {
    change: `imported ${counted(info.totalEpisodes, "episode")}`,
    info,
    infoText,
    statsText,
    formerStats: [recording.formerStatsText],
    schema,
    episodeSchema: episodeSchemaOf(info, recording.episodeSchema),
    vocabularies,
    episodes(target) {
      const ids = new EpisodeIds();
      // An export that comes back is the same episode, however it had been edited.
      return intake.store(target, wanted, { episode: 0, firstRow: 0 }, (hash, { match }) =>
        ids.take(match?.kind === "content" ? match.episode.id : hash),
      );
    },
    lineage: { ...lineageOf(parent), renames: new Map() },
    files: { files },
    deletedIds: new Set(),
    sourceRevision: revision,
    findings: [...findings],
    warnings: findings,
  };
}

export async function importSource(
  destination: Destination,
  source: Source,
  options: ImportOptions,
): Promise<Outcome> {
  const { recording } = source;
  const plan = async (parent: OpenedVersion | undefined) => {
    if (parent)
      refuseDifferences(typeDifferences(parent.info, recording.info), parent, recording.name);
    const intake = new Intake(await Incoming.identify(recording, new Map(), options));
    return draftOfSource(source, intake, parent);
  };
  return publishChange(destination, { operation: "import", needsSameHead: true, plan }, options);
}
