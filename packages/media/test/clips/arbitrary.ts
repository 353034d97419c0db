import fc from "fast-check";

const seconds = Number(process.env.REELHOUSE_FUZZ_SECONDS ?? 0);

export const fuzzTimeout = (seconds + 60) * 1000;

/** Quick and seeded; or, with `REELHOUSE_FUZZ_SECONDS`, that long with a fresh seed. */
export function fuzz<T>(property: fc.IAsyncProperty<T>, numRuns = 80): Promise<void> {
  const long = { numRuns: Number.MAX_SAFE_INTEGER, interruptAfterTimeLimit: seconds * 1000 };
  return fc.assert(property, seconds > 0 ? long : { numRuns, seed: 14496 });
}

export const clipOptions = fc.record({
  gop: fc.integer({ min: 1, max: 12 }),
  reorder: fc.boolean(),
  moovFirst: fc.boolean(),
  wide: fc.boolean(),
  inBand: fc.boolean(),
  fragment: fc.constantFrom(undefined, undefined, 1, 5),
});
