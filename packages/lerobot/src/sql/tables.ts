import { buildColumn, getColumn, listOf, schemaFromJson } from "@reelhouse/arrow";
import { readSegment } from "@reelhouse/table-core/versions";
import {
  type Data,
  type DataType,
  Field,
  Int64,
  type RecordBatch,
  TimestampMicrosecond,
  Utf8,
} from "apache-arrow";
import { columnOf } from "../layout/column-map.ts";
import { encodeEntries } from "../layout/episode-entry.ts";
import { fromSlots, restoreColumn, slotNamesOf } from "../layout/feature-columns.ts";
import type { OpenedVersion, TableName } from "../version/opened.ts";
import { type DatasetVersion, describeVersion } from "../version/version.ts";

/** Rows of a table, a column for each field that was asked for. */
export interface Piece {
  readonly length: number;
  readonly columns: readonly Data[];
}

/** One of the tables that a query sees. */
export interface SqlTable {
  readonly name: string;
  readonly fields: readonly Field[];
  /** For the planner. It need not be exact. */
  readonly rowCount: number;
  /** Reads some of `fields`, in row order. */
  read(fields: readonly Field[]): AsyncGenerator<Piece>;
}

/** Files whose reading has begun before their turn: a store is slow to answer, not to send. */
const READ_AHEAD = 8;

async function* inTurn<T>(sources: readonly T[], open: (source: T) => AsyncGenerator<RecordBatch>) {
  const begun: {
    rest: AsyncGenerator<RecordBatch>;
    first: Promise<IteratorResult<RecordBatch>>;
  }[] = [];
  let next = 0;
  try {
    // The window widens as it goes, so that a `LIMIT` opens few files.
    for (let done = 0; done < sources.length; done++) {
      for (; next < sources.length && begun.length <= Math.min(done, READ_AHEAD - 1); next++) {
        const rest = open(sources[next] as T);
        const first = rest.next();
        // The failure is met in its turn, or never if the query ends early.
        first.catch(() => {});
        begun.push({ rest, first });
      }
      const { rest, first } = begun[0] as (typeof begun)[number];
      const { done: empty, value } = await first;
      if (!empty) yield value;
      yield* rest;
      begun.shift();
    }
  } finally {
    await Promise.allSettled(begun.map(({ rest }) => rest.return(undefined)));
  }
}

function framesTable(version: OpenedVersion): SqlTable {
  const { info, schema, stored } = version;
  return {
    name: "frames",
    fields: schema.fields,
    rowCount: info.totalFrames,
    async *read(fields) {
      if (fields.length === 0) return yield { length: info.totalFrames, columns: [] };
      const map = version.columns("frames");
      const slots = fields.flatMap(({ name }) => slotNamesOf(info, name));
      const columns = slots.map((slot) => columnOf(map, slot));
      const [table, segments] = await Promise.all([stored.frames(), stored.segments()]);
      for await (const rows of inTurn(segments, (one) => readSegment(table, one, { columns }))) {
        const values = new Map(slots.map((slot) => [slot, getColumn(rows, columnOf(map, slot))]));
        const { numRows: length } = rows;
        yield { length, columns: fields.map((field) => fromSlots(info, field, values, length)) };
      }
    },
  };
}

function companionTable(
  version: OpenedVersion,
  name: TableName,
  all: readonly Field[],
  rowCount: number,
): SqlTable {
  return {
    name,
    fields: all,
    rowCount,
    async *read(fields) {
      const parts = await version.parts(name);
      if (fields.length === 0) {
        return yield { length: parts.reduce((sum, part) => sum + part.rowCount, 0), columns: [] };
      }
      const map = version.columns(name);
      // An episode's entry is stored under its own names, which the map leaves out.
      const stored = (field: Field) => map.get(field.name) ?? field.name;
      for await (const rows of inTurn(parts, (part) => part.read(fields.map(stored)))) {
        const columns = fields.map((field) => restoreColumn(getColumn(rows, stored(field)), field));
        yield { length: rows.numRows, columns };
      }
    },
  };
}

const [TEXT, COUNT] = [new Utf8(), new Int64()];

const VERSION_COLUMNS = new Map<string, [DataType, (version: DatasetVersion) => unknown]>([
  ["version_id", [TEXT, ({ id }) => id]],
  ["version_sequence", [COUNT, ({ sequence }) => sequence]],
  ["parent_version_id", [TEXT, ({ parentId }) => parentId]],
  ["second_parent_version_id", [TEXT, ({ secondParentId }) => secondParentId]],
  ["status", [TEXT, () => "READY"]],
  ["branch", [TEXT, ({ branch }) => branch]],
  ["names", [listOf(TEXT), ({ names }) => names]],
  ["published_at", [new TimestampMicrosecond("UTC"), (one) => BigInt(+one.publishedAt) * 1000n]],
  ["operation", [TEXT, ({ operation }) => operation]],
  ["change", [TEXT, ({ change }) => change]],
  ["message", [TEXT, ({ message }) => message]],
  ["total_episodes", [COUNT, ({ totalEpisodes }) => totalEpisodes]],
  ["total_frames", [COUNT, ({ totalFrames }) => totalFrames]],
  ["frames_snapshot_id", [COUNT, ({ framesSnapshotId }) => framesSnapshotId]],
]);

function versionsTable({ dataset, stored }: OpenedVersion): SqlTable {
  return {
    name: "versions",
    fields: Array.from(VERSION_COLUMNS, ([name, [type]]) => new Field(name, type, true)),
    rowCount: stored.sequence,
    async *read(fields) {
      const versions = (await dataset.log(stored.id)).map((one) => describeVersion(dataset, one));
      const columns = fields.map(({ name, type }) =>
        buildColumn(
          type,
          versions.map((one) => VERSION_COLUMNS.get(name)?.[1](one)),
        ),
      );
      yield { length: versions.length, columns };
    },
  };
}

/** Making them reads nothing. */
export function tablesOf(version: OpenedVersion): SqlTable[] {
  const { info, episodeSchema, stored, extra } = version;
  const episodes = [...encodeEntries(info, []).schema.fields, ...episodeSchema.fields];
  const vocabulary = (name: TableName, json: string | undefined) =>
    json === undefined
      ? []
      : [companionTable(version, name, schemaFromJson(json).fields, info.totalEpisodes)];
  return [
    framesTable(version),
    companionTable(version, "episodes", episodes, info.totalEpisodes),
    ...vocabulary("tasks", stored.columns.tasks_schema_json),
    ...vocabulary("subtasks", extra.schemas.subtasks),
    versionsTable(version),
  ];
}
