import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect } from "vitest";
import { fuzz } from "../../../../testing/fuzz.ts";
import { type KnownEpisode, KnownEpisodes } from "../../src/layout/identity/known.ts";
import { decodeKnown, encodeKnown } from "../../src/layout/identity/known-format.ts";

const hash = fc.constantFrom(...[..."abc"].map((digit) => digit.repeat(32)));
const form = fc.record(
  {
    contentHash: hash,
    start: fc.nat(),
    length: fc.nat(),
    slots: fc.array(fc.string({ unit: "grapheme" }), { maxLength: 2 }),
    digests: fc.string(),
    answer: fc.constantFrom("keep", "update", "add"),
  },
  { requiredKeys: ["contentHash", "start", "length", "slots", "digests"] },
);
const episode: fc.Arbitrary<KnownEpisode> = fc.record({
  state: fc.constantFrom("present", "deleted", "absent"),
  forms: fc.uniqueArray(form, { minLength: 1, selector: ({ contentHash }) => contentHash }),
  formerScores: fc.array(fc.tuple(fc.nat(), fc.nat(), fc.string()), { maxLength: 2 }),
});
const known = fc.array(fc.tuple(hash, episode)).map((all) => new KnownEpisodes(new Map(all)));

fuzz(
  "known episodes are read as they were written",
  fc.property(known, ({ byId }) => {
    expect(decodeKnown(encodeKnown(byId), true)).toEqual(byId);
  }),
);

fuzz(
  "a record of another shape is refused",
  fc.property(fc.array(fc.jsonValue(), { minLength: 1, maxLength: 4 }), (entry) => {
    const bytes = gzipSync(JSON.stringify({ slots: [], episodes: [entry] }));
    expect(() => decodeKnown(bytes, true)).toThrow();
  }),
);

fuzz(
  "a merge takes the side that has changed, and forgets only answers",
  fc.property(known, known, (base, changed) => {
    for (const merged of [
      KnownEpisodes.merge(base, base, changed),
      KnownEpisodes.merge(base, changed, base),
    ]) {
      for (const id of [...base.byId.keys(), ...changed.byId.keys()]) {
        const expected = [...changed.get(id).forms, ...base.get(id).forms.filter((f) => !f.answer)];
        const hashes = (forms: typeof expected) => new Set(forms.map((f) => f.contentHash));
        expect(merged.stateOf(id)).toBe(changed.stateOf(id));
        expect(hashes(merged.get(id).forms)).toEqual(hashes(expected));
      }
    }
  }),
);
