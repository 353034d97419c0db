import { ConflictError } from "@reelhouse/io";
import type { RuleList } from "../layout/rules.ts";
import type { PublishOptions } from "../options.ts";
import { type Draft, lineageOf } from "../publish/draft.ts";
import { type NoChange, publishChange } from "../publish/publish.ts";
import { readHashes } from "../read/hashes.ts";
import {
  checkNames,
  checkNamesFree,
  checkTag,
  type Destination,
  destinationOf,
} from "../version/branch.ts";
import type { Content } from "../version/content.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Dataset } from "../version/version.ts";

/** What a split or a merge wants a dataset to start with. */
export interface NewDataset
  extends Pick<
    Draft,
    | "change"
    | "files"
    | "scores"
    | "actionStats"
    | "known"
    | "formerStats"
    | "warnings"
    | "followWarnings"
    | "touched"
  > {
  readonly dataset: Dataset;
  readonly content: Content;
  readonly rules: RuleList;
}

/** An interrupted command can be run again: a dataset that it has published is accepted. */
async function acceptExisting(
  head: OpenedVersion,
  { content, dataset }: NewDataset,
): Promise<NoChange> {
  const [held = []] = await head.entryTexts(["content_hash"]);
  const hashes = held.length === content.episodes.length ? await readHashes(content) : [];
  const sameEpisodes =
    held.length === hashes.length && held.every((hash, at) => hash === hashes[at]);
  const { robotType } = head.info;
  if (sameEpisodes && robotType === content.info.robotType) {
    return { unchanged: `${dataset.name} has these episodes already` };
  }
  const difference = sameEpisodes ? `the robot_type ${robotType}` : "other episodes";
  throw new ConflictError(
    "DATASET_EXISTS",
    `there is a dataset ${dataset.name} with ${difference}`,
    {
      hint: "choose another name",
    },
  );
}

async function destinationOfNew(
  newDataset: NewDataset,
  options: PublishOptions,
): Promise<Destination> {
  const { dataset } = newDataset;
  const heads = await dataset.heads();
  const parent = heads.get(options.branch ?? "main") ?? [...heads.values()][0];
  if (!parent) return destinationOf({ dataset, version: undefined }, options);
  checkNames(options);
  await checkNamesFree(dataset, { tag: options.tag });
  await checkTag(dataset, options, parent);
  await acceptExisting(await OpenedVersion.open(dataset, parent), newDataset);
  return { dataset, branch: parent.branch, parent };
}

/** Checks every dataset, and then publishes each on its own. */
export async function publishNew(
  operation: string,
  all: readonly NewDataset[],
  options: PublishOptions,
) {
  const checked: [NewDataset, Destination][] = [];
  for (const newDataset of all)
    checked.push([newDataset, await destinationOfNew(newDataset, options)]);
  const outcomes: Outcome[] = [];
  for (const [newDataset, destination] of checked) {
    const { content, rules, dataset: _, ...rest } = newDataset;
    const plan = async (parent: OpenedVersion | undefined): Promise<Draft | NoChange> => {
      if (parent) return acceptExisting(parent, newDataset);
      const lineage = { ...lineageOf(undefined), rules };
      return { ...content, ...rest, lineage };
    };
    outcomes.push(await publishChange(destination, { operation, plan }, options));
  }
  return outcomes;
}
