import type { DatasetVersion, FeatureInfo, VersionReader, Warehouse } from "@reelhouse/lerobot";
import type { Camera, EpisodeList, Overview } from "../messages.ts";

function cameraOf({ name, dtype, shape }: FeatureInfo): Camera[] {
  if (dtype !== "video" && dtype !== "image") return [];
  const channelsFirst = shape.length === 3 && (shape[0] ?? 0) <= 4 && (shape[2] ?? 0) > 4;
  const [height = 0, width = 0] = channelsFirst ? shape.slice(1) : shape;
  const aspect = height > 0 && width > 0 ? width / height : 4 / 3;
  return [{ name, kind: dtype === "video" ? "video" : "images", aspect }];
}

function superseded(version: DatasetVersion, log: readonly DatasetVersion[]) {
  const head = log.find(({ branch }) => branch === version.branch);
  if (!head || head.id === version.id) return undefined;
  const taken = new Set(log.flatMap(({ branch, names }) => [branch, ...names]));
  const base = `cleaned-${version.sequence}`;
  let freeBranch = base;
  for (let attempt = 2; taken.has(freeBranch); attempt++) freeBranch = `${base}-${attempt}`;
  return { head: head.sequence, freeBranch };
}

export async function overviewOf(warehouse: Warehouse, ref: string): Promise<Overview> {
  const { version, fps, robotType, features } = await warehouse.open(ref);
  const log = await warehouse.log(version.dataset);
  return {
    version: { ...version, publishedAt: version.publishedAt.toISOString() },
    location: warehouse.location,
    fps,
    robotType,
    cameras: features.flatMap(cameraOf),
    parent: log.find(({ id }) => id === version.parentId)?.sequence,
    superseded: superseded(version, log),
  };
}

export async function episodeList(reader: VersionReader): Promise<EpisodeList> {
  const episodes = await reader.episodes();
  const numbers = new Map<string, number>();
  const numberOf = (text: string) => {
    const number = numbers.get(text) ?? numbers.size;
    numbers.set(text, number);
    return number;
  };
  const tasks = episodes.map((episode) => episode.tasks.map(numberOf));
  return { texts: [...numbers.keys()], lengths: episodes.map(({ length }) => length), tasks };
}
