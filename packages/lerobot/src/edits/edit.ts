import { NotFoundError } from "@reelhouse/io";
import type { Content, Episode } from "../draft/content.ts";
import { type Draft, lineageOf } from "../draft/draft.ts";
import { type Destination, destinationOf } from "../history/branch.ts";
import { OpenedVersion } from "../history/opened.ts";
import type { Ref } from "../history/version.ts";
import type { PublishOptions } from "../options.ts";
import { type NoChange, type Outcome, publishChange } from "../publish/publish.ts";

/** The version that an edit starts from, and the branch that it goes to. */
export interface Editing {
  readonly destination: Destination;
  /** What the user saw. Their episode numbers are of this version. */
  readonly seen: OpenedVersion;
}

export async function beginEdit(ref: Ref, options: PublishOptions): Promise<Editing> {
  const destination = await destinationOf(ref, options);
  const version = destination.parent ?? (await ref.dataset.resolve(ref.version));
  return { destination, seen: await OpenedVersion.open(ref.dataset, version) };
}

/** A version with this content, and otherwise like `parent`. */
export async function draftOf(
  parent: OpenedVersion,
  content: Content,
  change: string,
): Promise<Draft> {
  return {
    ...content,
    change,
    episodes: async () => content.episodes,
    lineage: lineageOf(parent),
    files: { from: parent.stored },
    deletedIds: await parent.deletedIds(),
    formerStats: [parent.stored.columns.stats_json],
  };
}

/** A version equal to `version`, down to the text of its JSON. Its rows are not read. */
export async function copyOf(version: OpenedVersion, change: string): Promise<Draft> {
  const { info, schema, episodeSchema, stored } = version;
  const content = {
    info,
    schema,
    episodeSchema,
    vocabularies: await version.vocabularies(),
    episodes: [],
  };
  return {
    ...(await draftOf(version, content, change)),
    base: { version, segments: () => stored.segments() },
    infoText: stored.columns.info_json,
    statsText: stored.columns.stats_json,
    sourceRevision: stored.columns.source_revision,
  };
}

/** The ids by which an append would know these episodes: as first stored, and as they are now. */
export function knownIds(episodes: readonly Episode[]): string[] {
  return episodes.flatMap(({ id, contentHash }) =>
    id.startsWith(contentHash) ? [id] : [id, contentHash],
  );
}

/** `content`, with the episodes of these numbers replaced. */
export function replaceEpisodes(content: Content, changed: ReadonlyMap<number, Episode>): Content {
  return {
    ...content,
    episodes: content.episodes.map((episode, number) => changed.get(number) ?? episode),
  };
}

/** Publishes an edit. `apply` runs on the version that the user saw, and again on any newer head. */
export function publishEdit(
  { destination, seen }: Editing,
  operation: string,
  options: PublishOptions,
  apply: (parent: OpenedVersion) => Promise<Draft | NoChange>,
): Promise<Outcome> {
  const plan = async (parent: OpenedVersion | undefined) => {
    if (parent) return apply(parent.stored.id === seen.stored.id ? seen : parent);
    throw new NotFoundError(
      "VERSION_DROPPED",
      `${seen.ref} was dropped before it could be changed`,
      {
        hint: `see \`reelhouse log ${seen.dataset.name}\``,
      },
    );
  };
  return publishChange(destination, { operation, plan }, options);
}
