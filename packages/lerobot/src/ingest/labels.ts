import { findColumn } from "@reelhouse/arrow";
import { runsOf } from "@reelhouse/io";
import { inBlocks } from "@reelhouse/lerobot-folder/model";
import { Schema } from "apache-arrow";
import {
  type Labels,
  type LabelValue,
  labelFields,
  labelTypeOf,
  labelValues,
  typeOfValue,
  typesAgree,
} from "../layout/labels.ts";
import { dealOut } from "../layout/shares.ts";
import type { Draft } from "../publish/draft.ts";
import { readLabels } from "../read/labels.ts";
import type { Episode } from "../version/content.ts";
import { withLabels } from "../version/labels.ts";
import type { OpenedVersion } from "../version/opened.ts";

/** The labels that the episodes' folders give them, by id. */
async function recordedLabels(episodes: readonly Episode[], names: readonly string[]) {
  const labels = new Map(episodes.map(({ id }) => [id, new Map<string, LabelValue>()]));
  for (const run of runsOf(episodes, (a, b) => a.details.source === b.details.source)) {
    for (const block of inBlocks(run)) {
      const rows = await run[0].details.source.read(block.map(({ details }) => details.episode));
      const columns = names.flatMap((name) => {
        const column = findColumn(rows, name);
        return column && labelTypeOf(column.type) ? [[name, labelValues(column)] as const] : [];
      });
      if (columns.length === 0) break;
      for (const [name, values] of columns) {
        for (const [row, { id }] of block.entries()) {
          const value = values[row] ?? null;
          if (value !== null) labels.get(id)?.set(name, value);
        }
      }
    }
  }
  return labels;
}

/** The draft's columns, and those of the parent's labels whose names are free. */
function withLabelColumns({ episodeSchema }: Draft, parent: OpenedVersion): Schema {
  const taken = new Set(episodeSchema.fields.map(({ name }) => name.toLowerCase()));
  const kept = labelFields(parent.episodeSchema).filter(
    ({ name }) => !taken.has(name.toLowerCase()),
  );
  return new Schema([...episodeSchema.fields, ...kept], episodeSchema.metadata);
}

/**
 * Labels the episodes that a folder has brought, once they have their ids. Each gets back those that
 * it had, and then its part of each split. In an import, which `replaces`, the folder's own come first.
 */
export async function labelNewEpisodes(
  draft: Draft,
  parent: OpenedVersion,
  replaces: boolean,
): Promise<Draft> {
  if (labelFields(parent.episodeSchema).length === 0) return draft;
  const episodeSchema = withLabelColumns(draft, parent);
  const fields = labelFields(episodeSchema);
  const splits = draft.lineage.rules.standing.filter((rule) => rule.kind === "split_label");
  const held: ReadonlyMap<string, Labels> =
    replaces || splits.length > 0 ? await readLabels(parent) : new Map();
  const added = draft.episodes.slice(replaces || draft.base ? 0 : parent.info.totalEpisodes);
  const recorded = await recordedLabels(
    added,
    fields.map(({ name }) => name),
  );

  const patches = new Map(added.map(({ id }) => [id, new Map<string, LabelValue>()]));
  for (const [id, patch] of patches) {
    const former = held.get(id) ?? draft.known.get(id).labels;
    for (const field of fields) {
      const value = former?.get(field.name);
      if (value === undefined || (replaces && recorded.get(id)?.has(field.name))) continue;
      if (typesAgree(labelTypeOf(field.type), typeOfValue(value))) patch.set(field.name, value);
    }
  }
  for (const { label, seed, shares } of splits) {
    if (!fields.some(({ name, type }) => name === label && labelTypeOf(type) === "text")) continue;
    const partOf = (id: string) => patches.get(id)?.get(label) ?? recorded.get(id)?.get(label);
    const open = [...patches.keys()].filter((id) => partOf(id) === undefined);
    const earlier = replaces ? [] : [...held.values()].map((labels) => labels.get(label));
    const taken = [...earlier, ...[...patches.keys()].flatMap((id) => partOf(id) ?? [])];
    for (const [id, part] of dealOut(shares, seed, taken, open)) patches.get(id)?.set(label, part);
  }
  return withLabels({ ...draft, episodeSchema }, patches);
}
