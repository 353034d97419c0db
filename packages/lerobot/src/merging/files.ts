import { RELATIVE_STATS_PATH } from "@reelhouse/lerobot-folder/model";
import type { Conflicts } from "./conflicts.ts";
import type { RuleMerge } from "./rule-lists.ts";
import type { DatasetState, HashedFile } from "./state.ts";
import { changedSide, keysOf, mapTrio, type Pair, type Side, type Trio } from "./three-way.ts";

/** Whether no folder could hold both: they differ only in case, or one lies under the other. */
const collide = (a: string, b: string) => {
  const [first, second] = [a, b].map((path) => `${path.toLowerCase()}/`) as [string, string];
  return a !== b && (first.startsWith(second) || second.startsWith(first));
};

/** The files by path. `sameRows` says of each side whether the result has just its rows. */
export function mergeFiles(
  states: Trio<Pick<DatasetState, "files">>,
  sameRows: Pair<boolean>,
  rules: RuleMerge,
  conflicts: Conflicts,
): Map<string, HashedFile> {
  const files = mapTrio(states, (state) => state.files);
  const merged = new Map<string, HashedFile>();
  for (const path of keysOf(files)) {
    const hashes = mapTrio(files, (all) => all.get(path)?.sha256);
    let side = changedSide(hashes);
    // It describes the rows, and an edit removes it.
    if (path === RELATIVE_STATS_PATH && !(sameRows.ours && sameRows.theirs)) {
      side = sameRows.ours ? "ours" : sameRows.theirs ? "theirs" : undefined;
      if (!side) continue;
    }
    if (!side) {
      const does = (one: Side) => `${hashes[one] ? "changes" : "removes"} ${path}`;
      const both = hashes.ours && hashes.theirs && `change ${path} differently`;
      side = conflicts.add(
        { kind: "file", name: path },
        both ?? { ours: does("ours"), theirs: does("theirs") },
      );
      rules.overrule(side, ({ standing }) =>
        standing.filter((rule) => rule.kind === "file" && rule.path === path),
      );
    }
    const file = files[side].get(path);
    if (file) merged.set(path, file);
  }
  const only = (other: Side) => [...merged.keys()].filter((path) => !files[other].has(path));
  for (const theirs of only("ours")) {
    for (const ours of only("theirs").filter((path) => collide(path, theirs))) {
      const winner = conflicts.add(
        { kind: "file", name: ours },
        { ours: `adds ${ours}`, theirs: `adds ${theirs}` },
      );
      merged.delete(winner === "ours" ? theirs : ours);
    }
  }
  return merged;
}
