// lerobot-train's arguments, and what a checkpoint's configuration says of its version.
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { InvalidInputError, NotFoundError } from "@reelhouse/io";

const OWNER = "reelhouse/";
/** Each of these would choose other data than the version's, or read it in another way. */
const CHOOSES_DATA = ["repo_id", "root", "revision", "repo_type", "subfolder", "storage_options"]
  .map((name) => `dataset.${name}`)
  .concat("dataset");

/** What a run trains on. */
export interface Pin {
  readonly versionId: string;
  readonly without: readonly string[];
}

/** The last value of `--name=value` or `--name value`. */
function argument(args: readonly string[], name: string): string | undefined {
  const at = args.findLastIndex((arg) => arg === `--${name}` || arg.startsWith(`--${name}=`));
  if (at < 0) return undefined;
  return args[at] === `--${name}` ? (args[at + 1] ?? "") : args[at]?.slice(name.length + 3);
}

const isTrue = (value: unknown) => /^(true|yes|on|1)$/i.test(String(value));

export function refuseClashes(args: readonly string[]): void {
  const clash = CHOOSES_DATA.find((name) => argument(args, name) !== undefined);
  if (clash) {
    throw new InvalidInputError("OPTION_INVALID", `--${clash} clashes with the ref`, {
      hint: "leave it out: the ref says which data to train on",
    });
  }
  if (isTrue(argument(args, "dataset.streaming"))) {
    throw new InvalidInputError("OPTION_INVALID", "--dataset.streaming cannot read a warehouse", {
      hint: "leave it out: with LeRobot 0.7.1, training reads from S3 in place without it",
    });
  }
}

/** The configuration has no field of ours, so the revision also names the features left out. */
export function datasetArguments(dataset: string, pin: Pin, folder: string): string[] {
  const query = new URLSearchParams(pin.without.map((name) => ["without", name]));
  return [
    `--dataset.repo_id=${OWNER}${dataset}`,
    `--dataset.revision=${pin.versionId}${query.size > 0 ? `?${query}` : ""}`,
    // LeRobot reads each value as YAML.
    `--dataset.root=${/: | #/.test(folder) ? JSON.stringify(folder) : folder}`,
  ];
}

interface TrainConfig {
  readonly resume?: unknown;
  readonly dataset?: { readonly repo_id?: unknown; readonly revision?: unknown } | null;
}

/** The version of the checkpoint that these arguments resume, if they do. */
export async function resumedPin(args: readonly string[]): Promise<Pin | undefined> {
  const path = argument(args, "config_path");
  if (path === undefined) return undefined;
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  const file = isFolder ? join(path, "train_config.json") : path;
  // A new run's configuration may also be YAML, or on the Hub.
  const config: TrainConfig | null = await readFile(file, "utf8")
    .then((text) => JSON.parse(text.replace(/(?<=[\s[])(NaN|-?Infinity)(?=,?\n)/g, "null")))
    .catch(() => null);
  if (!isTrue(argument(args, "resume") ?? config?.resume)) return undefined;
  if (!config) {
    throw new NotFoundError("CHECKPOINT_INVALID", "the checkpoint's configuration cannot be read", {
      file,
      hint: "give --config_path a local checkpoints/last/pretrained_model/train_config.json",
    });
  }
  const { repo_id: repository, revision } = config.dataset ?? {};
  if (!String(repository).startsWith(OWNER) || typeof revision !== "string") {
    throw new InvalidInputError("CHECKPOINT_INVALID", "the checkpoint names no version", {
      file,
      hint: "`reelhouse train` did not start this run; resume it with lerobot-train",
    });
  }
  const [versionId = "", query] = revision.split("?");
  return { versionId, without: new URLSearchParams(query).getAll("without") };
}
