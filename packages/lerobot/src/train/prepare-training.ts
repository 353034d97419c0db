import { ConflictError } from "@reelhouse/io";
import type { Warning, WorkOptions } from "@reelhouse/lerobot-folder/model";
import manifest from "../../package.json" with { type: "json" };
import { prepareVersion } from "../prepare/prepare.ts";
import { checkoutVersion } from "../query/checkout.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { DatasetVersion, Ref } from "../version/version.ts";
import { datasetArguments, type Pin, refuseClashes, resumedPin } from "./arguments.ts";
import { resumedVersion, startingVersion } from "./pinned-version.ts";
import { findTrainer } from "./trainer.ts";

export interface TrainOptions extends WorkOptions {
  /** Features to leave out. A resumed run leaves out those that it began without. */
  readonly without?: readonly string[] | undefined;
  /** The words of a program that starts the ranks, such as `accelerate launch`. */
  readonly launcher?: readonly string[] | undefined;
}

export interface Training {
  readonly version: DatasetVersion;
  /** The program to run, and its arguments. */
  readonly command: readonly string[];
  /** The dataset's root, in the cache. */
  readonly folder: string;
  /** Whether LeRobot reads the warehouse itself. Otherwise the folder is a checkout. */
  readonly inPlace: boolean;
  readonly warnings: readonly Warning[];
}

/** LeRobot imports the package of any argument that ends so. */
const LOAD_READER = "--reelhouse.discover_packages_path=reelhouse.lerobot";

function leftOut(given: readonly string[], resumed: Pin | undefined): readonly string[] {
  const names = [...new Set(given)].sort();
  if (!resumed || `${names}` === `${resumed.without}`) return names;
  if (names.length === 0) return resumed.without;
  const began =
    resumed.without.length > 0 ? `without ${resumed.without.join(", ")}` : "with every feature";
  throw new ConflictError("CHECKPOINT_MISMATCH", `the checkpoint was trained ${began}`, {
    hint: "resume with no --without: the checkpoint says which features to leave out",
  });
}

function readerMissing(found: string | null): Warning {
  const has = found ? `release ${found}, not ${manifest.version},` : "no copy";
  return {
    code: "READER_MISSING",
    message: `LeRobot's Python has ${has} of the package reelhouse, so it trains from a checkout`,
    hint: "to read the warehouse in place, run `pip install ./python` there, in a clone of Reelhouse",
  };
}

export async function prepareTraining(
  ref: Ref,
  args: readonly string[],
  { without: given = [], launcher = [], ...work }: TrainOptions,
): Promise<Training> {
  refuseClashes(args);
  const resumed = await resumedPin(args);
  const without = leftOut(given, resumed);
  const stored = await (resumed ? resumedVersion(ref, resumed) : startingVersion(ref, launcher));
  const trainer = await findTrainer(launcher.length > 0);
  const inPlace = trainer.hasHook && trainer.reader === manifest.version;
  const options = { ...work, without };
  const { version, folder, warnings } = inPlace
    ? await prepareVersion({ dataset: ref.dataset, version: stored.id }, options)
    : await checkoutVersion(await OpenedVersion.open(ref.dataset, stored), {
        ...options,
        format: trainer.format,
      });
  return {
    version,
    command: [
      ...(launcher.length > 0 ? [...launcher, ...trainer.launched] : trainer.words),
      ...args,
      ...datasetArguments(ref.dataset.name, { versionId: stored.id, without }, folder),
      ...(inPlace ? [LOAD_READER] : []),
    ],
    folder,
    inPlace,
    warnings: trainer.hasHook && !inPlace ? [readerMissing(trainer.reader), ...warnings] : warnings,
  };
}
