import { ConflictError, hasCode, ReelhouseError, StorageError } from "@reelhouse/io";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import {
  type BranchTransfer,
  DEFAULT_BRANCH,
  mergeBases,
  sideBranch,
  type Version,
} from "@reelhouse/table-core/versions";
import { describeDifference, featuresOnlyIn, realDifferences } from "../layout/compatibility.ts";
import { baseOf } from "../merging/merge-base.ts";
import { mergeBranch } from "../merging/merge-branch.ts";
import { checkPreference, mergeDraft } from "../merging/merge-draft.ts";
import { checkNames, checkNamesFree, checkTag } from "../version/branch.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import { rulesOf } from "../version/rules.ts";
import type { Dataset, Ref } from "../version/version.ts";
import {
  checkNamesAgree,
  chosenBranch,
  copyVersions,
  locationWord,
  outcomeOf,
  unmergedWarnings,
  withWarehouseInHint,
} from "./copy.ts";
import type { PullOptions, TransferOutcome } from "./outcome.ts";

/** What no merge could get past. Rules may explain any difference but that of the frame rate. */
function differencesOf(ours: OpenedVersion, theirs: OpenedVersion): string[] {
  const edited = [ours, theirs].some((version) => rulesOf(version).standing.length > 0);
  const sides = ["this warehouse", "the other"] as const;
  const real = realDifferences(ours.info, theirs.info)
    .filter(({ subject }) => !edited || subject === "fps")
    .map((found) => describeDifference(found, ...sides));
  if (edited) return real;
  return [
    ...real,
    ...featuresOnlyIn(ours.info, theirs.info).map((name) => `${name} is only in ${sides[0]}`),
    ...featuresOnlyIn(theirs.info, ours.info).map((name) => `${name} is only in ${sides[1]}`),
  ];
}

const joinedGraph = async (dataset: Dataset, other: Dataset) =>
  new Map([...(await dataset.graph()), ...(await other.graph())]);

/**
 * Robots that each began offline have no version in common, and are merged. Two datasets that only
 * share a name are refused, before anything is copied.
 */
async function checkRelated(dataset: Dataset, other: Dataset, only: string | undefined) {
  const [ours, theirs] = await Promise.all([dataset.heads(), other.heads()]);
  const pairs = [...theirs].flatMap(([branch, head]): [Version, Version][] => {
    const own = branch === (only ?? branch) ? ours.get(branch) : undefined;
    return own && own.id !== head.id ? [[own, head]] : [];
  });
  const graph = await joinedGraph(dataset, other);
  const warnings: Warning[] = [];
  for (const [own, head] of pairs) {
    if (mergeBases(graph, own.id, head.id).length > 0) continue;
    const subject = `${dataset.name}@${own.branch} has no version in common with the other side's`;
    const details = differencesOf(
      await OpenedVersion.open(dataset, own),
      await OpenedVersion.open(other, head),
    );
    if (details.length > 0) {
      throw new ConflictError(
        "DATASETS_UNRELATED",
        `${subject}, and their episodes do not fit together`,
        {
          file: other.store.uri(""),
          details,
          hint: "nothing was copied; pull into another warehouse, or give one of the two another name",
        },
      );
    }
    warnings.push({
      code: "NO_COMMON_VERSION",
      message: `${subject}, so the merge has the episodes of both`,
    });
  }
  return warnings;
}

const pullCommand = (other: Dataset, branch: string, { latest }: PullOptions) =>
  `pull ${locationWord(other)} ${other.name} --branch ${branch}${latest ? " --latest" : ""}`;

/** Says where the other side's work is. Only `pull` can read a base that this side has dropped. */
async function withWayOut(
  error: ReelhouseError,
  dataset: Dataset,
  other: Dataset,
  branch: string,
  side: string,
  options: PullOptions,
) {
  const [heads, graph, versions] = [
    await dataset.heads(),
    await dataset.graph(),
    await dataset.versions(),
  ];
  const bases = mergeBases(graph, heads.get(branch)?.id ?? "", heads.get(side)?.id ?? "");
  const needsOther =
    error.code === "MERGE_CONFLICT" && bases.some((id) => !versions.some((one) => one.id === id));
  const command = needsOther
    ? `\`reelhouse ${pullCommand(other, branch, options)} --prefer current\` settles each conflict for ${branch}, and \`--prefer incoming\` for ${side}`
    : error.hint?.replace(/^nothing was \w+; /, "");
  const where = `the other side's versions are on the branch ${side}, and ${branch} is as it was`;
  return Object.assign(error, { hint: command ? `${where}; ${command}` : where });
}

/** By branch, the merges that were published. One's conflict does not hold the others back. */
async function mergeDiverged(
  dataset: Dataset,
  other: Dataset,
  branches: readonly BranchTransfer[],
  options: PullOptions,
): Promise<Map<string, Outcome>> {
  const { prefer, message, signal, onProgress } = options;
  const merges = new Map<string, Outcome>();
  const failures: ReelhouseError[] = [];
  for (const { branch: into, state, sideBranch: side, head } of branches) {
    if (state !== "diverged") continue;
    const settings = { into, prefer, message, signal, onProgress, elsewhere: other };
    const merge = (version: string) => mergeBranch({ dataset, version }, settings);
    try {
      // Another pull may have merged the side branch meanwhile, which ends it.
      const merged = await merge(side ?? head.id).catch((error: unknown) =>
        hasCode(error, "VERSION_NOT_FOUND") ? merge(head.id) : Promise.reject(error),
      );
      if (merged.published) merges.set(into, merged);
    } catch (error) {
      const isRefusal = error instanceof ReelhouseError && !(error instanceof StorageError);
      if (!isRefusal || !side) throw error;
      failures.push(await withWayOut(error, dataset, other, into, side, options));
    }
  }
  if (failures[0]) throw failures[0];
  return merges;
}

/** Makes the draft of a merge from the other side's own files, for its conflicts and warnings. */
async function rehearseMerge(
  dataset: Dataset,
  other: Dataset,
  { branch, head, sideBranch: side = sideBranch(branch, 1) }: BranchTransfer,
  options: PullOptions,
): Promise<readonly Warning[]> {
  const ours = await OpenedVersion.open(dataset, await dataset.resolve(branch));
  const search = {
    graph: await joinedGraph(dataset, other),
    datasets: [dataset, other],
    command: `merge-branch ${dataset.name}@${side} --into ${branch}`,
    signal: options.signal,
  };
  const { draft } = await mergeDraft(
    {
      base: await baseOf(search, [ours.stored.id], head.id),
      ours,
      theirs: await OpenedVersion.open(other, head),
      fastForward: false,
      undoing: false,
      names: { ours: branch, theirs: "the other side" },
      change: "",
      attempt: {
        text: `merge the other side's ${dataset.name}@${branch}`,
        command: pullCommand(other, branch, options),
      },
    },
    options,
  );
  return draft.warnings;
}

/** Copies what this side lacks, and merges each branch that has new versions on both. */
export async function pull(
  other: Dataset,
  ref: Ref,
  options: PullOptions,
): Promise<TransferOutcome> {
  const { dataset } = ref;
  const { latest, prefer, tag, force, dryRun } = options;
  const branch = chosenBranch(ref, options) ?? (latest ? DEFAULT_BRANCH : undefined);
  checkPreference(prefer);
  checkNames({ tag });
  await checkNamesFree(dataset, { tag });
  if (tag !== undefined)
    await checkTag(dataset, options, (await dataset.heads()).get(branch ?? DEFAULT_BRANCH));
  const warnings = await checkRelated(dataset, other, branch);
  const report = await copyVersions(other, dataset, options, {
    onDiverged: "side-branch",
    branch,
    latest,
  }).catch((error: unknown) => Promise.reject(withWarehouseInHint(error, other)));
  const outcome = outcomeOf(other, dataset, report);

  const merges = await mergeDiverged(dataset, other, dryRun ? [] : report.branches, options);
  for (const one of dryRun ? report.branches : []) {
    if (one.state === "diverged")
      warnings.push(...(await rehearseMerge(dataset, other, one, options)));
  }
  if (tag !== undefined && !dryRun) {
    await dataset.setName(tag, await dataset.resolve(branch), { keepNames: !force });
  }
  checkNamesAgree(other, dataset, report, options);
  warnings.push(...(await unmergedWarnings(other, branch)));
  const branches = outcome.branches.map((one) => ({
    ...one,
    merge: merges.get(one.branch)?.version,
  }));
  for (const merged of merges.values()) warnings.push(...merged.warnings);
  return { ...outcome, branches, warnings: [...warnings, ...outcome.warnings] };
}
