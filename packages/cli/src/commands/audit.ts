import { existsSync } from "node:fs";
import { join } from "node:path";
import { counted } from "@reelhouse/io/words";
import type { Audit, AuditedEpisode, Warehouse } from "@reelhouse/lerobot";
import type { Command } from "commander";
import { type Invocation, invoke, withExamples } from "../invocation.ts";
import { columns, snakeCase } from "../terminal/text.ts";

const episodeJson = ({ episodeIndex, episodeId, flags, findings, measures }: AuditedEpisode) => ({
  episode_index: episodeIndex,
  episode_id: episodeId,
  flags,
  findings: findings.map(({ code, reason, feature = null, dimension = null, start, end }) => ({
    code,
    reason,
    feature,
    dimension,
    start,
    end,
  })),
  ...Object.fromEntries(Object.entries(measures).map(([name, value]) => [snakeCase(name), value])),
});

function reportLines({ name, episodes }: Audit): string[] {
  const rows = episodes.flatMap(({ episodeIndex, findings }) =>
    findings.map(({ code, start, end, reason }) => [episodeIndex, code, `${start}:${end}`, reason]),
  );
  const all = counted(episodes.length, "episode");
  if (rows.length === 0) return [`${name}: nothing is flagged in ${all}`];
  const counts = new Map<string, number>();
  for (const code of episodes.flatMap(({ flags }) => flags)) {
    counts.set(code, (counts.get(code) ?? 0) + 1);
  }
  const kinds = [...counts].sort(([, a], [, b]) => b - a).map(([code, n]) => `${n} ${code}`);
  const flagged = episodes.filter(({ flags }) => flags.length > 0).length;
  return [
    ...columns([["EPISODE", "FLAG", "FRAMES", "REASON"], ...rows]),
    `${name}: ${flagged} of ${all} flagged (${kinds.join(", ")})`,
  ];
}

/** A path or an address is a folder. A bare name is a dataset, as for the commands that then edit it. */
async function isFolder(target: string, open: () => Promise<Warehouse>, { warn }: Invocation) {
  const [name = ""] = target.split("@");
  if (/[/\\]|^\./.test(name)) return true;
  if (!existsSync(join(target, "meta"))) return false;
  const datasets = await (await open()).list();
  if (!datasets.some((dataset) => dataset.name === name)) return true;
  warn({
    code: "NAME_IS_ALSO_A_FOLDER",
    message: `this is the audit of the dataset ${target}, not of the folder of that name`,
    hint: `for the folder, give ./${target}`,
  });
  return false;
}

export function addAuditCommand(program: Command): void {
  const command = program
    .command("audit")
    .description("flag the episodes that are worth a look, each with its reason and frames")
    .argument("<source>", "a ref, a LeRobot folder, s3://bucket/prefix or hf://datasets/owner/name")
    .option("--no-video", "decode no video, and so judge no video camera")
    .option("--salvage", "of a damaged folder, audit what an import with --salvage would keep")
    .action((target: string, flags: { video: boolean; salvage?: true }) =>
      invoke(command, async (invocation) => {
        const { auditFolder, openWarehouse } = await import("@reelhouse/lerobot");
        const { signal, onProgress, warn, print } = invocation;
        const options = { signal, onProgress, decoder: flags.video ? undefined : (false as const) };
        const open = () => openWarehouse(invocation.warehouse);
        const ofFolder = await isFolder(target, open, invocation);
        if (flags.salvage && !ofFolder) command.error("error: --salvage is for a folder");
        const report = ofFolder
          ? await auditFolder(target, { ...options, salvage: flags.salvage })
          : await (await open()).audit(target, options);
        warn(report.warnings);
        print(report.episodes.map(episodeJson), () => reportLines(report));
      }),
    );
  withExamples(command, "audit pick-place", "audit ./recordings/monday --json");
}
