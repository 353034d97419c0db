import type { VersionNode } from "./version.ts";

/**
 * The ids of each version's parents, by its id, dropped versions included. The first parent comes
 * first. Graphs of several warehouses join as maps do: `new Map([...ours, ...theirs])`.
 */
export type VersionGraph = ReadonlyMap<string, readonly string[]>;

export const parentsOf = ({ parentId, secondParentId }: VersionNode): string[] =>
  [parentId, secondParentId].filter((id) => id !== undefined);

/** These versions, and all that they descend from. */
export function ancestorsOf(graph: VersionGraph, ids: Iterable<string>): Set<string> {
  const found = new Set(ids);
  for (const id of found) for (const parent of graph.get(id) ?? []) found.add(parent);
  return found;
}

/** A version is its own ancestor. */
export const isAncestor = (graph: VersionGraph, ancestor: string, of: string): boolean =>
  ancestorsOf(graph, [of]).has(ancestor);

/**
 * The common ancestors from which no other descends, in the order of their ids. Unrelated versions
 * have none. After merges in both directions there are several, and no one of them is the base.
 */
export function mergeBases(graph: VersionGraph, a: string, b: string): string[] {
  const ofA = ancestorsOf(graph, [a]);
  const common = [...ancestorsOf(graph, [b])].filter((id) => ofA.has(id));
  const superseded = new Set(common.flatMap((id) => graph.get(id) ?? []));
  return common.filter((id) => !superseded.has(id)).sort();
}

/** The first of `id`, its first parent, that one's first parent and so on that `accept` takes. */
export function alongFirstParents(
  graph: VersionGraph,
  id: string | undefined,
  accept: (id: string) => boolean,
): string | undefined {
  const seen = new Set<string>();
  for (let at = id; at !== undefined && !seen.has(at); at = graph.get(at)?.[0]) {
    if (accept(at)) return at;
    seen.add(at);
  }
  return undefined;
}
