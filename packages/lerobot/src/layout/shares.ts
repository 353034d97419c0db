import { hash } from "node:crypto";

/** The episodes whose `positionOf` under this seed is from `from` up to, and without, `to`. */
export interface Band {
  readonly seed: number;
  readonly from: number;
  readonly to: number;
}

/**
 * The episodes that lie in every band of any one of these lists. A split gives a part one band, a
 * split of that part narrows it or adds another seed's, and a merge of parts joins their lists.
 */
export type Share = readonly (readonly Band[])[];

export const EVERY_EPISODE: Share = [[]];

/** Fractions that miss 1 by less than this only do so by rounding. */
export const ROUNDING = 1e-9;

/** From 0 up to 1. Stored parts depend on it, so it must never change. */
export function positionOf(seed: number, id: string): number {
  return Number.parseInt(hash("sha256", `${seed} ${id}`).slice(0, 13), 16) / 2 ** 52;
}

export function inShare(share: Share, id: string): boolean {
  const holds = ({ seed, from, to }: Band) => {
    const position = positionOf(seed, id);
    return from <= position && position < to;
  };
  return share.some((bands) => bands.every(holds));
}

const bandOf = (bands: readonly Band[], seed: number): Band =>
  bands.find((band) => band.seed === seed) ?? { seed, from: 0, to: 1 };

/** The positions under `seed` that the share's episodes can have, in order and apart. */
function spansOf(share: Share, seed: number): Band[] {
  const spans: Band[] = [];
  for (const band of share.map((bands) => bandOf(bands, seed)).sort((a, b) => a.from - b.from)) {
    const last = spans.at(-1);
    if (!last || last.to < band.from) spans.push(band);
    else spans[spans.length - 1] = { ...last, to: Math.max(last.to, band.to) };
  }
  return spans;
}

const widthOf = (spans: readonly Band[]) => spans.reduce((sum, { from, to }) => sum + to - from, 0);

/**
 * One band after the other, each with that fraction of the share. So a part can be split again with
 * the seed that made it, although its episodes fill only some of the positions.
 */
export function bandsOf(share: Share, seed: number, fractions: readonly number[]): Band[] {
  const spans = spansOf(share.length > 0 ? share : EVERY_EPISODE, seed);
  const threshold = (fraction: number) => {
    let left = fraction * widthOf(spans);
    for (const { from, to } of fraction < 1 - ROUNDING ? spans : []) {
      if (left < to - from) return from + left;
      left -= to - from;
    }
    return 1;
  };
  let [sum, from] = [0, 0];
  return fractions.map((fraction) => {
    sum += fraction;
    const band = { seed, from, to: threshold(sum) };
    from = band.to;
    return band;
  });
}

/** The episodes of `share` that lie in the band. */
export function narrowed(share: Share, { seed, from, to }: Band): Share {
  return share.flatMap((bands) => {
    const held = bandOf(bands, seed);
    const band = { seed, from: Math.max(from, held.from), to: Math.min(to, held.to) };
    return band.from < band.to ? [[...bands.filter((other) => other.seed !== seed), band]] : [];
  });
}

/** The episodes that any of the shares has. Lists that differ in one band become one. */
export function unitedShare(shares: readonly Share[]): Share {
  const lists = shares.flat();
  const seeds = [...new Set(lists.flat().map(({ seed }) => seed))].sort((a, b) => a - b);
  for (const [at, ours] of lists.entries()) {
    for (const theirs of lists.slice(at + 1)) {
      const spans = seeds.map((seed) => spansOf([ours, theirs], seed));
      const unlike = seeds.filter((seed) => {
        const [a, b] = [bandOf(ours, seed), bandOf(theirs, seed)];
        return a.from !== b.from || a.to !== b.to;
      });
      if (unlike.length > 1 || spans.some(({ length }) => length > 1)) continue;
      const joined = spans.flat().filter(({ from, to }) => to - from < 1);
      return unitedShare([[joined], lists.filter((list) => list !== ours && list !== theirs)]);
    }
  }
  return lists;
}

export const percent = (fraction: number) => `${Number((fraction * 100).toFixed(6))}%`;

export function describeShare(share: Share): string {
  const described = (bands: readonly Band[]) => {
    const size = bands.reduce((product, { from, to }) => product * (to - from), 1);
    const seeds = bands.map(({ seed }) => `seed ${seed}`).join(" and ");
    return bands.length > 0 ? `${percent(size)} (${seeds})` : "all";
  };
  return share.length > 0 ? share.map(described).join(" and ") : "none";
}

/** The parts of a split that is kept in a label, each with its fraction. */
export type LabelShares = readonly (readonly [part: string, fraction: number])[];

/**
 * A part for each of `ids`, so that the parts come as near to their fractions as the episodes that
 * have one already allow. `held` are those episodes' parts, with undefined for an episode in none,
 * which is also what the fractions leave over. A value that is no part's name does not count.
 */
export function dealOut(
  shares: LabelShares,
  seed: number,
  held: readonly unknown[],
  ids: readonly string[],
): Map<string, string> {
  const rest = 1 - shares.reduce((sum, [, fraction]) => sum + fraction, 0);
  const parts = [...shares, ...(rest > ROUNDING ? [[undefined, rest] as const] : [])].map(
    ([name, fraction]) => ({
      name,
      fraction,
      had: held.filter((part) => part === name).length,
      gets: 0,
    }),
  );
  const total = parts.reduce((sum, { had }) => sum + had, ids.length);
  const need = ({ name, fraction, had, gets }: (typeof parts)[number]) => {
    const lacking = fraction * total - had - gets;
    // Where an episode is left over from rounding down, an empty part gets it.
    return had + gets === 0 && name !== undefined && lacking < 1
      ? 1 - (2 - lacking) * ROUNDING
      : lacking;
  };
  for (const _ of ids)
    parts.reduce((neediest, part) => (need(part) > need(neediest) ? part : neediest)).gets++;
  const names = parts.flatMap(({ name, gets }) => Array.from({ length: gets }, () => name));
  const ranked = ids
    .map((id) => ({ id, position: positionOf(seed, id) }))
    .sort((a, b) => a.position - b.position);
  return new Map(
    ranked.flatMap(({ id }, at) => (names[at] === undefined ? [] : [[id, names[at]] as const])),
  );
}
