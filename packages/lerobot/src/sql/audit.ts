import { buildColumn, listOf } from "@reelhouse/arrow";
import { once } from "@reelhouse/io";
import { Bool, type DataType, Field, Float64, Int64, Struct, Utf8 } from "apache-arrow";
import type { AuditedEpisode, AuditFinding } from "../audit/report.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { SqlTable } from "./tables.ts";

const [TEXT, COUNT, NUMBER] = [new Utf8(), new Int64(), new Float64()];

const FINDING = [
  ["code", TEXT],
  ["reason", TEXT],
  ["feature", TEXT],
  ["dimension", COUNT],
  ["start", COUNT],
  ["end", COUNT],
] as const;

const cellsOf = (found: AuditFinding) =>
  new Map(FINDING.map(([name]) => [name, found[name] ?? null]));

const COLUMNS = new Map<string, [DataType, (episode: AuditedEpisode) => unknown]>([
  ["episode_index", [COUNT, ({ episodeIndex }) => episodeIndex]],
  ["episode_id", [TEXT, ({ episodeId }) => episodeId]],
  ["flags", [listOf(TEXT), ({ flags }) => flags]],
  [
    "findings",
    [
      listOf(new Struct(FINDING.map(([name, type]) => new Field(name, type, true)))),
      ({ findings }) => findings.map(cellsOf),
    ],
  ],
  ["length", [COUNT, ({ measures }) => measures.length]],
  ["length_ratio", [NUMBER, ({ measures }) => measures.lengthRatio]],
  ["idle_start", [COUNT, ({ measures }) => measures.idleStart]],
  ["idle_end", [COUNT, ({ measures }) => measures.idleEnd]],
  ["idle_middle", [COUNT, ({ measures }) => measures.idleMiddle]],
  ["jump", [NUMBER, ({ measures }) => measures.jump]],
  ["following_error", [NUMBER, ({ measures }) => measures.followingError]],
  ["distance", [NUMBER, ({ measures }) => measures.distance]],
  ["not_finite_frames", [COUNT, ({ measures }) => measures.notFiniteFrames]],
  ["duplicate_of", [COUNT, ({ measures }) => measures.duplicateOf]],
  ["cameras_judged", [new Bool(), ({ measures }) => measures.camerasJudged]],
  ["brightness", [NUMBER, ({ measures }) => measures.brightness]],
]);

/** The audit runs when a query first reads the table. */
export function auditTable(version: OpenedVersion, signal: AbortSignal | undefined): SqlTable {
  const report = once(async () =>
    (await import("../audit/version.ts")).auditVersion(version, { signal }),
  );
  return {
    name: "audit",
    fields: Array.from(COLUMNS, ([name, [type]]) => new Field(name, type, true)),
    rowCount: version.info.totalEpisodes,
    async *read(fields) {
      const { episodes } = await report();
      const columns = fields.map(({ name, type }) =>
        buildColumn(
          type,
          episodes.map((one) => COLUMNS.get(name)?.[1](one)),
        ),
      );
      yield { length: episodes.length, columns };
    },
  };
}
