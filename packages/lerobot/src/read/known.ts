import type { Warning } from "@reelhouse/lerobot-folder/model";
import { ifSound } from "@reelhouse/table-core/versions";
import type { EpisodeForm } from "../layout/identity/form.ts";
import { type KnownById, KnownEpisodes } from "../layout/identity/known.ts";
import {
  decodeKnown,
  encodeKnown,
  KNOWN_KEY,
  knownPieceName,
} from "../layout/identity/known-format.ts";
import { type Episode, numbered } from "../version/content.ts";
import { OpenedVersion } from "../version/opened.ts";
import { currentForm, hashedSlots } from "./hashes.ts";
import { readValues } from "./rows.ts";

/** These keep every episode of their parent as it is. */
export const ONLY_ADD = ["append", "compact", "stats"];

/** All that a version of layout 1 remembers: ids, and the last content hashes of edited episodes. */
const DELETED_IDS = "deleted-ids";

const cache = new WeakMap<OpenedVersion, Promise<KnownEpisodes>>();

/** What `version` remembers of its episodes. For one of layout 1 that reads their rows. */
export function knownOf(version: OpenedVersion): Promise<KnownEpisodes> {
  const known = cache.get(version) ?? (remembers(version) ? readKnown : learnKnown)(version);
  cache.set(version, known);
  return known;
}

/** As `knownOf`, but of a version of layout 1 it gives only the present content hashes. */
export async function knownWithoutRows(version: OpenedVersion): Promise<KnownEpisodes> {
  if (remembers(version)) return knownOf(version);
  return KnownEpisodes.NONE.with(
    (await version.entries()).map(({ id, contentHash, trimmedFrames: start, length }) => [
      id,
      { state: "present", forms: [{ contentHash, start, length, slots: [], digests: "" }] },
    ]),
  );
}

/** What an export's record says of its `episodes`, and of the deleted ones. */
export async function knownForExport(
  version: OpenedVersion,
  episodes: readonly Episode[],
  withDeleted: boolean,
) {
  const known = await knownOf(version);
  const ids = [...episodes.map(({ id }) => id), ...(withDeleted ? known.idsIn("deleted") : [])];
  const bytes = encodeKnown(new Map(ids.map((id) => [id, known.get(id)])));
  return { [KNOWN_KEY]: Buffer.from(bytes).toString("base64") };
}

/** If the record of `version` is damaged, makes `knownOf` go by the versions that remain. */
export async function relearnIfDamaged(version: OpenedVersion): Promise<Warning[]> {
  if (await ifSound(knownOf(version))) return [];
  const learnt = await learnKnown(version);
  cache.set(
    version,
    Promise.resolve(learnt.with(learnt.idsIn("absent").map((id) => [id, { state: "deleted" }]))),
  );
  return [
    {
      code: "EPISODES_RELEARNT",
      message: `what ${version.ref} remembered of its episodes is damaged, so every episode that only earlier versions have now counts as deleted`,
      hint: "those of dropped versions are forgotten: check the next append with --dry-run",
    },
  ];
}

const remembers = ({ stored }: OpenedVersion) => stored.attachments.has(knownPieceName(0));

async function readKnown({ dataset, stored }: OpenedVersion): Promise<KnownEpisodes> {
  const reads: Promise<Uint8Array | undefined>[] = [];
  while (stored.attachments.has(knownPieceName(reads.length))) {
    reads.push(stored.readAttachment(knownPieceName(reads.length)));
  }
  const pieces: KnownById[] = (await Promise.all(reads)).flatMap((bytes) =>
    bytes ? decodeKnown(bytes) : [],
  );
  const byId = new Map(pieces.flatMap((piece) => [...piece]));
  return new KnownEpisodes(byId, { dataset: dataset.name, versionId: stored.id, pieces });
}

/** Adds the forms of the episodes of `version`. It reads the rows of those that `known` lacks. */
async function withFormsIn(version: OpenedVersion, known: KnownEpisodes) {
  const [ids = [], hashes = []] = await version.entryTexts(["episode_id", "content_hash"]);
  const isNew = ids.map((id, at) => !known.formOf(String(id), String(hashes[at])));
  if (!isNew.includes(true)) return known;
  const content = await version.content();
  const unread = numbered(content.episodes).filter(({ episode }) => isNew[episode]);
  const found: [string, { forms: EpisodeForm[] }][] = [];
  for await (const [episode, values] of readValues(content, unread, hashedSlots(content))) {
    found.push([episode.id, { forms: [currentForm(content, episode, values)] }]);
  }
  return known.with(found);
}

/** Learns the episodes from the versions that remain. A damaged one has nothing to teach. */
async function learnKnown(version: OpenedVersion): Promise<KnownEpisodes> {
  const { dataset, stored } = version;
  const history = (await dataset.versions()).reverse();
  const earlier = history.slice(0, history.findIndex(({ id }) => id === stored.id) + 1);
  const covered = new Set(
    earlier.flatMap(({ operation, parentId }) => (ONLY_ADD.includes(operation) ? [parentId] : [])),
  );
  let known = KnownEpisodes.NONE;
  for (const one of earlier) {
    if (covered.has(one.id) || one.id === stored.id) continue;
    const learnt = OpenedVersion.open(dataset, one).then((opened) => withFormsIn(opened, known));
    known = (await ifSound(learnt)) ?? known;
  }
  known = (await ifSound(withFormsIn(version, known))) ?? known;

  const bytes = await stored.readAttachment(DELETED_IDS);
  const listed = new Set(bytes?.length ? new TextDecoder().decode(bytes).split("\n") : []);
  const hashes = new Set(
    [...known.byId.values()].flatMap(({ forms }) => forms.map(({ contentHash }) => contentHash)),
  );
  const deleted = [...listed].filter((id) => known.byId.has(id) || !hashes.has(id));
  const [present = []] = await version.entryTexts(["episode_id"]);
  return known
    .with(deleted.map((id) => [id, { state: "deleted" }]))
    .with(present.map((id) => [String(id), { state: "present" }]));
}
