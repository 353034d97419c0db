import { ConflictError, NotFoundError } from "@reelhouse/io";
import { alongFirstParents, ancestorsOf, parentsOf } from "../graph.ts";
import {
  graphOf,
  headsOf,
  type Ledger,
  oldestFirst,
  parentsIn,
  versionNamed,
} from "../ledger/ledger.ts";
import { DEFAULT_BRANCH } from "../names.ts";
import type { Placement } from "../publish/arrival.ts";
import type { BranchState, NameTransfer, ReceiveOptions } from "../transfer.ts";
import { familyOf, homeOf, isSideBranch, sideBranch } from "../upkeep/side-branches.ts";
import type { AbsentVersion, Version } from "../version.ts";

type Choice = Pick<ReceiveOptions, "branch" | "latest" | "force">;

function joinedGraph(...ledgers: Ledger[]): Map<string, readonly string[]> {
  const graph = new Map<string, readonly string[]>();
  for (const [id, parents] of ledgers.flatMap((ledger) => [...graphOf(ledger)])) {
    graph.set(id, [...new Set([...(graph.get(id) ?? []), ...parents])]);
  }
  return graph;
}

/**
 * One state of the sender's history beside the receiver's: what travels, and where it lands. It does
 * no I/O. The methods take the receiver's ledger as it is by then.
 */
export class Histories {
  readonly theirs: Ledger;
  /** The sender's heads that were asked for, `main` first. */
  readonly heads: readonly Version[];
  /** What the receiver lacks, each after its ancestors. */
  readonly lacking: readonly Version[];
  readonly #choice: Choice;
  readonly #graph: ReadonlyMap<string, readonly string[]>;
  /** By branch, the sender's head and its ancestors. */
  readonly #lines = new Map<string, Set<string>>();
  readonly #wanted: ReadonlySet<string>;
  /** Ancestors of the receiver's versions that left it no trace, as under layout 1. */
  readonly #forgotten: ReadonlySet<string>;

  constructor(group: string, theirs: Ledger, ours: Ledger, choice: Choice) {
    this.theirs = theirs;
    this.#choice = choice;
    this.#graph = joinedGraph(theirs, ours);
    const isChosen = ({ branch }: Version) =>
      !isSideBranch(branch) && branch === (choice.branch ?? branch);
    const heads = [...headsOf(theirs).values()].filter(({ branch }) => !isSideBranch(branch));
    this.heads = heads
      .filter(isChosen)
      .sort((a, b) => +(b.branch === DEFAULT_BRANCH) - +(a.branch === DEFAULT_BRANCH));
    if (choice.branch !== undefined && this.heads.length === 0) {
      const message = `${group} has no branch ${JSON.stringify(choice.branch)} to copy`;
      throw new NotFoundError("VERSION_NOT_FOUND", message, {
        hint: `use --branch with one of: ${heads.map(({ branch }) => branch).join(", ")}`,
      });
    }
    const ids = (versions: readonly Version[]) => versions.map(({ id }) => id);
    this.#wanted = ancestorsOf(this.#graph, ids(oldestFirst(theirs).filter(isChosen)));
    const known = (id: string) => ours.ready.has(id) || ours.dropped.has(id);
    const behindOurs = ancestorsOf(this.#graph, ours.ready.keys());
    this.#forgotten = new Set([...behindOurs].filter((id) => !known(id)));
    this.lacking = oldestFirst(theirs).filter(
      (version) =>
        (choice.latest ? this.heads.includes(version) : this.#wanted.has(version.id)) &&
        this.lacks(ours, version.id),
    );
  }

  #hasDropped(ours: Ledger, id: string): boolean {
    const node = ours.dropped.get(id);
    return node ? !node.skipped : this.#forgotten.has(id);
  }

  lacks(ours: Ledger, id: string): boolean {
    return !ours.ready.has(id) && !this.#hasDropped(ours, id);
  }

  /** Searches from the descendant, so that a parent is found at once. */
  #descends(ours: Ledger, id: string, ancestor: string): boolean {
    const found = new Set([id]);
    for (const at of found) {
      if (at === ancestor) return true;
      for (const parent of this.#graph.get(at) ?? parentsIn(ours, at)) found.add(parent);
    }
    return false;
  }

  #lineOf(branch: string): ReadonlySet<string> {
    const head = headsOf(this.theirs).get(branch);
    const line = this.#lines.get(branch) ?? ancestorsOf(this.#graph, head ? [head.id] : []);
    this.#lines.set(branch, line);
    return line;
  }

  /** Whether the receiver's branch has a version that the sender's lacks, and lacks its head. */
  hasDiverged(ours: Ledger, theirs: Version): boolean {
    const head = headsOf(ours).get(theirs.branch);
    if (!head || this.#lineOf(theirs.branch).has(head.id)) return false;
    return !this.#descends(ours, head.id, theirs.id);
  }

  /** What a transfer that starts on this ledger does to the branch of one of `heads`. */
  stateOf(ours: Ledger, theirs: Version): BranchState {
    const head = headsOf(ours).get(theirs.branch);
    if (head?.id === theirs.id) return "equal";
    if (head && this.#descends(ours, head.id, theirs.id)) return "ahead";
    if (this.#hasDropped(ours, theirs.id)) return "dropped";
    if (!head) return "created";
    return this.hasDiverged(ours, theirs) ? "diverged" : "advanced";
  }

  /** For each parent of a version, the nearest that `accept` takes. */
  nearestAncestors(version: Version, accept: (id: string) => boolean): string[] {
    const found = parentsOf(version).flatMap(
      (id) => alongFirstParents(this.#graph, id, accept) ?? [],
    );
    return [...new Set(found)];
  }

  /** The sender's names that the receiver lacks or has elsewhere, on the versions that it `holds`. */
  names(ours: Ledger, holds: (id: string) => boolean): NameTransfer[] {
    const named = oldestFirst(this.theirs).filter(({ id }) => this.#wanted.has(id) && holds(id));
    return named.flatMap((version) => this.#namesOf(ours, version));
  }

  #namesOf(ours: Ledger, { id: versionId, names }: Version): NameTransfer[] {
    return names.flatMap((name): NameTransfer | [] => {
      const holder = versionNamed(ours, name);
      if (holder?.id === versionId) return [];
      if (headsOf(ours).has(name)) return { name, versionId, state: "branch" };
      const state = holder ? (this.#choice.force ? "moved" : "differs") : "created";
      return { name, versionId, state };
    });
  }

  /** Its own branch if that only moves on towards the sender's head, or has it as an ancestor. */
  #branchFor(ours: Ledger, { id, branch }: Version): string {
    const [home, heads] = [homeOf(branch), headsOf(ours)];
    const leadsOn = this.#lineOf(home).has(id);
    if (leadsOn && !heads.has(home)) return home;
    for (const [name, head] of familyOf(heads, home)) {
      if ((leadsOn || name !== home) && this.#descends(ours, id, head.id)) return name;
      if (this.#descends(ours, head.id, id)) return name;
    }
    for (let number = 1; ; number++) {
      const name = sideBranch(home, number);
      if (!heads.has(name) && !versionNamed(ours, name)) return name;
    }
  }

  #unknownAncestors(ours: Ledger, version: Version): AbsentVersion[] {
    const nodes: AbsentVersion[] = [];
    const found = new Set(parentsOf(version));
    for (const id of found) {
      if (ours.ready.has(id) || ours.dropped.has(id)) continue;
      const [parentId, secondParentId] = this.#graph.get(id) ?? [];
      const skipped = this.#forgotten.has(id) ? undefined : true;
      nodes.push({ id, parentId, secondParentId, skipped });
      for (const parent of this.#graph.get(id) ?? []) found.add(parent);
    }
    return nodes;
  }

  /** The row of a version that arrives on this ledger. */
  place(ours: Ledger, version: Version): Placement {
    return {
      version: {
        ...version,
        branch: this.#branchFor(ours, version),
        sequence: Math.max(version.sequence, ours.lastSequence + 1),
        names: this.#namesOf(ours, version).flatMap((one) => (isSet(one) ? one.name : [])),
      },
      ancestors: this.#unknownAncestors(ours, version),
    };
  }

  /** Refuses a branch that cannot be one here, and with `diverged` one that would need a merge. */
  checkBranches(group: string, file: string, ours: Ledger, diverged: boolean): void {
    for (const theirs of this.heads) {
      const { branch } = theirs;
      const head = headsOf(ours).get(branch);
      if (!head && versionNamed(ours, branch)) {
        const message = `"${branch}" is a branch of ${group} on one side, and a version's name on the other`;
        throw new ConflictError("REF_NAME_TAKEN", message, {
          file,
          hint: "remove that name, or choose another branch with --branch",
        });
      }
      if (!diverged || !head || this.#hasDropped(ours, theirs.id)) continue;
      if (!this.hasDiverged(ours, theirs)) continue;
      const dropped = this.theirs.dropped.get(head.id);
      throw new BranchMoved(group, file, head, dropped !== undefined && !dropped.skipped);
    }
  }
}

export const isSet = ({ state }: NameTransfer) => state === "created" || state === "moved";

/** The receiver's branch has a head that the sender's does not descend from. */
export class BranchMoved extends ConflictError {
  readonly head: Version;
  /** Whether the sender has dropped that head, so that it cannot merge it. */
  readonly dropped: boolean;

  constructor(group: string, file: string, head: Version, dropped: boolean) {
    const message = `${group}@${head.branch} has moved on the other side, to its version ${head.sequence}`;
    super("BRANCH_MOVED", message, { file });
    this.head = head;
    this.dropped = dropped;
  }
}
