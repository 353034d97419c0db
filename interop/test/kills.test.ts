import { cp, rm } from "node:fs/promises";
import { forEachConcurrently } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import { openWarehouse } from "@reelhouse/lerobot";
import { expect, it } from "vitest";
import { reelhouse, reelhouseJson } from "../../testing/cli/run.ts";
import { Random } from "../../testing/random.ts";
import { writeRecording } from "../../testing/recordings/index.ts";
import { strayFiles } from "../../testing/versions/usage.ts";
import { publishingCommands } from "./datasets/commands.ts";
import { scratch } from "./datasets/studio.ts";

const KILLS = Number(process.env.REELHOUSE_KILLS ?? 29);
const AT_ONCE = 4;
const SWITCH = new URL("datasets/kill-switch.mjs", import.meta.url);
const { path, location: template } = scratch();

/** Each dataset's history and head. Every version must pass `verify`. */
async function stateOf(location: string): Promise<Record<string, unknown>> {
  const warehouse = await openWarehouse(location);
  const states = (await warehouse.list()).map(async ({ name }) => {
    expect((await warehouse.verify(name)).damage).toEqual([]);
    const head = await warehouse.open(name);
    const changes = (await warehouse.log(name)).map(({ change }) => change);
    const { infoJson, statsJson } = head;
    const [rules, files] = [await warehouse.rules(name), await warehouse.files(name)];
    return [name, { changes, infoJson, statsJson, rules, files, episodes: await head.episodes() }];
  });
  return Object.fromEntries(await Promise.all(states));
}

/** Stages an append to `d`, and returns the command that publishes it. */
async function stagedCommit(): Promise<string[]> {
  const warehouse = await openWarehouse(template);
  const source = await writeRecording(path("planned"), { takes: "10:3" });
  const { ref, missing } = await warehouse.plan(source, "d", { append: true });
  for (const task of missing) await warehouse.stage(ref, task);
  return ["commit", ref];
}

async function runOnCopy(command: string[], moment?: { commits: number; call: number }) {
  const location = path("warehouse");
  await cp(template, location, { recursive: true });
  const env = {
    REELHOUSE_WAREHOUSE: location,
    ...(moment && { KILL_AFTER: `${moment.commits}`, KILL_AT: `${moment.call}` }),
    NODE_OPTIONS: `--import=${SWITCH}`,
  };
  return { location, ...(await reelhouse(command, { env })) };
}

async function collectEverywhere(location: string): Promise<void> {
  const [store, warehouse] = [new FileStore(location), await openWarehouse(location)];
  for (const { name } of await warehouse.list()) await warehouse.gc(name, { olderThan: 0 });
  expect(await strayFiles(store)).toEqual([]);
}

it(`${KILLS} kills in publishing commands lose and leave nothing`, {
  timeout: 1_200_000 + 60_000 * KILLS,
}, async () => {
  const { layout, commands } = await publishingCommands(path);
  for (const command of layout) await reelhouseJson([...command, "--warehouse", template]);
  commands.push(await stagedCommit());
  const before = await stateOf(template);
  const tally = { unpublished: 0, unreported: 0, reported: 0 };

  await forEachConcurrently(commands.entries(), AT_ONCE, async ([number, command]) => {
    const whole = await runOnCopy(command);
    expect(whole.stdout, whole.stderr).toMatch(/^published/);
    const after = await stateOf(whole.location);
    const { calls, commits, last } = JSON.parse(whole.stderr.split("\n").at(-1));
    const random = new Random(number);
    for (let round = 0; number + round * commands.length < KILLS; round++) {
      // Two kills in three fall anywhere, and the third between the last commit and the exit.
      const moment =
        (number + round) % 3 === 2
          ? { commits, call: 1 + random.below(last) }
          : { commits: 0, call: 1 + random.below(calls) };
      const { location, status, stdout, stderr } = await runOnCopy(command, moment);
      const context = `${command.join(" ")}, killed at call ${moment.call} after commit ${moment.commits}`;
      expect([status, stderr], context).toEqual([null, expect.not.stringContaining("error:")]);

      const state = await stateOf(location);
      for (const name of Object.keys({ ...before, ...state })) {
        expect([before[name], after[name]], context).toContainEqual(state[name]);
      }
      const published = JSON.stringify(state) === JSON.stringify(after);
      if (moment.commits > 0 || stdout !== "") expect(state, context).toEqual(after);
      if (!published) await reelhouseJson([...command, "--warehouse", location]);
      tally[!published ? "unpublished" : stdout === "" ? "unreported" : "reported"]++;
      await collectEverywhere(location);
      expect(await stateOf(location), context).toEqual(after);
      await rm(location, { recursive: true });
    }
  });
  const { unpublished, unreported, reported } = tally;
  console.log(
    `killed ${unpublished} before their commit, ${unreported} between it and their report, and ${reported} after that`,
  );
  expect(unpublished + unreported + reported).toBe(KILLS);
  expect(unpublished).toBeGreaterThanOrEqual(Math.floor(KILLS / 3));
  expect(unreported).toBeGreaterThanOrEqual(Math.floor(KILLS / 10));
});
