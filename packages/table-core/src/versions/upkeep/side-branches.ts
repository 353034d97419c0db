import { ancestorsOf, isAncestor } from "../graph.ts";
import { graphOf, headsOf, type Ledger, oldestFirst } from "../ledger/ledger.ts";
import { type VersionRow, withChecksum } from "../ledger/row.ts";
import type { GroupTables } from "../tables.ts";
import type { Version } from "../version.ts";

// A version that arrives and does not descend from its branch's head waits on a side branch, so that
// the head never moves sideways. Once the head descends from it, it joins its own branch.

const SIDE_BRANCH = /^(.+)\.incoming(?:-([1-9]\d{0,8}))?$/;
/** Each row is written again whole. */
const ROWS_PER_COMMIT = 64;

export const isSideBranch = (branch: string) => SIDE_BRANCH.test(branch);

/** The branch that a side branch belongs to; any other itself. */
export const homeOf = (branch: string) => SIDE_BRANCH.exec(branch)?.[1] ?? branch;

/** `number` is from 1. */
export const sideBranch = (home: string, number: number) =>
  `${home}.incoming${number > 1 ? `-${number}` : ""}`;

const numberOf = (branch: string) =>
  isSideBranch(branch) ? Number(SIDE_BRANCH.exec(branch)?.[2] ?? 1) : 0;

/** A branch and its side branches, as far as they exist, in that order. */
export function familyOf(heads: ReadonlyMap<string, Version>, home: string): [string, Version][] {
  const family = [...heads].filter(([branch]) => homeOf(branch) === home);
  return family.sort(([a], [b]) => numberOf(a) - numberOf(b));
}

/**
 * The versions that can leave a side branch, each with the first of its family that descends from
 * it. Of `newHeads`, those that descend from their branch's head go there too.
 */
export function sideBranchMoves(ledger: Ledger, newHeads: readonly string[] = []) {
  const moves = new Map<Version, string>();
  const waiting = oldestFirst(ledger).filter(({ branch }) => isSideBranch(branch));
  if (waiting.length === 0) return moves;
  const [graph, heads] = [graphOf(ledger), headsOf(ledger)];
  for (const version of waiting.filter(({ id }) => newHeads.includes(id))) {
    const home = homeOf(version.branch);
    const head = heads.get(home);
    if (head && !isAncestor(graph, head.id, version.id)) continue;
    heads.set(home, version);
    moves.set(version, home);
  }
  for (const home of new Set(waiting.map(({ branch }) => homeOf(branch)))) {
    for (const [branch, head] of familyOf(heads, home)) {
      const ancestors = ancestorsOf(graph, [head.id]);
      for (const version of waiting) {
        const later =
          homeOf(version.branch) === home && numberOf(version.branch) > numberOf(branch);
        if (later && ancestors.has(version.id) && !moves.has(version)) moves.set(version, branch);
      }
    }
  }
  return moves;
}

/** Makes those moves. Returns the branches that versions have left. */
export async function joinSideBranches(group: GroupTables, newHeads?: readonly string[]) {
  const { versions } = group;
  const left = new Set<string>();
  while (sideBranchMoves(await versions.refresh(), newHeads).size > 0) {
    await versions.change(async (ledger) => {
      const ready: VersionRow[] = [];
      const moves = [...sideBranchMoves(ledger, newHeads)];
      for (const [version, branch] of moves.slice(0, ROWS_PER_COMMIT)) {
        const row = await versions.rowAt(ledger, version, true);
        ready.push(withChecksum({ ...row, version: { ...row.version, branch } }));
        left.add(version.branch);
      }
      return ready.length > 0 ? { ready } : undefined;
    });
  }
  return [...left];
}

/** As `joinSideBranches`, after a merge that stands whatever becomes of them. */
export const tryJoiningSideBranches = (group: GroupTables): Promise<string[]> =>
  joinSideBranches(group).catch(() => []);
