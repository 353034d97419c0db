import { expect, it } from "vitest";
import { Random } from "../../../../testing/random.ts";
import { seededCount } from "../../../../testing/runs.ts";
import { mergeOrder } from "../../src/merging/three-way.ts";
import { DEPENDENT, EDITS, newCuration } from "./curation.ts";

const SEEDS = Number(process.env.REELHOUSE_MERGE_SEEDS ?? seededCount(12));

/** Edits of which no two depend on each other, in a random order. */
function independentEdits(random: Random, count: number): string[] {
  const chosen: string[] = [];
  while (chosen.length < count) {
    const name = random.pick(Object.keys(EDITS));
    const depends = DEPENDENT.some(
      (pair) => pair.includes(name) && pair.some((one) => chosen.includes(one)),
    );
    if (!chosen.includes(name) && !depends) chosen.push(name);
  }
  return chosen;
}

it.each([...Array(SEEDS).keys()])(
  "merging is editing in turn, either way round, and undoing is never having edited, seed %i",
  async (seed) => {
    const { warehouse, on, main, side, meaning, videoBytes } = await newCuration();
    const random = new Random(seed);
    const names = independentEdits(random, 7);
    // These cannot be undone for an episode that comes after them, so they are made last and undone first.
    const loses = (name: string) => Number(name === "select" || name === "remove a camera");
    const [ours, theirs] = [names.slice(0, 4), names.slice(4).sort((a, b) => loses(a) - loses(b))];
    for (const name of ours) await EDITS[name](main);
    const ourHead = (await warehouse.log("d@main"))[0];
    for (const name of theirs) await EDITS[name](side);
    await warehouse.revert(`d@${ourHead.id}`, { branch: "serial" });
    const made = [];
    for (const name of theirs) made.push((await EDITS[name](on("serial"))).version);

    const [bytes, expected] = [videoBytes(), await meaning("d@serial")];
    await warehouse.mergeBranch("d@side");
    expect(await meaning("d"), `${names}`).toEqual(expected);
    await warehouse.mergeBranch(`d@${ourHead.id}`, { into: "side" });
    expect(await meaning("d@side"), `${names}`).toEqual(expected);

    const lossless = theirs.filter((name) => !loses(name)).length;
    for (const { id } of [...made.slice(lossless).reverse(), ...made.slice(0, lossless)]) {
      expect((await warehouse.undo(`d@${id}`)).published, `${names}`).toBe(true);
      expect((await warehouse.undo(`d@${id}`)).published, `${names}`).toBe(false);
    }
    expect(await meaning("d@serial"), `${names}`).toEqual(await meaning(`d@${ourHead.id}`));
    expect(videoBytes()).toBe(bytes);
    expect(await warehouse.verify("d")).toMatchObject({ ok: true });
  },
);

it("a merged order has each key once, and keeps ours", () => {
  const random = new Random(0);
  for (let run = 0; run < 300; run++) {
    const base = [..."abcdef"].filter(() => random.chance(0.8));
    const edited = (added: string) => [...base, ...added].filter(() => random.chance(0.7));
    const [ours, theirs] = [edited("uvw"), edited("wxy")];
    const merged = mergeOrder({ base, ours, theirs }, () => random.chance(0.3));
    expect(merged.toSorted()).toEqual([...new Set([...ours, ...theirs])].sort());
    expect(merged.filter((key) => ours.includes(key))).toEqual(ours);
    expect(
      mergeOrder({ base, ours: base, theirs }, () => true).filter((key) => theirs.includes(key)),
    ).toEqual(theirs);
  }
});
