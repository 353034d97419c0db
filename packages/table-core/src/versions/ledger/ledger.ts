import { ConflictError, NotFoundError } from "@reelhouse/io";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import { alongFirstParents, ancestorsOf, parentsOf, type VersionGraph } from "../graph.ts";
import { DEFAULT_BRANCH, isVersionId } from "../names.ts";
import type { PendingRow } from "../staging.ts";
import type { AbsentVersion, Version } from "../version.ts";

/** The small columns of the versions table at one snapshot. Every decision is made on one. */
export interface Ledger {
  readonly snapshot: Snapshot | undefined;
  /** The highest sequence ever given, whether or not its version is still there. */
  readonly lastSequence: number;
  readonly ready: ReadonlyMap<string, Version>;
  readonly dropped: ReadonlyMap<string, AbsentVersion>;
  readonly pending: ReadonlyMap<string, PendingRow>;
}

const bySequence = (ledger: Ledger): Version[] =>
  [...ledger.ready.values()].sort((a, b) => a.sequence - b.sequence);

/** The ids of a version's parents, whether or not the warehouse holds it. */
export function parentsIn({ ready, dropped }: Ledger, id: string): string[] {
  const node = ready.get(id) ?? dropped.get(id);
  return node ? parentsOf(node) : [];
}

const orders = new WeakMap<Ledger, readonly Version[]>();

/** By sequence, except that a version that arrived after its descendants comes before them. */
export function oldestFirst(ledger: Ledger): readonly Version[] {
  const known = orders.get(ledger);
  if (known) return known;
  const order: Version[] = [];
  const seen = new Set<string>();
  for (const { id } of bySequence(ledger)) {
    const path = seen.has(id) ? [] : [id];
    for (let at = path.at(-1); at !== undefined; at = path.at(-1)) {
      seen.add(at);
      const parent = parentsIn(ledger, at).find((other) => !seen.has(other));
      const version = parent === undefined && ledger.ready.get(path.pop() ?? "");
      if (parent !== undefined) path.push(parent);
      if (version) order.push(version);
    }
  }
  orders.set(ledger, order);
  return order;
}

export const newestFirst = (ledger: Ledger): Version[] => oldestFirst(ledger).toReversed();

export function headsOf(ledger: Ledger): Map<string, Version> {
  const heads = new Map<string, Version>();
  for (const version of oldestFirst(ledger)) heads.set(version.branch, version);
  return heads;
}

export const versionNamed = (ledger: Ledger, name: string): Version | undefined =>
  [...ledger.ready.values()].find(({ names }) => names.includes(name));

function versionDropped(group: string, version: string | number): NotFoundError {
  return new NotFoundError("VERSION_DROPPED", `version ${version} of ${group} has been dropped`, {
    hint: "choose a version from the log; gc spares the versions that have a name",
  });
}

export function datasetNotFound(group: string, file: string): NotFoundError {
  return new NotFoundError("DATASET_NOT_FOUND", `there is no dataset ${group}`, {
    file,
    hint: "check the name and the warehouse",
  });
}

/** The version as the ledger has it now, with its current names. */
export function requireReady(ledger: Ledger, group: string, version: Version): Version {
  const current = ledger.ready.get(version.id);
  if (!current) throw versionDropped(group, version.sequence);
  return current;
}

export function resolveRef(
  ledger: Ledger,
  group: string,
  file: string,
  ref = DEFAULT_BRANCH,
): Version {
  const heads = headsOf(ledger);
  const sequence = /^\d+$/.test(ref) ? Number(ref) : undefined;
  const found =
    sequence === undefined
      ? (heads.get(ref) ?? ledger.ready.get(ref) ?? versionNamed(ledger, ref))
      : [...ledger.ready.values()].find((version) => version.sequence === sequence);
  if (found) return found;
  const passed = sequence && sequence <= ledger.lastSequence;
  // An arrival may have jumped over the number.
  const skips = [...ledger.dropped.values()].some(({ skipped }) => skipped);
  if (passed && !skips) throw versionDropped(group, sequence);
  if (passed || ledger.dropped.get(ref)?.skipped) {
    const cause = passed ? "it was never copied here, or was dropped" : "it was never copied here";
    throw new NotFoundError("VERSION_NOT_FOUND", `${group} has no version ${ref}: ${cause}`, {
      file,
      hint: "choose a version from the log, or pull the whole history, without --latest",
    });
  }
  const names = newestFirst(ledger).flatMap((version) => version.names);
  const known = [...heads.keys(), ...names].slice(0, 20).join(", ");
  const cause = isVersionId(ref) ? ": it was dropped, or never published" : "";
  const message = `${group} has no version ${JSON.stringify(ref)}${cause}`;
  throw new NotFoundError("VERSION_NOT_FOUND", message, {
    file,
    hint: `use a sequence up to ${ledger.lastSequence}, or a branch or name: ${known}`,
  });
}

/**
 * A version that was dropped under layout 1 has left nothing. It descends from the next older
 * version on its child's branch, which therefore stands in for its parent.
 */
export function graphOf(ledger: Ledger): VersionGraph {
  const nodes = [...ledger.dropped.values(), ...ledger.ready.values()];
  const graph = new Map(nodes.map((node) => [node.id, parentsOf(node)]));
  const isEnd = (id: string) => !ledger.dropped.has(id);
  const older = new Map<string, string>();
  for (const { id, parentId, branch } of bySequence(ledger)) {
    const [end, before] = [alongFirstParents(graph, parentId, isEnd), older.get(branch)];
    if (end && before && !graph.has(end)) graph.set(end, [before]);
    older.set(branch, id);
  }
  return graph;
}

/** `version` and those of its ancestors that have not been dropped, newest first. */
export function ancestry(ledger: Ledger, version: Version): Version[] {
  const ancestors = ancestorsOf(graphOf(ledger), [version.id]);
  return newestFirst(ledger).filter(({ id }) => ancestors.has(id));
}

/** The version's parents, and in the place of a dropped one its nearest ancestor that is left. */
export function remainingParents(ledger: Ledger, version: Version): Version[] {
  const graph = graphOf(ledger);
  const nearest = (id: string) => alongFirstParents(graph, id, (at) => ledger.ready.has(at));
  return parentsOf(version).flatMap((id) => ledger.ready.get(nearest(id) ?? "") ?? []);
}

/** Names and branches share one namespace. */
export function checkNamespace(ledger: Ledger, names: readonly string[], newBranch?: string): void {
  const refuse = (name: string, is: string): never => {
    throw new ConflictError("REF_NAME_TAKEN", `"${name}" is ${is}`, {
      hint: "choose another name",
    });
  };
  if (newBranch !== undefined && versionNamed(ledger, newBranch)) {
    refuse(newBranch, "the name of a version, so it cannot be a branch");
  }
  const branches = names.length > 0 ? [DEFAULT_BRANCH, newBranch, ...headsOf(ledger).keys()] : [];
  const taken = names.find((name) => branches.includes(name));
  if (taken !== undefined) refuse(taken, "a branch, so it cannot name a version");
}
