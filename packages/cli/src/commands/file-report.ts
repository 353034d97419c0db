import { byteSize, counted } from "@reelhouse/io/words";
import type {
  FileReport,
  Mp4Report,
  RowsReport,
  VideoPackReport,
} from "@reelhouse/lerobot/inspect";
import { type Cell, columns, snakeCase } from "../terminal/text.ts";

/** A longer list is cut, except in JSON. */
const MAX_ROWS = 200;

/** Field names as the command line spells them. Maps hold users' keys, and stay as they are. */
function snakeCased(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(snakeCased);
  if (typeof value !== "object" || value === null || value instanceof Map) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [snakeCase(key), snakeCased(item)]),
  );
}

export function reportJson(file: string, report: FileReport): unknown {
  return snakeCased({ file, format: report.kind, ...report });
}

function table(header: readonly string[], rows: readonly (readonly Cell[])[]): string[] {
  if (rows.length === 0) return [];
  const shown = rows.slice(0, MAX_ROWS);
  const filled = header.flatMap((_, i) => (i === 0 || shown.some((row) => row[i] !== "") ? i : []));
  const cells = [header, ...shown].map((row) => filled.map((i) => row[i] ?? ""));
  const more = rows.length - shown.length;
  return [
    "",
    ...columns(cells),
    ...(more ? [`… ${counted(more, "more", "more")}; see --json`] : []),
  ];
}

const properties = (pairs: readonly (readonly [string, string | number | boolean])[]) =>
  columns(pairs.map(([key, value]) => [`  ${key.replaceAll("_", " ")}`, String(value)]));

function rowsLines({ schema, layout, rowGroups, metadata }: RowsReport): string[] {
  const settings = Object.entries(layout.properties).map(
    ([key, value]) => [key, value === "\t" ? "tab" : value] as const,
  );
  if (metadata.size > 0) settings.push(["metadata", [...metadata.keys()].join(", ")]);
  return [
    ...properties(settings),
    ...table(
      ["column", "type", "nulls"],
      schema.map(({ name, type, nullable }) => [name, type, nullable ? "" : "never"]),
    ),
    ...table(
      ["stored column", "bytes", "uncompressed", "encodings"],
      (layout.columns ?? []).map(({ name, storedBytes = "", rawBytes = "", encodings = [] }) => [
        name,
        storedBytes,
        rawBytes,
        encodings.join(", "),
      ]),
    ),
    ...table(
      ["row group", "first row", "rows", "bytes"],
      rowGroups.map(({ firstRow, rows, bytes }, index) => [index, firstRow, rows, bytes]),
    ),
  ];
}

const rounded = (value: number) => Number(value.toFixed(3));

function trackText(track: Omit<Mp4Report, "kind" | "bytes">): string {
  const { codec, width, height, frames, keyframes, fps, seconds, hasSound } = track;
  const length = `${counted(frames, "frame")} (${keyframes} key), ${rounded(seconds)} s`;
  return `${codec} ${width}x${height} at ${rounded(fps)} fps, ${length}${hasSound ? ", sound" : ""}`;
}

function videoLines({ videos }: VideoPackReport): string[] {
  return table(
    ["video", "offset", "bytes", "rows", "keyframe block", "content"],
    videos.map(({ offset, bytes, rows, keyframeBlockBytes, track, fault = "" }, index) => [
      index,
      offset,
      bytes,
      rows,
      keyframeBlockBytes,
      track ? trackText(track) : fault,
    ]),
  );
}

export function reportLines(file: string, report: FileReport): string[] {
  const size = byteSize(report.bytes);
  if (report.kind === "mp4") return [`${file}: mp4, ${size}`, `  ${trackText(report)}`];
  const rows = counted(report.rows, "row");
  if (report.kind === "rows") {
    const width = counted(report.schema.length, "column");
    return [`${file}: ${report.format}, ${rows}, ${width}, ${size}`, ...rowsLines(report)];
  }
  const shared = [
    ["payload", byteSize(report.payloadBytes)],
    ["null rows", report.nullRows],
    ["placeholder rows", report.placeholderRows],
  ] as const;
  if (report.kind === "blob") {
    const largest = ["largest", byteSize(report.largestBytes)] as const;
    return [`${file}: blob file, ${rows}, ${size}`, ...properties([...shared, largest])];
  }
  return [
    `${file}: video pack, ${rows}, ${counted(report.videos.length, "video")}, ${size}`,
    ...properties([["layout", report.layout], ["runs", report.runs], ...shared]),
    ...videoLines(report),
  ];
}
