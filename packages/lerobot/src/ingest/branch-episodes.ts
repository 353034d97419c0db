import { addTo, groupBy } from "@reelhouse/io";
import { videoKeys } from "@reelhouse/lerobot-folder/model";
import { EpisodeIds, rowHash } from "../layout/identity/episode.ts";
import {
  differingSlots,
  digestOf,
  type EpisodeForm,
  isMoving,
  isPictures,
} from "../layout/identity/form.ts";
import type { EpisodeState, KnownEpisodes } from "../layout/identity/known.ts";
import { type KnownForm, type Likeness, MotionIndex } from "../layout/identity/motion.ts";
import { TIMED } from "../layout/identity/rewrites.ts";
import { cameraKeys } from "../layout/slots.ts";
import { exportEffects } from "./exported.ts";
import { formsOf, type HashedEpisode, type HashedRecording } from "./hashed-recording.ts";

/** How a recorded episode differs from the known one that has its motion. */
export interface Difference {
  /** The episode as its folder holds it. */
  readonly form: EpisodeForm;
  /** Under the folder's names. */
  readonly slots: readonly string[];
  /** Other known episodes that it may just as well be. */
  readonly rivals: readonly string[];
}

/** The known episode that a recorded one is, or may be. */
export interface Recognition {
  readonly id: string;
  readonly state: EpisodeState;
  /** The content that it equals, or is nearest to. None if only the id is remembered. */
  readonly form: EpisodeForm | undefined;
  readonly difference?: Difference;
}

export type Recognised = ReadonlyMap<HashedEpisode, Recognition>;

/** A known form with the motion of the recorded form `own`. */
interface Candidate extends KnownForm {
  readonly own: EpisodeForm;
  readonly slots: readonly string[];
}

export interface RecogniseOptions {
  /** Whether an episode that is `absent` can be the one that a folder has changed. */
  readonly withAbsent?: boolean;
  /** Whether it is a difference where timestamps and clips are as an export may have made them. */
  readonly strict?: boolean;
  /** The content hashes of the episodes that are present. */
  readonly contents?: () => Promise<ReadonlySet<string | null>>;
}

const ORDER: readonly EpisodeState[] = ["present", "deleted", "absent"];

/** Each episode's nearest form, unless another episode differs in only a part of the same slots. */
function nearest(candidates: readonly Candidate[]): Candidate[] {
  const each = [...groupBy(candidates, ({ id }) => id).values()].map((forms) =>
    forms.reduce((best, one) => (one.slots.length < best.slots.length ? one : best)),
  );
  const kinds = [...new Map(each.map(({ slots }) => [slots.join("\n"), slots])).values()];
  const isNearer = (a: readonly string[], b: readonly string[]) =>
    a.length < b.length && a.every((slot) => b.includes(slot));
  return each.filter(({ slots }) => !kinds.some((other) => isNearer(other, slots)));
}

/** `known`, with all that the `wider` knowledge has on the contents of the recognised episodes. */
export function withHistories(known: KnownEpisodes, wider: KnownEpisodes, recognised: Recognised) {
  return known.with([...recognised.values()].map(({ id }) => [id, { forms: wider.get(id).forms }]));
}

/** The episodes that a branch knows, by their contents and by their motion. */
export class BranchEpisodes {
  readonly #known: KnownEpisodes;
  readonly #byContent = new Map<string, Pick<Recognition, "id" | "form">[]>();
  /** The ids whose first content is not remembered, by the part of them that covers its rows. */
  readonly #formless = new Map<string, string[]>();
  readonly #ids = new EpisodeIds();
  readonly #rowHashes: ReadonlySet<string>;
  readonly #byMotion: MotionIndex;

  constructor(known: KnownEpisodes) {
    const all: KnownForm[] = [];
    for (const state of ORDER) {
      for (const id of known.idsIn(state)) {
        this.#ids.take(id);
        const [first = id] = id.split("-");
        // An id is the hash of a first content, of which nothing else may be left.
        if (state !== "absent" && !known.formOf(id, first)) {
          addTo(this.#byContent, first, { id, form: undefined });
          addTo(this.#formless, rowHash(first), id);
        }
        for (const form of known.get(id).forms) {
          const one = { id, form };
          addTo(this.#byContent, form.contentHash, one);
          all.push(one);
        }
      }
    }
    this.#known = known;
    this.#rowHashes = new Set([...this.#byContent.keys()].map(rowHash));
    this.#byMotion = new MotionIndex(all);
  }

  /** Those of a recording's episodes that are known. It reads the video of no others. */
  async recognise(hashed: HashedRecording, options: RecogniseOptions = {}): Promise<Recognised> {
    if (this.#byContent.size === 0) return new Map();
    const formsNow = (episode: HashedEpisode) =>
      formsOf(episode)
        .map((one) => hashed.sourceForm(one))
        .reverse();
    const mayBeKnown = (form: EpisodeForm) =>
      this.#rowHashes.has(rowHash(form.contentHash)) ||
      this.#byMotion.has(form, "motion") ||
      this.#byMotion.has(form, "pose");
    const candidates = hashed.episodes.filter((episode) => formsNow(episode).some(mayBeKnown));
    await hashed.digestClips(candidates);

    const recognised = new Map<HashedEpisode, Recognition>();
    const unequal = new Map<HashedEpisode, EpisodeForm[]>();
    const twins = new Map<string, number>();
    for (const episode of candidates) {
      const forms = formsNow(episode);
      const hash = forms.find(({ contentHash }) => this.#byContent.has(contentHash))?.contentHash;
      if (hash === undefined) {
        unequal.set(episode, forms);
        continue;
      }
      // Twins meet twins. One more is a new episode, unless an answer has tied them all to one.
      const [holders = [], twin = 0] = [this.#byContent.get(hash), twins.get(hash)];
      twins.set(hash, twin + 1);
      const found = holders[twin] ??
        holders.find(({ form }) => form?.answer && form.answer !== "add") ?? {
          id: this.#ids.take(hash),
          form: holders[0]?.form,
        };
      recognised.set(episode, { ...found, state: this.#known.stateOf(found.id) });
    }
    if (unequal.size > 0) await this.#recogniseUnequal(hashed, unequal, recognised, options);
    return recognised;
  }

  /** The episodes whose id alone shows that they had these very rows, under other pictures. */
  #withSameRows(own: EpisodeForm): Candidate[] {
    if (!own.slots.some((slot) => isMoving(digestOf(own, slot)))) return [];
    const slots = own.slots.filter((slot) => isPictures(digestOf(own, slot)));
    return (this.#formless.get(rowHash(own.contentHash)) ?? []).map((id) => {
      const [contentHash = id] = id.split("-");
      return { id, form: { ...own, contentHash }, own, slots };
    });
  }

  async #recogniseUnequal(
    hashed: HashedRecording,
    unequal: ReadonlyMap<HashedEpisode, readonly EpisodeForm[]>,
    recognised: Map<HashedEpisode, Recognition>,
    { withAbsent, strict, contents }: RecogniseOptions,
  ): Promise<void> {
    const known = this.#known;
    const equalled = new Set([...recognised.values()].map(({ id }) => id));
    const taken = new Set(equalled);
    const { leavesOut, encodes } = await exportEffects(hashed.source);
    const isBlind = cameraKeys(hashed.source.recording.info).length === 0;
    const candidatesOf = (forms: readonly EpisodeForm[], likeness: Likeness) =>
      forms.flatMap((own) =>
        this.#byMotion.find(own, likeness).map((one): Candidate => {
          const isAbsent = (slot: string) => leavesOut(slot) && !own.slots.includes(slot);
          const slots = differingSlots(one.form, own).filter((slot) => !isAbsent(slot));
          return { ...one, own, slots };
        }),
      );
    const videos = videoKeys(hashed.source.recording.info);
    const isRewritten = ({ id, form }: Candidate, slot: string) => {
      const trimmed =
        form.start > 0 || known.get(id).forms.some(({ length }) => length > form.length);
      return (
        TIMED.includes(slot) ||
        (encodes && trimmed && videos.includes(slot) && form.slots.includes(slot))
      );
    };
    const place = (episode: HashedEpisode, { id, form }: Candidate, difference?: Difference) => {
      taken.add(id);
      const state = known.stateOf(id);
      recognised.set(episode, { id, state, form, ...(difference && { difference }) });
    };
    const placeChanged = (episode: HashedEpisode, all: readonly Candidate[]) => {
      const near = nearest(all.filter(({ id }) => withAbsent || known.stateOf(id) !== "absent"));
      const missed = near.filter(({ id }) => !equalled.has(id));
      const open = missed.length > 0 ? missed : near;
      const one = open.find(({ id }) => !taken.has(id)) ?? open[0];
      if (!one) return;
      const rivals = open.filter(({ form }) => form.contentHash !== one.form.contentHash);
      const form = hashed.sourceForm(episode);
      place(episode, one, { form, slots: one.slots, rivals: rivals.map(({ id }) => id) });
    };

    const present = await contents?.();
    // The rules may turn a folder's change into a content that was undone, which settles nothing.
    const wasUndone = ({ id, form, own }: Candidate) =>
      known.stateOf(id) === "present" &&
      present?.has(form.contentHash) === false &&
      known.get(id).forms.some(({ slots }) => `${slots}` === `${own.slots}`);

    for (const [episode, forms] of unequal) {
      const alike = [...candidatesOf(forms, "motion"), ...candidatesOf(forms, "footage")];
      if (alike.length === 0) alike.push(...forms.flatMap((own) => this.#withSameRows(own)));
      const ruled = hashed.entryOf(episode).contentHash;
      const isSame = (one: Candidate) =>
        (one.form.contentHash === ruled && !wasUndone(one)) ||
        one.slots.every((slot) => !strict && isRewritten(one, slot));
      const posed = isBlind && alike.length === 0 ? candidatesOf(forms, "pose") : [];
      const same = [...alike.filter(isSame), ...posed.filter(({ slots }) => slots.length === 0)];
      const one = same.find(({ id }) => !taken.has(id)) ?? same[0];
      if (one) place(episode, one);
      else placeChanged(episode, alike);
    }
    // A tool that has changed the episodes that move has done the same to the still ones.
    const edited = new Set([...recognised.values()].flatMap((one) => one.difference?.slots ?? []));
    if (edited.size === 0) return;
    const placed = new Set(taken);
    for (const [episode, forms] of unequal) {
      if (recognised.has(episode)) continue;
      const posed = candidatesOf(forms, "pose").filter(
        ({ id, slots }) => !placed.has(id) && slots.every((slot) => edited.has(slot)),
      );
      if (posed.some(({ id }) => !taken.has(id))) placeChanged(episode, posed);
    }
  }
}
