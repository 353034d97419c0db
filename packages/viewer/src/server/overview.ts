import { mapConcurrently } from "@reelhouse/io";
import type {
  DatasetVersion,
  EpisodeInfo,
  FeatureInfo,
  VersionReader,
  Warehouse,
} from "@reelhouse/lerobot";
import type { Camera, EpisodeList, LogEntry, Overview, Version } from "../messages.ts";

function cameraOf({ name, dtype, shape }: FeatureInfo): Camera[] {
  if (dtype !== "video" && dtype !== "image") return [];
  const channelsFirst = shape.length === 3 && (shape[0] ?? 0) <= 4 && (shape[2] ?? 0) > 4;
  const [height = 0, width = 0] = channelsFirst ? shape.slice(1) : shape;
  const aspect = height > 0 && width > 0 ? width / height : 4 / 3;
  return [{ name, kind: dtype === "video" ? "video" : "images", aspect }];
}

export function versionOf(version: DatasetVersion): Version {
  return { ...version, publishedAt: version.publishedAt.toISOString() };
}

function superseded(version: DatasetVersion, log: readonly DatasetVersion[]) {
  const head = log.find(({ branch }) => branch === version.branch);
  if (!head || head.sequence <= version.sequence) return undefined;
  const taken = new Set(log.flatMap(({ branch, names }) => [branch, ...names]));
  const base = `cleaned-${version.sequence}`;
  let freeBranch = base;
  for (let attempt = 2; taken.has(freeBranch); attempt++) freeBranch = `${base}-${attempt}`;
  return { head: versionOf(head), freeBranch };
}

/** Its parent or, if that is dropped, the nearest ancestor that is left. */
async function predecessor(
  warehouse: Warehouse,
  { dataset, id, parentId, branch }: DatasetVersion,
  byId: ReadonlyMap<string, DatasetVersion>,
): Promise<DatasetVersion | undefined> {
  if (parentId === undefined || byId.has(parentId)) return byId.get(parentId ?? "");
  const ancestors = (await warehouse.log(`${dataset}@${id}`)).slice(1);
  return ancestors.find((ancestor) => ancestor.branch === branch) ?? ancestors[0];
}

const versionsById = (log: readonly DatasetVersion[]) => new Map(log.map((one) => [one.id, one]));

export async function historyOf(warehouse: Warehouse, dataset: string): Promise<LogEntry[]> {
  const log = await warehouse.log(dataset);
  const byId = versionsById(log);
  return mapConcurrently(log, async (version) => {
    return { ...versionOf(version), follows: (await predecessor(warehouse, version, byId))?.id };
  });
}

export async function overviewOf(
  warehouse: Warehouse,
  ref: string,
  editable: boolean,
): Promise<Overview> {
  const { version, fps, robotType, features } = await warehouse.open(ref);
  const log = await warehouse.log(version.dataset);
  return {
    version: versionOf(version),
    location: warehouse.location,
    fps,
    robotType,
    cameras: features.flatMap(cameraOf),
    parent: (await predecessor(warehouse, version, versionsById(log)))?.sequence,
    superseded: superseded(version, log),
    editable,
  };
}

/** Listing takes time in proportion to all the episodes, and is needed for each one. */
const listings = new WeakMap<VersionReader, readonly EpisodeInfo[]>();

export async function episodesOf(reader: VersionReader): Promise<readonly EpisodeInfo[]> {
  const episodes = listings.get(reader) ?? (await reader.episodes());
  listings.set(reader, episodes);
  return episodes;
}

export async function episodeList(reader: VersionReader): Promise<EpisodeList> {
  const episodes = await episodesOf(reader);
  const numbers = new Map<string, number>();
  const numberOf = (text: string) => {
    const number = numbers.get(text) ?? numbers.size;
    numbers.set(text, number);
    return number;
  };
  const tasks = episodes.map((episode) => episode.tasks.map(numberOf));
  return {
    texts: [...numbers.keys()],
    lengths: episodes.map(({ length }) => length),
    tasks,
    ids: episodes.map(({ id }) => id),
    labels: reader.labels.map(({ name, type }) => ({
      name,
      type,
      values: episodes.map(({ labels }) =>
        Object.hasOwn(labels, name) ? `${labels[name]}` : null,
      ),
    })),
  };
}
