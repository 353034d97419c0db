import { ConflictError, InvalidInputError } from "@reelhouse/io";
import { nearest, some } from "@reelhouse/io/words";
import { episodesNamed, type Warning } from "@reelhouse/lerobot-folder/model";
import type { KnownChange } from "../layout/identity/known.ts";
import {
  type LabelPatch,
  type Labels,
  type LabelValue,
  labelFields,
  sameLabel,
} from "../layout/labels.ts";
import { withoutRules } from "../layout/rules.ts";
import type { LabelOptions } from "../options.ts";
import type { Draft } from "../publish/draft.ts";
import { requireSelection, selectEpisodes } from "../query/selection.ts";
import { readLabels } from "../read/labels.ts";
import { holdsLabels, schemaWithLabels, valuesByLabel } from "../version/labels.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, copyOf, publishEdit } from "./edit.ts";
import { readLabelFile } from "./label-file.ts";
import {
  checkLabelNames,
  fitLabel,
  invalidValue,
  labelNames,
  labelOfInput,
  shownLabel,
  typesInUse,
} from "./label-values.ts";

/** What the user asks for, by episode id. */
interface LabelRequest {
  readonly patches: ReadonlyMap<string, LabelPatch>;
  /** Labels whose columns go. */
  readonly removed: readonly string[];
  readonly warnings: readonly Warning[];
}

/** The episodes' schema after these patches, by episode number. Refuses what no column can hold. */
export function labelledSchema(
  parent: OpenedVersion,
  held: readonly Labels[],
  patches: ReadonlyMap<number, LabelPatch>,
  removed: readonly string[] = [],
) {
  const episodeSchema = schemaWithLabels(parent.episodeSchema, patches.values(), removed);
  const after = held.map((own, number) => new Map([...own, ...(patches.get(number) ?? [])]));
  const values = valuesByLabel(after);
  for (const field of labelFields(episodeSchema)) {
    if (holdsLabels(field, values.get(field.name) ?? [])) continue;
    const cause = "would have fractions beside integers that no float holds exactly";
    throw invalidValue(field.name, cause, "keep it to whole numbers, or choose another name");
  }
  return episodeSchema;
}

/**
 * `parent` with these patches, by episode number, and without the `removed` labels. No frame is read
 * or written, and the statistics stay. `held` are the parent's labels.
 */
export async function labelledDraft(
  parent: OpenedVersion,
  held: readonly Labels[],
  patches: ReadonlyMap<number, LabelPatch>,
  removed: readonly string[],
  change: string,
): Promise<Draft> {
  const episodeSchema = labelledSchema(parent, held, patches, removed);
  const draft = await copyOf(parent, change);
  const rules = withoutRules(
    draft.lineage.rules,
    (rule) => rule.kind === "split_label" && removed.includes(rule.label),
  );
  const known = draft.known.with(
    [...draft.known.byId].flatMap(([id, { labels }]): KnownChange[] => {
      const kept = [...(labels ?? [])].filter(([name]) => !removed.includes(name));
      return labels && kept.length < labels.size ? [[id, { labels: new Map(kept) }]] : [];
    }),
  );
  return {
    ...draft,
    known,
    lineage: { ...draft.lineage, rules },
    episodeSchema,
    base: { version: parent, labels: patches },
  };
}

function checkOptions({ set = {}, unset = [], from, ...selection }: LabelOptions): boolean {
  const refuse = (message: string, hint: string): never => {
    throw new InvalidInputError("OPTION_INVALID", message, { hint });
  };
  const names = Object.keys(set);
  const selects = [selection.episodes, selection.withTask, selection.where].some(
    (part) => part !== undefined,
  );
  if (from !== undefined && (selects || names.length + unset.length > 0)) {
    refuse(
      "a file of labels names its own episodes and values",
      "run one command for the file, and one for the rest",
    );
  }
  if (from === undefined && names.length + unset.length === 0) {
    refuse("no label is given", "write name=value, --unset name or --from file");
  }
  const both = names.find((name) => unset.includes(name));
  if (both !== undefined) refuse(`${both} is both set and unset`, "do one after the other");
  if (names.length > 0) requireSelection(selection, "label");
  return selects;
}

function checkExists(name: string, version: OpenedVersion): void {
  const known = labelNames(version);
  if (known.includes(name)) return;
  const near = nearest(name, known);
  const listed = known.length > 0 ? `its labels are ${some(known, 20)}` : "it has no labels";
  throw new InvalidInputError("LABEL_NOT_FOUND", `${version.ref} has no label ${name}`, {
    hint: near === undefined ? listed : `did you mean ${near}?`,
  });
}

async function requestOf(
  seen: OpenedVersion,
  held: ReadonlyMap<string, Labels>,
  options: LabelOptions,
  selects: boolean,
): Promise<LabelRequest> {
  const { set = {}, unset = [], from } = options;
  const types = typesInUse(seen, held.values());
  if (from !== undefined) {
    const { labels, warnings } = await readLabelFile(from, seen, held, types, options);
    return {
      patches: new Map([...labels].filter(([, own]) => own.size > 0)),
      removed: [],
      warnings,
    };
  }
  for (const name of unset) checkExists(name, seen);
  if (!selects) return { patches: new Map(), removed: unset, warnings: [] };
  checkLabelNames(Object.keys(set), seen);
  const patch = new Map<string, LabelValue | null>(unset.map((name) => [name, null]));
  for (const [name, input] of Object.entries(set))
    patch.set(name, labelOfInput(name, input, types.get(name)));
  const ids = [...held.keys()];
  const numbers = await selectEpisodes(seen, options);
  return {
    patches: new Map(numbers.map((number) => [ids[number] ?? "", patch])),
    removed: [],
    warnings: [],
  };
}

/** What the request changes in a head, which may have other labels than the user saw, by number. */
function changesIn(
  parent: OpenedVersion,
  held: ReadonlyMap<string, Labels>,
  request: LabelRequest,
) {
  const types = typesInUse(parent, held.values());
  const cleared = request.removed.map((name) => [name, null] as const);
  const changes = new Map<number, LabelPatch>();
  for (const [number, [id, own]] of [...held].entries()) {
    const changed = [...(request.patches.get(id) ?? []), ...cleared]
      .map(
        ([name, value]) =>
          [name, value === null ? null : fitLabel(name, value, types.get(name))] as const,
      )
      .filter(([name, value]) => !sameLabel(own.get(name), value));
    if (changed.length > 0) changes.set(number, new Map(changed));
  }
  return changes;
}

/** Such as `labelled episodes 1 and 3: success=false`. */
export function describeChanges(changes: ReadonlyMap<number, LabelPatch>): string {
  const values = valuesByLabel(changes.values());
  const names = new Set([...changes.values()].flatMap((patch) => [...patch.keys()]));
  const words = [...names].map((name) => {
    const [first, ...rest] = values.get(name) ?? [];
    if (first === undefined) return `no ${name}`;
    return rest.every((value) => sameLabel(value, first)) ? `${name}=${shownLabel(first)}` : name;
  });
  return `labelled ${episodesNamed([...changes.keys()])}: ${words.join(", ")}`;
}

export async function labelEpisodes(ref: Ref, options: LabelOptions): Promise<Outcome> {
  const selects = checkOptions(options);
  const editing = await beginEdit(ref, options);
  const { seen } = editing;
  const heldThen = await readLabels(seen);
  const request = await requestOf(seen, heldThen, options, selects);
  return publishEdit(editing, "label", options, async (parent) => {
    const held = parent === seen ? heldThen : await readLabels(parent);
    const lost = [...heldThen.keys()].flatMap((id, number) =>
      request.patches.has(id) && !held.has(id) ? [number] : [],
    );
    if (lost.length > 0) {
      const message = `another writer has deleted ${episodesNamed(lost)} of ${seen.ref}`;
      throw new ConflictError("EPISODE_CHANGED", message, {
        hint: `nothing was published; see \`reelhouse diff ${seen.ref} ${seen.dataset.name}\``,
      });
    }
    checkLabelNames(valuesByLabel(request.patches.values()).keys(), parent);
    const { warnings } = request;
    const changes = changesIn(parent, held, request);
    const removed = request.removed.filter((name) => labelNames(parent).includes(name));
    if (changes.size + removed.length === 0) {
      return { unchanged: "no label would change", warnings };
    }
    const change =
      removed.length > 0 ? `removed the label ${some(removed)}` : describeChanges(changes);
    return {
      ...(await labelledDraft(parent, [...held.values()], changes, removed, change)),
      warnings,
    };
  });
}
