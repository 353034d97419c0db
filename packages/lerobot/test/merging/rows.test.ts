import { expect, it } from "vitest";
import { contentOf } from "../../../../testing/datasets/content.ts";
import { TOP } from "../../../../testing/recordings/index.ts";
import { newCuration, TAKES } from "./curation.ts";

const IMAGE = "observation.images.side";

it("an update of values and images joins the other side's trim, and can be undone", async () => {
  const features = (by: number) => ({
    force: { dtype: "float32", value: (take, step) => take + step + (take === 100 ? by : 0) },
    [IMAGE]: { dtype: "image", value: (take, step) => `${take} ${step} ${take === 100 ? by : 0}` },
  });
  const { warehouse, record, main, side, on, meaning } = await newCuration({
    features: features(0),
    cameras: {},
  });
  const changed = await record({ takes: TAKES, features: features(7), cameras: {} });
  const update = (branch) =>
    branch.edit((ref, options) =>
      warehouse.append(changed, ref, { ...options, changed: "update" }),
    );
  await main.trim(1, { start: 2, end: 6 });
  await update(side);
  const { version } = await update(on("serial"));
  await on("serial").trim(1, { start: 2, end: 6 });
  await warehouse.mergeBranch("d@side");
  expect(await meaning("d")).toEqual(await meaning("d@serial"));
  expect((await warehouse.append(changed, "d")).published).toBe(false);
  await warehouse.undo(`d@${version.id}`);
  expect(await meaning("d@serial")).toEqual(await meaning("d@2"));

  // The answer goes with its version, also one that changed no episode.
  const kept = await warehouse.append(changed, "d@serial", { changed: "keep" });
  await warehouse.undo(`d@${kept.version.id}`);
  await expect(warehouse.append(changed, "d@serial")).rejects.toMatchObject({
    code: "EPISODES_DIFFER",
  });
});

it("a feature keeps its column, and every episode its statistics, across a compaction", async () => {
  const { warehouse, main, side, on, exported } = await newCuration();
  await main.delete(0);
  await main.film(2, TOP, 101);
  await main.append("103:3");
  await main.delete(3);
  await warehouse.compact("d", { joinPacks: true });
  await warehouse.revert("d", { branch: "serial" });
  for (const branch of [side, on("serial")]) {
    await branch.trim(1, { start: 2 });
    await branch.select("action", [1, 0]);
    await branch.fill("force");
  }
  await warehouse.undo("d@4");
  await warehouse.undo("d@4", { branch: "serial" });
  await warehouse.mergeBranch("d@side");
  const [merged, serial] = [
    await contentOf(warehouse, "d"),
    await contentOf(warehouse, "d@serial"),
  ];
  expect(merged).toEqual(serial);
  const columns = async (ref: string) => (await warehouse.opened(ref)).columns("frames");
  expect(await columns("d")).toEqual(await columns("d@side"));
  await warehouse.gc("d", { keepLast: 1, olderThan: 0 });
  expect(await warehouse.verify("d")).toMatchObject({ ok: true });
  expect((await exported("d", { without: ["action"] })).summary).toBe("100:6@2,101:5");
});

it("video that was replaced and put back does not conflict with a trim", async () => {
  const { warehouse, main, side, takes } = await newCuration({ cameras: { [TOP]: { gop: 3 } } });
  await main.film(1, TOP, 500);
  await main.film(1, TOP, 100);
  await side.trim(1, { start: 2 });
  const pictures = async (ref: string) =>
    (await (await warehouse.opened(ref)).entries())[1].pictures;
  expect(await pictures("d")).toEqual(await pictures("d@1"));
  await warehouse.mergeBranch("d@side");
  expect(await takes("d")).toBe("99:6,100:6@2,101:5,102:4");
});
