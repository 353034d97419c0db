import { type ByteSource, bytesSource, InvalidInputError, wrongArgument } from "@reelhouse/io";
import { openFile } from "@reelhouse/io/node";
import { recordingOfEpisode, type VideoOpener } from "@reelhouse/lerobot-folder";
import type { Feature, FeatureDescription } from "@reelhouse/lerobot-folder/model";
import type { RecordBatch, Table } from "apache-arrow";
import { nameAfter } from "../layout/rules.ts";
import type { AppendOptions } from "../options.ts";
import type { Destination } from "../version/branch.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import { rulesOf } from "../version/rules.ts";
import { ingestSources } from "./ingest.ts";
import { DIRECT } from "./runner.ts";

/** One take, as a recorder has it. */
export interface NewEpisode {
  /** One row a step. LeRobot's index columns are filled in, and `timestamp` if it is absent. */
  readonly rows: Table | RecordBatch;
  /** One text, or one for each row. */
  readonly task: string | readonly string[];
  /** For each camera an MP4 with one frame a row: its path, its bytes, or a way to open it. */
  readonly videos?:
    | Readonly<Record<string, string | Uint8Array | (() => Promise<ByteSource>)>>
    | undefined;
  /** Needed only for a dataset's first episode. */
  readonly fps?: number | undefined;
  readonly robotType?: string | undefined;
  /** As in `info.json`. What is left out is taken from the dataset, or inferred from the values. */
  readonly features?: Readonly<Record<string, FeatureDescription>> | undefined;
  /** The cameras' pixel statistics, as in `stats.json`. Nothing decodes video to get them. */
  readonly stats?: Readonly<Record<string, Readonly<Record<string, unknown>>>> | undefined;
}

function openerOf(camera: string, video: NonNullable<NewEpisode["videos"]>[string]): VideoOpener {
  if (typeof video === "string") return () => openFile(video);
  return video instanceof Uint8Array ? () => bytesSource(video, camera) : video;
}

/** Whether rows may hold something else under this name than the dataset does, which rules then turn into it. */
function isReshaped(head: OpenedVersion | undefined, name: string): boolean {
  return rulesOf(head).standing.some(
    (rule) => (rule.kind === "select" && rule.feature === name) || nameAfter([rule], name) !== name,
  );
}

export async function appendEpisode(
  destination: Destination,
  episode: NewEpisode,
  options: AppendOptions,
): Promise<Outcome> {
  if (!episode?.rows?.schema) {
    const hint =
      'give { rows, task, fps }, and make the rows with tableFromArrays of "apache-arrow"';
    throw wrongArgument("Arrow rows", episode?.rows, hint);
  }
  const { dataset, parent } = destination;
  const head = parent && (await OpenedVersion.open(dataset, parent));
  const info = head?.info;
  const { rows, task, videos = {}, fps = info?.fps, robotType = info?.robotType, stats } = episode;
  if (fps === undefined) {
    throw new InvalidInputError(
      "EPISODE_INVALID",
      `the first episode of ${dataset.name} has no fps`,
      {
        hint: "give the rows' rate as `fps`",
      },
    );
  }
  const given = new Set([...rows.schema.names, ...Object.keys(videos)]);
  const features = new Map<string, Feature | FeatureDescription>([
    ...[...(info?.features ?? [])].filter(([name]) => given.has(name) && !isReshaped(head, name)),
    ...Object.entries(episode.features ?? {}),
  ]);
  const openers = new Map(
    Object.entries(videos).map(([camera, video]) => [camera, openerOf(camera, video)]),
  );
  const source = await recordingOfEpisode({ fps, robotType, features, stats }, rows, task, openers);
  return ingestSources("append", destination, [source], DIRECT, options);
}
