import { inspect } from "node:util";
import type { ObjectStore } from "@reelhouse/io";
import { MemoryStore } from "@reelhouse/io/memory";
import { allowCommitLock } from "@reelhouse/table-core";
import type { Random } from "../random.ts";
import { append, open, read } from "../versions/episodes.ts";
import { Auditor } from "./auditor.ts";
import { GROUP_SCENARIO } from "./jobs.ts";
import type { MakeJob, Scenario } from "./scenario.ts";
import { WEAK_STORES } from "./weak-stores.ts";
import { type Faults, NO_FAULTS, World } from "./world.ts";

const LANES = 3;
const APPENDS_WEIGHT = 9;

/** Each run has some kinds of fault and not others, so that the rare ones get their turn. */
export function drawFaults(random: Random, locked: boolean): Faults {
  const rate = (most: number) => (random.chance(0.5) ? most * random.next() : 0);
  const faults = { ...NO_FAULTS, fail: rate(0.002), loseReply: rate(0.005), kill: rate(0.003) };
  // A lock with a lease promises nothing if its holder stands still or the power fails.
  if (locked) return faults;
  const slow = { arriveLate: rate(0.005), stall: rate(0.02), pause: rate(0.02) };
  return { ...faults, ...slow, powerCut: rate(0.002) };
}

/** Loads the codecs, whose first use waits for something other than the fake clock. */
export async function warmUp(): Promise<void> {
  const group = open(new MemoryStore());
  await append(group, ["a"]);
  await read(group);
  await group.repair();
}

export interface Run {
  readonly trace: readonly string[];
  readonly acknowledged: number;
}

export interface Settings {
  readonly scenario?: Scenario;
  /** Stands between each process and its store. */
  readonly wrap?: (store: ObjectStore) => ObjectStore;
}

/** Runs one seed and audits it. */
export async function simulate(seed: number, settings: Settings = {}): Promise<Run> {
  const { scenario = GROUP_SCENARIO, wrap = (store) => store } = settings;
  const weighted = [[APPENDS_WEIGHT, scenario.appending] as const, ...scenario.others];
  const mix = weighted.flatMap(([weight, make]) => Array<MakeJob>(weight).fill(make));
  const world = new World(seed);
  const { random } = world;
  const auditor = new Auditor(world, scenario);
  const locked = random.chance(0.1);
  world.faults = drawFaults(random, locked);
  const weaken = locked ? random.pick(Object.values(WEAK_STORES)) : (store: ObjectStore) => store;
  if (locked) await allowCommitLock(world.disk);
  const { fail, loseReply, kill, arriveLate, powerCut } = world.faults;
  const faultless = fail + loseReply + kill + arriveLate + powerCut === 0;
  let [started, lanesEnded] = [0, 0];

  const runJob = async (make: MakeJob) => {
    const job = make(random, ++started);
    const process = `#${started} (${job.name})`;
    auditor.started(process, job);
    const outcome = await world.spawn(process, ({ store, environment }) =>
      job.run({ store: wrap(weaken(store)), environment }, (id) => auditor.contentOf(id)),
    );
    world.trace.push(`${process} ${outcome.kind}`);
    auditor.ended(process, outcome);
    return outcome;
  };
  const spread = random.pick([50, 1000, 10_000]);
  const founded = runJob(scenario.appending);
  const race = random.chance(0.2);
  for (let lane = 0; lane < LANES; lane++) {
    void (async () => {
      if (!race) await founded;
      for (let jobs = 1 + random.below(3); jobs > 0; jobs--) {
        await world.wait(random.next() * spread);
        await runJob(random.pick(mix));
      }
      lanesEnded++;
    })();
  }
  try {
    await world.scheduler.run();
    if (lanesEnded < LANES) throw new Error("a process waits for ever");
    if (faultless) await auditor.auditTags();
    if (!locked) world.cutPower();
    await world.scheduler.run();
    if (random.chance(0.25)) {
      // Whatever the faults have left behind must not stop the next writer.
      world.faults = NO_FAULTS;
      const last = runJob(scenario.appending);
      await world.scheduler.run();
      const outcome = await last;
      if (outcome.kind !== "returned") throw new Error(`the last append ${inspect(outcome)}`);
    }
    // The audit runs with the clock stopped, so the lock of a killed holder must expire first.
    void world.wait(60_000);
    await world.scheduler.run();
    await auditor.audit();
  } catch (cause) {
    const { message } = cause as Error;
    throw Object.assign(new Error(`seed ${seed}: ${message}`, { cause }), {
      trace: () => world.trace,
    });
  }
  return { trace: world.trace, acknowledged: auditor.acknowledged };
}
