import { ConflictError } from "@reelhouse/io";
import { counted, some } from "@reelhouse/io/words";
import { episodesNamed, type Warning } from "@reelhouse/lerobot-folder/model";
import type { LabelPatch } from "../layout/labels.ts";
import { type Rule, type RuleBody, withoutRules, withRules } from "../layout/rules.ts";
import { dealOut } from "../layout/shares.ts";
import type { SplitOptions, SplitPart } from "../options.ts";
import { readLabels } from "../read/labels.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome, TouchedEpisode } from "../version/outcome.ts";
import { rulesOf } from "../version/rules.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, publishEdit } from "./edit.ts";
import { labelledDraft } from "./label.ts";
import { checkLabelNames, fitLabel, typesInUse } from "./label-values.ts";
import { listedEpisodes } from "./split-parts.ts";

function refuseMoves({ ref }: OpenedVersion, label: string, numbers: readonly number[]): void {
  if (numbers.length === 0) return;
  throw new ConflictError(
    "SPLIT_OVERLAPS",
    `${episodesNamed(numbers)} of ${ref} would change sides`,
    {
      hint: `a split never moves an episode; \`reelhouse label\` sets ${label} by hand`,
    },
  );
}

function splitWarnings(
  label: string,
  counts: ReadonlyMap<string, number>,
  kept: number,
): Warning[] {
  const empty = [...counts].flatMap(([part, count]) => (count === 0 ? [part] : []));
  const emptiness = {
    code: "PART_EMPTY",
    message: `no episode has ${some(empty)} as its ${label} yet`,
    hint: "later appends fill the parts that lag behind",
  };
  const keeping = {
    code: "SPLIT_KEPT",
    message: `kept the ${label} that ${counted(kept, "episode")} had already`,
    hint: `to split afresh, first run \`reelhouse label --unset ${label}\``,
  };
  return [...(empty.length > 0 ? [emptiness] : []), ...(kept > 0 ? [keeping] : [])];
}

/** Gives each episode that lacks the label a part's name, and has appends do the same. */
export async function splitByLabel(
  ref: Ref,
  label: string,
  parts: readonly SplitPart[],
  options: SplitOptions,
): Promise<Outcome> {
  const editing = await beginEdit(ref, options);
  const owners = await listedEpisodes(editing.seen, parts, options);
  const [seenIds = []] = await editing.seen.entryTexts(["episode_id"]);
  const listed = new Map([...owners].map(([number, { dataset }]) => [seenIds[number], dataset]));
  const { seed = 0 } = options;
  const shares = parts.flatMap((part): [string, number][] =>
    "fraction" in part ? [[part.dataset, part.fraction]] : [],
  );
  const bodies: RuleBody[] =
    shares.length > 0 ? [{ kind: "split_label", label, seed, shares }] : [];
  const isOurs = (rule: Rule) => rule.kind === "split_label" && rule.label === label;

  return publishEdit(editing, "split", options, async (parent) => {
    checkLabelNames([label], parent);
    const held = await readLabels(parent, [label]);
    const type = typesInUse(parent, held.values()).get(label);
    for (const { dataset: name } of parts) fitLabel(label, name, type);
    const episodes = [...held].map(([id, own], number) => ({ id, number, had: own.get(label) }));
    const moved = episodes.filter(
      ({ id, had }) => had !== undefined && had !== (listed.get(id) ?? had),
    );
    refuseMoves(
      parent,
      label,
      moved.map(({ number }) => number),
    );

    const open = episodes.filter(({ id, had }) => had === undefined && !listed.has(id));
    const taken = episodes.flatMap(({ had }) => had ?? []);
    const dealt = dealOut(
      shares,
      seed,
      taken,
      open.map(({ id }) => id),
    );
    const counts = new Map(parts.map(({ dataset }) => [dataset, 0]));
    const patches = new Map<number, LabelPatch>();
    const touched: TouchedEpisode[] = [];
    for (const { id, number, had } of episodes) {
      const part = had === undefined ? (listed.get(id) ?? dealt.get(id)) : String(had);
      if (part === undefined) continue;
      counts.set(part, (counts.get(part) ?? 0) + 1);
      if (had !== undefined) continue;
      patches.set(number, new Map([[label, part]]));
      touched.push({ episodeIndex: number, episodeId: id, action: "changed", part });
    }

    const before = rulesOf(parent);
    const rules = bodies.length > 0 ? withRules(withoutRules(before, isOurs), ...bodies) : before;
    if (
      patches.size === 0 &&
      rules.standing.find(isOurs)?.id === before.standing.find(isOurs)?.id
    ) {
      return { unchanged: `${parent.ref} has that split already` };
    }
    const change = `split by ${label}: ${some(
      [...counts].map(([part, count]) => `${count} ${part}`),
      20,
    )}`;
    const draft = await labelledDraft(parent, [...held.values()], patches, [], change);
    const warnings = splitWarnings(label, counts, taken.length);
    return { ...draft, lineage: { ...draft.lineage, rules }, warnings, touched: () => touched };
  });
}
