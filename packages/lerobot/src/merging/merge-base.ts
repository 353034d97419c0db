import { ConflictError, NotFoundError } from "@reelhouse/io";
import { ancestorsOf, mergeBases, type VersionGraph } from "@reelhouse/table-core/versions";
import { OpenedVersion } from "../version/opened.ts";
import type { Dataset } from "../version/version.ts";
import { Conflicts } from "./conflicts.ts";
import { mergeStates } from "./merge-states.ts";
import { type DatasetState, stateOf } from "./state.ts";

export interface BaseSearch {
  readonly graph: VersionGraph;
  /** The dataset, and then any copy of it that may still have a version which it has dropped. */
  readonly datasets: readonly Dataset[];
  /** Such as `merge-branch pick-place@curated`. */
  readonly command: string;
  readonly signal?: AbortSignal | undefined;
}

const withoutBase = ({ command }: BaseSearch) =>
  `nothing was published; \`reelhouse ${command} --no-base\` compares the two heads alone, and lists what they disagree on`;

function baseDropped(search: BaseSearch): NotFoundError {
  return new NotFoundError(
    "MERGE_BASE_DROPPED",
    "the version that the branches parted at has been dropped, so nothing tells which of them changed what",
    {
      hint: withoutBase(search),
    },
  );
}

async function stateById(search: BaseSearch, id: string): Promise<DatasetState> {
  for (const dataset of search.datasets) {
    const version = (await dataset.versions()).find((one) => one.id === id);
    if (version) return stateOf(await OpenedVersion.open(dataset, version));
  }
  throw baseDropped(search);
}

/**
 * What two versions both started from; nothing if they are unrelated. After merges in both
 * directions that is several versions, and so their own merge.
 */
export async function baseOf(
  search: BaseSearch,
  ours: readonly string[],
  theirs: string,
): Promise<DatasetState | undefined> {
  const graph = new Map(search.graph).set("", ours);
  const [first, ...others] = mergeBases(graph, "", theirs);
  if (first === undefined) {
    // A version that was dropped under layout 1 hides what it descends from.
    if ([...ancestorsOf(graph, ["", theirs])].every((id) => graph.has(id))) return undefined;
    throw baseDropped(search);
  }
  let state = await stateById(search, first);
  for (const [at, id] of others.entries()) {
    const states = {
      base: await baseOf(search, [first, ...others.slice(0, at)], id),
      ours: state,
      theirs: await stateById(search, id),
    };
    const conflicts = new Conflicts({ ours: first, theirs: id });
    ({ state } = await mergeStates(states, false, conflicts, { signal: search.signal }));
    if (conflicts.list.length > 0) {
      throw new ConflictError(
        "MERGE_BASE_AMBIGUOUS",
        "each branch has merged the other and settled conflicts, so no one version tells which of them changed what",
        {
          hint: withoutBase(search),
        },
      );
    }
  }
  return state;
}
