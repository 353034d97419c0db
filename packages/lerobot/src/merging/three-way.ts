import { addTo } from "@reelhouse/io";

/** `ours` is the head that the result follows, and `theirs` is what is brought into it. */
export type Side = "ours" | "theirs";

export const SIDES: readonly Side[] = ["ours", "theirs"];

export const otherSide = (side: Side): Side => (side === "ours" ? "theirs" : "ours");

export type Pair<T> = Readonly<Record<Side, T>>;

/** Two sides, and what both started from, if anything. */
export interface Trio<T> extends Pair<T> {
  readonly base: T | undefined;
}

export function mapTrio<T, U>({ base, ours, theirs }: Trio<T>, change: (one: T) => U): Trio<U> {
  return {
    base: base === undefined ? undefined : change(base),
    ours: change(ours),
    theirs: change(theirs),
  };
}

export async function awaitTrio<T>(trio: Trio<Promise<T>>): Promise<Trio<T>> {
  const [base, ours, theirs] = await Promise.all([trio.base, trio.ours, trio.theirs]);
  return { base, ours, theirs };
}

/** The side whose value stands: the one that changed it. None if each did, in its own way. */
export function changedSide<T>(
  { base, ours, theirs }: Trio<T | undefined>,
  same: (a: T | undefined, b: T | undefined) => boolean = Object.is,
): Side | undefined {
  if (same(ours, theirs) || same(base, theirs)) return "ours";
  return same(base, ours) ? "theirs" : undefined;
}

/** The keys of both sides, ours first. */
export function keysOf<K>({ ours, theirs }: Pair<ReadonlyMap<K, unknown>>): K[] {
  return [...new Set([...ours.keys(), ...theirs.keys()])];
}

/**
 * Both sides' keys, in our order unless only they have changed it. What only the other side has
 * keeps its place among the base's keys. After the last of those it goes to the end, unless it
 * `returns` to where it once was.
 */
export function mergeOrder(
  orders: Trio<readonly string[]>,
  returns: (key: string) => boolean,
): string[] {
  const { base = new Set(), ours, theirs } = mapTrio(orders, (keys) => new Set(keys));
  const common = mapTrio(orders, (keys) =>
    JSON.stringify(keys.filter((key) => base.has(key) && ours.has(key) && theirs.has(key))),
  );
  const leader = changedSide(common) ?? "ours";
  const [leading, following] = [{ ours, theirs }[leader], orders[otherSide(leader)]];
  const lastOld = following.findLastIndex((key) => base.has(key) && leading.has(key));
  const after = new Map<string | undefined, string[]>();
  const end: string[] = [];
  let previous: string | undefined;
  for (const [at, key] of following.entries()) {
    if (leading.has(key)) previous = key;
    else if (at < lastOld || returns(key)) addTo(after, previous, key);
    else end.push(key);
  }
  const placed = [...leading].flatMap((key) => [key, ...(after.get(key) ?? [])]);
  return [...(after.get(undefined) ?? []), ...placed, ...end];
}
