import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { BIN } from "../../../testing/cli/run.ts";
import { robotLab } from "../../../testing/datasets/robot.ts";
import { reelhouse, reelhouseJson } from "./in-process.ts";

it("append names the rules that it applies, and rules lists and removes them", async () => {
  const { location, robot } = await robotLab();
  const options = { env: { REELHOUSE_WAREHOUSE: location } };
  await reelhouseJson(["feature", "select", "d", "action", "grip,0"], options);
  await reelhouseJson(["feature", "names", "d", "action", '["a,b","2"]'], options);
  await reelhouseJson(["set", "d", "robot_type=a=b"], options);
  const rules = await reelhouseJson(["rules", "d"], options);
  expect(rules.map(({ description }) => description)).toEqual([
    "select grip, pan of action",
    "name the dimensions of action a,b, 2",
    'take the robot_type "test_arm" as "a=b"',
  ]);
  const folder = await robot("2:2");
  expect((await reelhouse(["append", folder, "d", "--dry-run"], options)).stdout).toContain(
    "would apply rule 1: select grip, pan of action\n",
  );
  expect((await reelhouseJson(["append", folder, "d"], options)).rules_applied).toEqual(rules);
  await reelhouseJson(["rules", "d", "--remove", "1,3"], options);
  expect(await reelhouseJson(["rules", "d"], options)).toEqual([{ ...rules[1], number: 1 }]);
  for (const args of [
    ["set", "d"],
    ["set", "d", "robot_type"],
    ["rules", "d", "--tag", "x"],
  ]) {
    expect((await reelhouse(args, options)).status).toBe(2);
  }
});

it("file takes and gives any bytes, through pipes and files", async () => {
  const { location, path } = await robotLab({ files: { "docs.txt": "x" } });
  const options = { env: { REELHOUSE_WAREHOUSE: location } };
  const input = Buffer.from([0, 255, 13, 10, 27, 128]);
  const piped = (...args: string[]) =>
    execFileSync(process.execPath, [BIN, "--warehouse", location, "file", ...args], { input });
  piped("put", "d", "docs/a.bin");
  expect(piped("get", "d", "docs/a.bin")).toEqual(input);
  const saved = path("saved");
  await reelhouseJson(["file", "get", "d", "docs/a.bin", saved], options);
  expect(readFileSync(saved)).toEqual(input);
  expect((await reelhouseJson(["file", "get", "d", "docs/a.bin"], options)).content_base64).toBe(
    input.toString("base64"),
  );
  expect(await reelhouseJson(["file", "ls", "d", "docs"], options)).toEqual([
    { path: "docs/a.bin", size: 6 },
  ]);
  expect(await reelhouseJson(["file", "ls", "d"], options)).toHaveLength(2);
});
