import { findColumn, getValue, isValid, makeBatch, valueKey } from "@reelhouse/arrow";
import { groupBy } from "@reelhouse/io";
import { inBlocks } from "@reelhouse/lerobot-folder/model";
import { parseStatsColumn } from "@reelhouse/lerobot-folder/stats";
import { type Field, type RecordBatch, Schema } from "apache-arrow";
import { statsColumn } from "../layout/episode-schema.ts";
import { labelTypeOf } from "../layout/labels.ts";
import { cameraKeys } from "../layout/slots.ts";
import type { Content, DetailSource, Episode } from "../version/content.ts";
import type { Conflicts } from "./conflicts.ts";
import { covers, sameFrames } from "./episode-views.ts";
import type { Carried, Shared } from "./rows.ts";
import {
  awaitTrio,
  changedSide,
  mapTrio,
  otherSide,
  SIDES,
  type Side,
  type Trio,
} from "./three-way.ts";

// Beside its labels and what is computed from its rows, an episode has its cameras' statistics,
// and annotations: a folder's own columns that are no labels, such as ranges of frames.

const isAnnotation = ({ name, type }: Field) => !parseStatsColumn(name) && !labelTypeOf(type);

/** What an episode takes from the side that does not carry it. */
interface Borrowed {
  readonly annotations: boolean;
  readonly cameras: readonly string[];
}

/** One episode's row, with some columns from another's. */
function mixed(own: Episode, other: Episode, { annotations, cameras }: Borrowed): Episode {
  const isBorrowed = (field: Field) =>
    isAnnotation(field)
      ? annotations
      : cameras.includes(parseStatsColumn(field.name)?.feature ?? "");
  const columnsOf = async ({ details }: Episode, borrowed: boolean) => {
    const { schema, data } = await details.source.read([details.episode]);
    return data.children.flatMap((column, at) => {
      const field = schema.fields[at];
      return field && isBorrowed(field) === borrowed ? [{ field, column }] : [];
    });
  };
  const source: DetailSource = {
    vocabularies: own.details.source.vocabularies,
    async read() {
      const columns = [...(await columnsOf(own, false)), ...(await columnsOf(other, true))];
      return makeBatch(
        new Schema(columns.map(({ field }) => field)),
        columns.map(({ column }) => column),
        1,
      );
    },
  };
  const { frames } = (annotations ? other : own).details;
  return { ...own, details: { ...own.details, source, ...(frames && { frames }) } };
}

type Row = { readonly rows: RecordBatch; readonly row: number };

async function rowsOf(episodes: readonly (Episode | undefined)[]): Promise<Map<string, Row>> {
  const found = new Map<string, Row>();
  for (const [source, own] of groupBy(
    episodes.flatMap((one) => one ?? []),
    ({ details }) => details.source,
  )) {
    const rows = await source.read(own.map(({ details }) => details.episode));
    for (const [row, { id }] of own.entries()) found.set(id, { rows, row });
  }
  return found;
}

function annotationsOf({ rows, row }: Row): string {
  const cells = rows.data.children.flatMap((data, at) => {
    const field = rows.schema.fields[at];
    return field && isAnnotation(field) && isValid(data, row)
      ? [[field.name, valueKey(getValue(data, row))]]
      : [];
  });
  return JSON.stringify(cells.sort());
}

function hasStats(found: Row | undefined, camera: string): boolean {
  const column = found && findColumn(found.rows, statsColumn(camera, "mean"));
  return !!column && isValid(column, found.row);
}

/** A trim moves the annotations, so only an untrimmed side's can be compared with the base's. */
function annotator(
  shared: Shared,
  base: Episode | undefined,
  texts: Trio<string | undefined>,
  conflicts: Conflicts,
): Side {
  const { frames, name: episode } = shared;
  if (sameFrames(shared.ours, shared.theirs)) {
    return (
      changedSide({ ...texts, base: texts.base ?? "[]" }) ??
      conflicts.add({ kind: "label", episode }, "change its annotations differently")
    );
  }
  const other = otherSide(frames);
  const changed = sameFrames(base, shared[other]) && texts.base !== texts[other];
  return changed && covers(shared[other], shared[frames]) ? other : frames;
}

/** Gives the carried episodes those details that come from the other side. Returns the ids that take any of theirs. */
export async function mergeDetails(
  contents: Trio<Content>,
  all: readonly Shared[],
  carried: Map<string, Carried>,
  conflicts: Conflicts,
): Promise<Set<string>> {
  const cameras = [...new Set(SIDES.flatMap((side) => cameraKeys(contents[side].info)))];
  const inBase = new Map(contents.base?.episodes.map((episode) => [episode.id, episode]));
  const changed = new Set<string>();
  for (const block of inBlocks(all)) {
    const read = await awaitTrio({
      base: rowsOf(block.map(({ name }) => inBase.get(name.id))),
      ours: rowsOf(block.map(({ ours }) => ours)),
      theirs: rowsOf(block.map(({ theirs }) => theirs)),
    });
    for (const shared of block) {
      const { id } = shared.name;
      const { episode, carrier } = carried.get(id) as Carried;
      const other = otherSide(carrier);
      const rows = mapTrio(read, (found) => found.get(id));
      const texts = mapTrio(rows, (row) => row && annotationsOf(row));
      const giver = annotator(shared, inBase.get(id), texts, conflicts);
      const statsGiver = (camera: string) =>
        shared.givers.get(camera) ??
        (hasStats(rows[other], camera) && !hasStats(rows[carrier], camera) ? other : carrier);
      const borrowed = {
        annotations: giver === other && texts.ours !== texts.theirs,
        cameras: cameras.filter((camera) => statsGiver(camera) === other),
      };
      const fills = cameras.some(
        (camera) => hasStats(rows.theirs, camera) && !hasStats(rows.ours, camera),
      );
      if (fills || (giver === "theirs" && texts.ours !== texts.theirs)) changed.add(id);
      if (!borrowed.annotations && borrowed.cameras.length === 0) continue;
      carried.set(id, { carrier, episode: mixed(episode, shared[other], borrowed) });
    }
  }
  return changed;
}
