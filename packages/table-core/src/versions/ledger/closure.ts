import { ConflictError, hasCode } from "@reelhouse/io";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import { type GroupLocation, tableOf, VERSIONS } from "../layout.ts";

// A snapshot of the versions table can close its group. So the commit that decides between writers
// also decides between them and `rename` or `remove`, and no reader needs another request to know.

const CLOSURE_PROPERTY = "reelhouse.closed";
const ORIGIN_PROPERTY = "reelhouse.origin";

export interface Rename {
  readonly id: string;
  readonly from: string;
  readonly to: string;
}

/** Why a group can be neither read nor written. Both sides of a rename are `renaming`. */
export type Closure =
  | { readonly state: "renaming"; readonly rename: Rename }
  | { readonly state: "removing"; readonly rename?: Rename | undefined };

export function closureOf(snapshot: Snapshot | undefined): Closure | undefined {
  const [state, id, from, to] = snapshot?.properties?.get(CLOSURE_PROPERTY)?.split(" ") ?? [];
  const rename = id && from && to ? { id, from, to } : undefined;
  if (state === "removing") return { state, rename };
  return state === "renaming" && rename ? { state, rename } : undefined;
}

export function encodeClosure(closure: Closure | undefined): [string, string][] {
  if (!closure) return [];
  const { state, rename } = closure;
  return [[CLOSURE_PROPERTY, rename ? `${state} ${rename.id} ${rename.from} ${rename.to}` : state]];
}

export const sameClosure = (a: Closure | undefined, b: Closure | undefined) =>
  a?.state === b?.state && a?.rename?.id === b?.rename?.id;

/** Tells a group from an earlier one of its name. Each snapshot hands it on to the next. */
export const originOf = (snapshot: Snapshot | undefined) =>
  snapshot?.properties?.get(ORIGIN_PROPERTY);

export const encodeOrigin = (origin: string): [string, string] => [ORIGIN_PROPERTY, origin];

const fileOf = (group: GroupLocation) => group.store.uri(tableOf(group, VERSIONS).path);

export function datasetClosed(group: GroupLocation, { rename }: Closure): ConflictError {
  const [doing, command] = rename
    ? [`${rename.from} is being renamed to ${rename.to}`, `rename ${rename.from} ${rename.to}`]
    : [`${group.name} is being removed`, `remove ${group.name} --force`];
  return new ConflictError("DATASET_CLOSED", doing, {
    file: fileOf(group),
    hint: `if that was interrupted, run \`reelhouse ${command}\` again to finish it`,
  });
}

export function datasetBusy(group: GroupLocation, doing: string): ConflictError {
  return new ConflictError("DATASET_BUSY", `another process is ${doing} ${group.name}`, {
    file: fileOf(group),
    hint: "wait until it has ended, or stop it, and run this again",
  });
}

export const isClosed = (error: unknown): boolean =>
  hasCode(error, "DATASET_CLOSED") || hasCode(error, "DATASET_BUSY");

/** Only the handle that works under a closure gets past it, and only while it stands. */
export function checkClosure(
  group: GroupLocation,
  found: Closure | undefined,
  expected: Closure | undefined,
): void {
  if (sameClosure(found, expected)) return;
  throw found && !expected ? datasetClosed(group, found) : datasetBusy(group, "renaming");
}
