import { expect, it } from "vitest";
import { wordsOf } from "../../../testing/cli/manual.ts";
import { newLab } from "../../../testing/datasets/lab.ts";
import { reelhouse, reelhouseJson } from "./in-process.ts";

it("push and pull give JSON, and the commands in their hints lead to a push that works", async () => {
  const robot = await newLab();
  const other = robot.path("lab $HOME");
  const options = { env: { REELHOUSE_WAREHOUSE: robot.location } };
  const { version } = await robot.warehouse.append(await robot.record("1:2,2:2"), "d", {
    tag: "first",
  });
  const planned = await reelhouseJson(["push", "d", other, "--dry-run"], options);
  expect(planned).toMatchObject({
    dataset: "d",
    from: robot.location,
    to: other,
    dry_run: true,
    versions: [{ version_id: version?.id, version_sequence: 1 }],
    branches: [{ branch: "main", state: "created", version_id: version?.id, merge: null }],
    names: [{ name: "first", state: "created", version_id: version?.id }],
  });
  expect(await reelhouseJson(["push", "d", other], options)).toEqual({
    ...planned,
    dry_run: false,
  });

  await reelhouseJson(["label", "d", "--episodes", "0", "success=true", "--warehouse", other]);
  await reelhouseJson(["label", "d", "--episodes", "0", "success=false"], options);
  const statuses = [];
  const elsewhere = { env: { REELHOUSE_WAREHOUSE: robot.path("default") } };
  for (let args = ["push", "d", other, "--warehouse", robot.location]; args.length > 0; ) {
    const { status, stderr } = await reelhouse(args, elsewhere);
    statuses.push([args[0], status]);
    args = wordsOf(/`reelhouse (.*?)`/.exec(stderr)?.[1] ?? "");
  }
  expect(statuses).toEqual([
    ["push", 1],
    ["pull", 1],
    ["merge-branch", 0],
  ]);
  const pushed = await reelhouseJson(["push", "d", other], options);
  expect(pushed).toMatchObject({ versions: { length: 2 }, branches: [{ state: "advanced" }] });
  await reelhouseJson(["pull", other, "d", "--tag", "joined"], options);
  expect((await robot.warehouse.log("d"))[0].names).toEqual(["joined"]);
});
