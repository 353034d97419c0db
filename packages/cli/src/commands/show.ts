import { byteSize, counted, timeSpan } from "@reelhouse/io/words";
import type { EpisodeInfo, VersionReader } from "@reelhouse/lerobot";
import type { Command } from "commander";
import { withExamples } from "../invocation.ts";
import { condense } from "../terminal/notice.ts";
import { columns, localTime } from "../terminal/text.ts";
import { REF, refOf, totalsText, versionJson, withWarehouse } from "./dataset-command.ts";

const ITEMS_SHOWN = 20;

function section(title: string, lines: readonly string[], limit = ITEMS_SHOWN): string[] {
  const more = lines.length > limit ? [`and ${lines.length - limit} more; --json lists all`] : [];
  return lines.length > 0
    ? ["", title, ...[...lines.slice(0, limit), ...more].map((line) => `  ${line}`)]
    : [];
}

async function describe(reader: VersionReader, withEpisodes: boolean) {
  const [tasks, files, scores, bytes, episodes] = await Promise.all([
    reader.tasks(),
    reader.files(),
    reader.scores(),
    reader.bytes(),
    withEpisodes ? reader.episodes() : undefined,
  ]);
  return {
    ...versionJson(reader.version),
    fps: reader.fps,
    robot_type: reader.robotType,
    duration_seconds: reader.version.totalFrames / reader.fps,
    source_revision: reader.sourceRevision ?? null,
    bytes,
    features: Object.fromEntries(reader.features.map(({ name, ...feature }) => [name, feature])),
    labels: reader.labels,
    tasks,
    scores,
    files: files.map(({ path, size }) => ({ path, size })),
    findings: reader.findings,
    episodes: episodes?.map(({ episode, id, length, tasks, labels }: EpisodeInfo) => {
      const unset = reader.labels.map(({ name }) => [name, null] as const);
      const all = Object.fromEntries([...unset, ...Object.entries(labels)]);
      return { episode_index: episode, episode_id: id, length, tasks, labels: all };
    }),
  };
}

function lines({ version }: VersionReader, shown: Awaited<ReturnType<typeof describe>>): string[] {
  const { total, shared, added } = shown.bytes;
  const sharing = version.parentId
    ? `: ${byteSize(shared)} shared with its ${version.secondParentId ? "parents" : "parent"}, ${byteSize(added)} added`
    : "";
  const facts = {
    version: `${version.id} on ${version.branch}`,
    parents: version.secondParentId && `${version.parentId} and ${version.secondParentId}`,
    names: version.names.join(", "),
    published: localTime(version.publishedAt),
    change: version.change,
    message: version.message,
    revision: shown.source_revision,
    robot: shown.robot_type,
    content: `${totalsText(version)}, ${timeSpan(shown.duration_seconds)} at ${shown.fps} fps`,
    size: byteSize(total) + sharing,
  };
  const features = Object.entries(shown.features).map(([name, { dtype, shape }]) => [
    name,
    dtype,
    `[${shape.join(", ")}]`,
  ]);
  const episodes = shown.episodes?.map((one) => [
    one.episode_index,
    one.length,
    one.episode_id,
    one.tasks.join(" | "),
    ...shown.labels.map(({ name }) => String(one.labels[name] ?? "")),
  ]);
  const labels = shown.labels.map(({ name, type, column }) => [
    name,
    type,
    column === name ? "" : `${column} in Paimon`,
  ]);
  const header = ["EPISODE", "FRAMES", "ID", "TASKS", ...shown.labels.map(({ name }) => name)];
  const all = Number.POSITIVE_INFINITY;
  return [
    refOf(version),
    ...columns(
      Object.entries(facts).flatMap(([name, text]) => (text ? [[`  ${name}`, text]] : [])),
    ),
    ...section("Features", columns(features), all),
    ...section("Labels", columns(labels), all),
    ...section("Tasks", columns(shown.tasks.map((text, number) => [number, text]))),
    ...section(
      "Scores",
      columns(
        shown.scores.map((one) => [
          one.path,
          counted(one.episodes, "episode"),
          one.columns.join(", "),
        ]),
      ),
    ),
    ...section("Other files", columns(shown.files.map(({ path, size }) => [path, byteSize(size)]))),
    ...section(
      "Found in the source",
      condense(shown.findings).flatMap(({ severity, message, details = [] }) => [
        `${severity}: ${message}`,
        ...details.map((detail) => `  - ${detail}`),
      ]),
      all,
    ),
    ...section("Episodes", episodes ? columns([header, ...episodes]) : [], all),
  ];
}

export function addShowCommand(program: Command): void {
  const command = program
    .command("show")
    .description("summarise a version: its features, tasks, duration and size")
    .argument("<ref>", REF)
    .option("--episodes", "also list its episodes")
    .action((ref: string, flags: { episodes?: true }) =>
      withWarehouse(command, async (warehouse, { print }) => {
        const reader = await warehouse.open(ref);
        const shown = await describe(reader, flags.episodes === true);
        print(shown, () => lines(reader, shown));
      }),
    );
  withExamples(command, "show pick-place", "show pick-place@2 --episodes");
}
