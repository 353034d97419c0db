import { byteSize, counted } from "@reelhouse/io/words";
import type { AppendOptions, ExportOptions } from "@reelhouse/lerobot";
import type { ExportReport, HubPublication } from "@reelhouse/lerobot-folder";
import { type Command, Option } from "commander";
import { withExamples } from "../invocation.ts";
import {
  publish,
  publishing,
  REF,
  SOURCE,
  selecting,
  selectionOf,
  withWarehouse,
} from "./dataset-command.ts";
import { formatOption, withoutOption } from "./folder-options.ts";
import { watchFolder } from "./watch-folder.ts";

const SALVAGE =
  "keep the episodes that can be proved whole, where a damaged folder would be refused";

function addImport(program: Command): void {
  const command = program
    .command("import")
    .description("publish a version equal to a LeRobot folder, reusing what is stored")
    .argument("<source>", SOURCE)
    .argument("<dataset>", "the dataset's name")
    .option("--salvage", SALVAGE);
  publishing(command).action((source: string, dataset: string, { salvage }: { salvage?: true }) =>
    publish(command, (warehouse, options) =>
      warehouse.import(source, dataset, { ...options, salvage }),
    ),
  );
  withExamples(
    command,
    "import ./recordings/monday pick-place",
    "import ./crashed pick-place --salvage --tag rescued",
    "import hf://datasets/lerobot/pusht pusht",
  );
}

export const changedOption = () =>
  new Option(
    "--changed <answer>",
    "for known episodes that the folder has with other text, features or pixels: keep the dataset's, update them, or add the folder's; it is remembered",
  ).choices(["keep", "update", "add"]);

function addAppend(program: Command): void {
  const command = program
    .command("append")
    .description(
      "add a folder's episodes that the dataset lacks; publishes nothing if there are none",
    )
    .argument("<source>", SOURCE)
    .argument("<dataset>", "the dataset's name, or dataset@branch")
    .option("--salvage", SALVAGE)
    .option("--restore", "also add the episodes that were deleted from the dataset")
    .addOption(changedOption())
    .addOption(
      new Option(
        "--watch",
        "keep running, and publish each episode when the recorder has saved it",
      ).conflicts(["tag", "force"]),
    );
  publishing(command).action(
    (source: string, dataset: string, { watch, ...flags }: AppendOptions & { watch?: true }) =>
      watch
        ? watchFolder(command, source, dataset, flags)
        : publish(command, (warehouse, options) =>
            warehouse.append(source, dataset, { ...flags, ...options }),
          ),
  );
  withExamples(
    command,
    'append ./recordings/tuesday pick-place -m "new gripper"',
    "append ./robot-2 pick-place --branch robot-2",
    "append ./reworded pick-place --changed update",
    "append ./recordings/today pick-place --watch",
  );
}

function exportLines(folder: string, report: ExportReport): string[] {
  const { copied, linked, cut, encoded, extraFrames } = report.videos;
  const videos = Object.entries({ copied, linked, "cut or joined": cut, encoded })
    .filter(([, amount]) => amount > 0)
    .map(([what, amount]) => `${counted(amount, "video")} ${what}`);
  const totals = `${counted(report.episodes, "episode")}, ${counted(report.frames, "frame")}`;
  const { hub } = report;
  const bytes = hub ? `${byteSize(hub.changedBytes)} changed` : `${byteSize(report.bytes)} written`;
  return [
    `exported ${totals} to ${folder} as LeRobot ${report.format}`,
    `  ${[bytes, ...videos].join(", ")}`,
    ...(hub
      ? [
          `  ${hub.url} is ${hub.private ? "private" : "public"}, and its tag ${hub.tag} is commit ${hub.commit.slice(0, 7)}`,
        ]
      : []),
    ...(extraFrames > 0
      ? [`  the videos keep ${counted(extraFrames, "frame")} that no episode uses`]
      : []),
  ];
}

const hubJson = ({ changedBytes, ...rest }: HubPublication) => ({
  ...rest,
  changed_bytes: changedBytes,
});

function addExport(program: Command): void {
  const command = program
    .command("export")
    .description("write a version as a LeRobot folder, whole or not at all")
    .argument("<ref>", REF)
    .argument(
      "<folder>",
      "a new or empty folder or s3://bucket/prefix, or hf://datasets/owner/name",
    )
    .addOption(formatOption())
    .option("--link", "share the warehouse's video files instead of copying them")
    .addOption(withoutOption())
    .option("--public", "on the Hub, make a new repository public")
    .option(
      "--force",
      "replace what Reelhouse did not put on the Hub, or what a killed export left in a bucket",
    );
  selecting(command).action(
    (ref: string, folder: string, { format, link, without, force, ...flags }: ExportOptions) =>
      withWarehouse(command, async (warehouse, { signal, onProgress, warn, print }) => {
        const selection = selectionOf(command, false);
        const report = await warehouse.export(ref, folder, {
          ...selection,
          format,
          link,
          without,
          force,
          public: flags.public,
          signal,
          onProgress,
        });
        warn(report.warnings);
        const { extraFrames, ...videos } = report.videos;
        const json = {
          folder: report.folder,
          format: report.format,
          total_episodes: report.episodes,
          total_frames: report.frames,
          bytes: report.bytes,
          videos: { ...videos, extra_frames: extraFrames },
          ...(report.hub && { hub: hubJson(report.hub) }),
          warnings: report.warnings,
        };
        print(json, () => exportLines(folder, report));
      }),
  );
  withExamples(
    command,
    "export pick-place ./train --link",
    "export pick-place@2 ./sample --episodes 0,2-5",
    "export pick-place ./openpi --format v2.1",
    "export pick-place ./one-camera --without observation.images.wrist",
    "export pick-place s3://robots/exports/pick-place",
    "export pick-place@curated hf://datasets/lab/pick-place --public",
  );
}

export function addTransferCommands(program: Command): void {
  addImport(program);
  addAppend(program);
  addExport(program);
}
