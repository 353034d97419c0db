import { addTo } from "@reelhouse/io";
import { digestOf, type EpisodeForm, isMotion, isMoving, isPictures } from "./form.ts";

/** A form of a known episode. */
export interface KnownForm {
  readonly id: string;
  readonly form: EpisodeForm;
}

/**
 * How far two episodes agree: in a `motion`; in a pose, and the pictures of all cameras that both
 * have (`footage`); or only in a `pose`, which alone does not make them one.
 */
export type Likeness = "motion" | "footage" | "pose";

/** Two forms are alike if they have a key in common. `shared` are the slots that both have. */
function keysOf(form: EpisodeForm, shared: readonly string[]): string[] {
  const digests = (slots: readonly string[]) => slots.map((slot) => digestOf(form, slot));
  const [all, named] = [digests(shared), digests(shared.filter(isMotion))];
  // Without features of the usual names, whatever moves is the motion, under any names.
  const motions =
    named.length > 0
      ? [named]
      : [all.filter(isMoving), digests(form.slots).filter(isMoving).sort()];
  const keys = motions.filter((one) => one.some(isMoving)).map((one) => `motion ${one}`);
  if (keys.length > 0) return keys;
  const [pose, pictures] = [`${form.length} ${named}`, all.filter(isPictures)];
  return [`pose ${pose}`, ...(pictures.length > 0 ? [`footage ${pose} ${pictures}`] : [])];
}

/** The forms that have the same slots, by their keys for each list of shared slots. */
interface Group {
  readonly slots: readonly string[];
  readonly forms: KnownForm[];
  readonly indexes: Map<string, Map<string, KnownForm[]>>;
}

/**
 * Finds known episodes by their motion: the action and state features that both sides have. So a
 * tool may add, remove or rename one, but two takes that differ in any of them are never alike.
 */
export class MotionIndex {
  readonly #groups = new Map<string, Group>();

  constructor(forms: Iterable<KnownForm>) {
    for (const known of forms) {
      const { slots } = known.form;
      const key = slots.join("\n");
      const group: Group = this.#groups.get(key) ?? { slots, forms: [], indexes: new Map() };
      this.#groups.set(key, group);
      group.forms.push(known);
    }
    this.#groups.delete("");
  }

  *#lists(form: EpisodeForm, likeness: Likeness): Generator<readonly KnownForm[]> {
    for (const { slots, forms, indexes } of this.#groups.values()) {
      const shared = slots.filter((slot) => form.slots.includes(slot));
      let index = indexes.get(shared.join("\n"));
      if (!index) {
        index = new Map<string, KnownForm[]>();
        indexes.set(shared.join("\n"), index);
        for (const one of forms) for (const key of keysOf(one.form, shared)) addTo(index, key, one);
      }
      for (const key of keysOf(form, shared)) {
        const found = key.startsWith(likeness) && index.get(key);
        if (found) yield found;
      }
    }
  }

  has(form: EpisodeForm, likeness: Likeness): boolean {
    return !this.#lists(form, likeness).next().done;
  }

  find(form: EpisodeForm, likeness: Likeness): KnownForm[] {
    return [...this.#lists(form, likeness)].flat();
  }
}
