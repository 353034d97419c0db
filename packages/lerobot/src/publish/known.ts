import { type Attachment, mergeStart } from "@reelhouse/table-core/versions";
import type { EpisodeForm } from "../layout/identity/form.ts";
import type { KnownById, KnownChange, KnownEpisodes } from "../layout/identity/known.ts";
import { encodeKnown, knownPieceName } from "../layout/identity/known-format.ts";
import { labelFields } from "../layout/labels.ts";
import { shareOf } from "../layout/rules.ts";
import { readLabels } from "../read/labels.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Draft } from "./draft.ts";
import type { FramesWriter } from "./frames-writer.ts";

/** Pieces of half as many episodes are merged no further, so that an append writes little. */
const PIECE_EPISODES = 4000;

const PRESENT = { state: "present", labels: new Map(), side: "any" } as const;

/** What the parent's episodes that the draft lacks need in order to come back as they were. */
async function departures(
  { pending, dataset }: FramesWriter,
  { base, episodes, lineage, known }: Draft,
): Promise<KnownChange[]> {
  if (base || !pending.parent) return [];
  const parent = new OpenedVersion(dataset, pending.parent);
  const side = shareOf(lineage.rules) && "own";
  if (!side && labelFields(parent.episodeSchema).length === 0) return [];
  const ids = new Set(episodes.map(({ id }) => id));
  return [...(await readLabels(parent))].flatMap(([id, own]): KnownChange[] => {
    if (ids.has(id)) return [];
    // A merged branch may have labelled the episode before it deleted it.
    return [[id, { labels: new Map([...own, ...(known.get(id).labels ?? [])]), side }]];
  });
}

/** The draft's episodes are present, with these `forms`, and those that it has lost are deleted. */
function upToDate(
  { known, base, episodes }: Draft,
  forms: ReadonlyMap<string, EpisodeForm>,
): KnownEpisodes {
  const ids = new Set(episodes.map(({ id }) => id));
  const lost = base ? [] : known.idsIn("present").filter((id) => !ids.has(id));
  return known.with([
    ...lost.map((id) => [id, { state: "deleted" }] as const),
    ...[...ids].map((id) => [id, PRESENT] as const),
    ...[...forms].map(([id, form]) => [id, { forms: [form] }] as const),
  ]);
}

/** The pieces that hold `byId`: the first of `stored`, and then at most one new piece. */
function piecesFor(byId: KnownById, stored: readonly KnownById[]): KnownById[] {
  const before = new Map(stored.flatMap((piece) => [...piece]));
  const changed = new Map([...byId].filter(([id, episode]) => before.get(id) !== episode));
  const sizes = [...stored.map(({ size }) => size), changed.size];
  const mostlyStale = sizes.reduce((sum, size) => sum + size) >= 2 * byId.size;
  if (mostlyStale || [...before.keys()].some((id) => !byId.has(id))) return [byId];
  if (changed.size === 0) return [...stored];
  const start = mergeStart(sizes, { fanIn: 8, limit: PIECE_EPISODES, strict: true });
  const last = new Map([...stored.slice(start), changed].flatMap((piece) => [...piece]));
  return [...stored.slice(0, start), last];
}

/** Stores what the version knows of its episodes. `forms` are those that `draft.known` lacks. */
export async function writeKnown(
  writer: FramesWriter,
  draft: Draft,
  forms: ReadonlyMap<string, EpisodeForm>,
): Promise<Map<string, Attachment>> {
  const { pending, dataset } = writer;
  const { byId, origin } = upToDate(draft, forms).with(await departures(writer, draft));
  const from = [pending.parent, draft.base?.version.stored].find(
    (version) => version && version.id === origin?.versionId && dataset.name === origin.dataset,
  );
  const stored = (from && origin?.pieces) ?? [];
  const attachments = new Map<string, Attachment>();
  for (const [at, piece] of piecesFor(byId, stored).entries()) {
    const name = knownPieceName(at);
    const attachment =
      from && piece === stored[at]
        ? pending.keepAttachment(from, name)
        : await pending.writeAttachment(encodeKnown(piece, true));
    attachments.set(name, attachment);
  }
  return attachments;
}
