import { cp, rm } from "node:fs/promises";
import { forEachConcurrently } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import { openWarehouse } from "@reelhouse/lerobot";
import { expect, it } from "vitest";
import { reelhouse, reelhouseJson } from "../../packages/cli/test/run.ts";
import { Random } from "../../packages/table-core/test/simulation/random.ts";
import { strayFiles } from "../../packages/table-core/test/versions/usage.ts";
import { publishingCommands } from "./datasets/commands.ts";
import { scratch } from "./datasets/studio.ts";

const KILLS = Number(process.env.REELHOUSE_KILLS ?? 15);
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
    return [name, { changes, infoJson, statsJson, episodes: await head.episodes() }];
  });
  return Object.fromEntries(await Promise.all(states));
}

async function runOnCopy(command: string[], killAt = 0) {
  const location = path("warehouse");
  await cp(template, location, { recursive: true });
  const env = {
    REELHOUSE_WAREHOUSE: location,
    KILL_AT: `${killAt}`,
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
  const before = await stateOf(template);
  const tally = { published: 0, unpublished: 0 };

  await forEachConcurrently(commands.entries(), AT_ONCE, async ([number, command]) => {
    const whole = await runOnCopy(command);
    expect(whole.stdout, whole.stderr).toMatch(/^published/);
    const after = await stateOf(whole.location);
    const calls = Number(/calls: (\d+)/.exec(whole.stderr)?.[1]);
    const random = new Random(number);
    for (let kill = number; kill < KILLS; kill += commands.length) {
      const killAt = 1 + random.below(calls);
      const { location, status } = await runOnCopy(command, killAt);
      const context = `${command.join(" ")}, killed at call ${killAt} of ${calls}`;
      // It may finish in the millisecond that it has left; that kill does not count.
      if (status === 0) kill -= commands.length;
      else expect(status, context).toBeNull();

      const state = await stateOf(location);
      for (const name of Object.keys({ ...before, ...state })) {
        expect([before[name], after[name]], context).toContainEqual(state[name]);
      }
      const published = JSON.stringify(state) === JSON.stringify(after);
      if (!published) await reelhouseJson([...command, "--warehouse", location]);
      if (status === null) tally[published ? "published" : "unpublished"]++;
      await collectEverywhere(location);
      expect(await stateOf(location), context).toEqual(after);
      await rm(location, { recursive: true });
    }
  });
  console.log(`killed ${tally.unpublished} before their commit, and ${tally.published} after`);
  expect(tally.published + tally.unpublished).toBe(KILLS);
});
