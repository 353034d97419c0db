import { beforeAll, expect, it } from "vitest";
import { scratch } from "./datasets/studio.ts";
import { transferSimulation } from "./datasets/transfer-simulation.ts";

// A seed publishes each version in three warehouses.
const SEEDS = Math.ceil(Number(process.env.REELHOUSE_SIMULATION_SEEDS ?? 200) / 40);
const { path } = scratch();
let simulate: Awaited<ReturnType<typeof transferSimulation>>;

beforeAll(async () => {
  simulate = await transferSimulation(path);
});

it(`${SEEDS} simulated runs of three warehouses end on one main, with every episode and label`, {
  timeout: 60_000 * SEEDS,
}, async () => {
  const failures: string[] = [];
  let acknowledged = 0;
  for (let seed = 0; seed < SEEDS; seed++) {
    await simulate(seed).then(
      (run) => (acknowledged += run.acknowledged),
      (error) => failures.push(error.message),
    );
  }
  expect(failures).toEqual([]);
  expect(acknowledged).toBeGreaterThan(2 * SEEDS);
});

it("replays a run of three warehouses from its seed", async () => {
  const { trace } = await simulate(1);
  expect((await simulate(1)).trace).toEqual(trace);
});
