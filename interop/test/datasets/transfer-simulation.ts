import assert from "node:assert/strict";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { inspect } from "node:util";
import type { ObjectStore } from "@reelhouse/io";
import { MemoryStore } from "@reelhouse/io/memory";
import { FileStore } from "@reelhouse/io/node";
import { isAncestor, openGroup } from "@reelhouse/table-core/versions";
import { Warehouse } from "../../../packages/lerobot/src/warehouse.ts";
import type { Random } from "../../../testing/random.ts";
import { labelEncoder, readTakes, TOP, writeRecording } from "../../../testing/recordings/index.ts";
import { drawFaults } from "../../../testing/simulation/run.ts";
import { type Machine, NO_FAULTS, World } from "../../../testing/simulation/world.ts";
import { strayFiles } from "../../../testing/versions/usage.ts";

const SITES = ["a", "b", "c"];
const LANES = 3;
const JOBS_PER_LANE = 5;
const SOURCES = LANES * JOBS_PER_LANE + 2;
const LENGTH = 3;

/** What a process may be told, beside success. */
const REFUSALS =
  `INJECTED_FAULT COMMIT_OUTCOME_UNKNOWN VERSION_REVOKED VERSION_DROPPED VERSION_NOT_FOUND
  DATASET_NOT_FOUND BRANCH_MOVED MERGE_CONFLICT MERGE_BASE_DROPPED MERGE_BASE_AMBIGUOUS EPISODE_CHANGED
  NOT_A_HEAD`.split(/\s+/);

/** One warehouse on the world's disk. */
function siteIn(store: ObjectStore, site: string): ObjectStore {
  const at = (path: string) => (path === "" ? site : `${site}/${path}`);
  return {
    uri: (path) => store.uri(at(path)),
    open: (path, size) => store.open(at(path), size),
    read: (path) => store.read(at(path)),
    stat: async (path) => store.stat(at(path)).then((info) => info && { ...info, path }),
    async *list(folder) {
      for await (const info of store.list(at(folder)))
        yield { ...info, path: info.path.slice(site.length + 1) };
    },
    listFolders: (folder) => store.listFolders(at(folder)),
    create: (path, options) => store.create(at(path), options),
    put: (path, bytes) => store.put(at(path), bytes),
    putIfAbsent: (path, bytes) => store.putIfAbsent(at(path), bytes),
    link: (from, to) => store.link(at(from), at(to)),
    sync: (paths) => store.sync(paths.map(at)),
    delete: (path) => store.delete(at(path)),
  };
}

const open = ({ store, environment }: Machine, site: string) =>
  new Warehouse(siteIn(store, site), environment);

async function episodesOf(warehouse: Warehouse) {
  const version = await warehouse.open("d");
  return { ref: `d@${version.version.id}`, episodes: await version.episodes() };
}

/** Pulls as a user would, who runs what the hint of a refused merge says. */
async function pullAndSettle(machine: Machine, site: string, other: string, auditor?: Auditor) {
  const warehouse = open(machine, site);
  await warehouse.pull(siteIn(machine.store, other), "d", { prefer: "current" }).catch((error) => {
    const side = /merge-branch (\S+) --no-base/.exec(error.hint)?.[1];
    if (!side) throw error;
    if (auditor) auditor.mergedWithoutBase = true;
    return warehouse.mergeBranch(side, { noBase: true, prefer: "current" });
  });
}

/** Watches each site's `main` at every commit, and remembers what processes were told. */
class Auditor {
  readonly takes = new Set<number>();
  /** The id of the episode that has each label. No two jobs set the same one. */
  readonly labels = new Map<string, string>();
  /** The keys that `set` gave to info.json. */
  readonly keys = new Set<string>();
  /** The takes that a job began to delete, and those of which it was told that it had. */
  readonly doomed = new Set<number>();
  readonly deleted = new Set<number>();
  readonly trimmed = new Set<number>();
  /** Such a merge cannot tell a delete or trim from its reverse, and `prefer` decides. */
  mergedWithoutBase = false;
  readonly violations: string[] = [];
  readonly #world: World;
  readonly #seen = new Map<string, { head?: string; ids: Set<string>; dropped: Set<string> }>();

  constructor(world: World) {
    this.#world = world;
    world.onEffect = (process, what) => {
      // A power cut may undo commits that nobody was told of.
      if (process === undefined) this.#seen.clear();
      const site = /^claim (\w)\/\S+__versions\/snapshot\/snapshot-/.exec(what)?.[1];
      if (site)
        this.#observe(site, process ?? "").catch((error) => this.violations.push(inspect(error)));
    };
  }

  async #observe(site: string, process: string): Promise<void> {
    const group = openGroup(siteIn(this.#world.disk, site), "d", {
      ...this.#world.direct,
      columns: [],
    });
    const [versions, graph] = [await group.versions(), await group.graph()];
    const head = versions.find(({ branch }) => branch === "main")?.id;
    const ids = new Set(versions.map(({ id }) => id));
    const before = this.#seen.get(site);
    const dropped = before?.dropped ?? new Set();
    this.#seen.set(site, { head, ids, dropped });
    assert(
      !before?.head || isAncestor(graph, before.head, head ?? ""),
      `${process} moved main of ${site} aside`,
    );
    for (const id of ids) assert(!dropped.has(id), `${process} brought back ${id}`);
    for (const id of [...(before?.ids ?? [])].filter((id) => !ids.has(id))) {
      assert(process.includes("gc"), `${process} dropped ${id}`);
      dropped.add(id);
    }
  }
}

interface Job {
  readonly name: string;
  run(machine: Machine): Promise<unknown>;
}

/** Source `n` has the takes `2n` and `2n + 1`. */
interface Sources {
  readonly stores: MemoryStore[];
  readonly takeOf: ReadonlyMap<string, number>;
}

function drawJob(
  random: Random,
  job: number,
  { stores, takeOf }: Sources,
  auditor: Auditor,
  only?: string,
): Job {
  const site = random.pick(SITES);
  const other = random.pick(SITES.filter((one) => one !== site));
  const edit = async (
    machine: Machine,
    change: (warehouse: Warehouse, ref: string, episode) => Promise<unknown>,
    parity = 0,
  ) => {
    const warehouse = open(machine, site);
    const { ref, episodes } = await episodesOf(warehouse);
    // Odd takes are only deleted, and even ones only changed, so no conflict may undo either.
    const takes = episodes.map((episode) => ({ ...episode, take: takeOf.get(episode.id) }));
    const chosen = takes.filter(({ take }) => take % 2 === parity);
    if (chosen.length > 0) await change(warehouse, ref, random.pick(chosen));
  };
  const jobs: Record<string, Job["run"]> = {
    append: (machine) =>
      open(machine, site)
        .append(stores[job], "d")
        .then(() => auditor.takes.add(2 * job).add(2 * job + 1)),
    label: (machine) =>
      edit(machine, async (warehouse, ref, { episode, id }) => {
        await warehouse.label(ref, { episodes: [episode], set: { [`label_${job}`]: job } });
        auditor.labels.set(`label_${job}`, id);
      }),
    relabel: (machine) =>
      edit(machine, (warehouse, ref, { episode }) =>
        warehouse.relabel(ref, { episodes: [episode], task: `task ${job}` }),
      ),
    delete: (machine) =>
      edit(
        machine,
        async (warehouse, ref, { episode, take }) => {
          auditor.doomed.add(take);
          await warehouse.delete(ref, { episodes: [episode] });
          auditor.deleted.add(take);
        },
        1,
      ),
    trim: (machine) =>
      edit(machine, async (warehouse, ref, { episode, take, length }) => {
        if (length < LENGTH) return;
        await warehouse.trim(ref, { episodes: [episode], keep: { start: 1 } });
        auditor.trimmed.add(take);
      }),
    set: (machine) =>
      open(machine, site)
        .set("d", { [`key_${job}`]: job })
        .then(() => auditor.keys.add(`key_${job}`)),
    compact: (machine) => open(machine, site).compact("d"),
    push: (machine) => open(machine, site).push("d", siteIn(machine.store, other)),
    pull: (machine) =>
      open(machine, site).pull(siteIn(machine.store, other), "d", { latest: random.chance(0.25) }),
    async twice(machine) {
      const pushes = await Promise.allSettled([jobs.push(machine), jobs.push(machine)]);
      for (const push of pushes) if (push.status === "rejected") throw push.reason;
    },
    async sync(machine) {
      await pullAndSettle(machine, site, other, auditor);
      await open(machine, site).push("d", siteIn(machine.store, other));
    },
    gc: (machine) =>
      open(machine, site).gc("d", {
        olderThan: random.pick([0, 3000, 3_600_000]),
        keepLast: random.pick([undefined, 1, 2]),
      }),
  };
  const mix = `append append append label label relabel delete delete trim set compact
    push push twice pull pull sync sync sync gc gc`;
  const name = only ?? random.pick(mix.split(/\s+/));
  return { name: `${name} at ${site}, with ${other}`, run: jobs[name] };
}

/** Every site pulls from and pushes to the first that has the dataset, and then once more. */
async function converge(machine: Machine, auditor?: Auditor) {
  const holders = [];
  for (const site of SITES) if ((await open(machine, site).list()).length > 0) holders.push(site);
  const [hub] = holders;
  for (const round of [1, 2]) {
    for (const site of SITES.filter((one) => one !== hub)) {
      await pullAndSettle(machine, site, hub, auditor);
      const { versions } = await open(machine, site).push("d", siteIn(machine.store, hub));
      assert(
        round === 1 || versions.every(({ operation }) => operation !== "merge-branch"),
        "merges go on",
      );
    }
  }
}

async function audit(world: World, auditor: Auditor, path: (name: string) => string) {
  assert.deepEqual(auditor.violations, []);
  const heads = new Set<string>();
  for (const site of SITES) {
    const warehouse = open(world.direct, site);
    await warehouse.gc("d", { olderThan: 0 });
    assert.deepEqual((await warehouse.verify("d")).damage, []);
    assert.deepEqual(await strayFiles(siteIn(world.disk, site)), []);
    const log = await warehouse.log("d");
    assert.deepEqual(
      [...new Set(log.map(({ branch }) => branch))],
      ["main"],
      `${site} has a side branch`,
    );
    const tags = world.disk
      .listNow(`${site}/default.db/d/tag`)
      .map((file) => file.path.split("/tag-")[1]);
    assert.deepEqual(tags.sort(), ["main", ...log.map(({ id }) => id)].sort());
    const { ref, episodes } = await episodesOf(warehouse);
    heads.add(ref);
    for (const [label, id] of auditor.labels) {
      assert(
        label in (episodes.find((episode) => episode.id === id)?.labels ?? {}),
        `${site} lost ${label}`,
      );
    }
    const { folder } = await warehouse.export("d", path("export"), { encoders: [labelEncoder] });
    const { faults, takes } = await readTakes(folder);
    const held = takes.map(({ take }) => take);
    assert.deepEqual([faults, held.length], [[], new Set(held).size]);
    for (const take of auditor.takes)
      assert(held.includes(take) || auditor.doomed.has(take), `${site} lost take ${take}`);
    for (const { take, length } of auditor.mergedWithoutBase ? [] : takes) {
      assert(!auditor.deleted.has(take), `${site} has the deleted take ${take}`);
      assert(!auditor.trimmed.has(take) || length < LENGTH, `${site} lost a trim of take ${take}`);
    }
    const info = JSON.parse(await readFile(join(folder, "meta/info.json"), "utf8"));
    for (const key of auditor.keys) assert(key in info, `${site} lost ${key}`);
    await rm(folder, { recursive: true });
  }
  assert.equal(heads.size, 1, "the sites disagree on main");
}

/** Three warehouses that append, edit, push, pull and collect. Gives the function that runs one seed. */
export async function transferSimulation(path: (name: string) => string) {
  // A simulated process must wait for nothing but the fake clock, so its sources lie in memory.
  const stores: MemoryStore[] = [];
  const all = new Warehouse(new MemoryStore());
  for (let at = 0; at < SOURCES; at++) {
    const takes = [2 * at, 2 * at + 1].map((take) => ({ take, length: LENGTH }));
    const spec = { takes, cameras: { [TOP]: {} } };
    const folder = new FileStore(await writeRecording(path("source"), spec));
    stores.push(new MemoryStore());
    for await (const file of folder.list(""))
      await stores[at].put(file.path, await folder.read(file.path));
    await all.append(stores[at], "d");
  }
  const { episodes } = await episodesOf(all);
  const sources = { stores, takeOf: new Map(episodes.map(({ id }, take) => [id, take])) };

  // Nor must it wait for a module to load.
  const machine = { store: new MemoryStore(), environment: undefined };
  for (const [at, site] of ["a", "b"].entries()) await open(machine, site).append(stores[at], "d");
  const warehouse = open(machine, "a");
  await warehouse.label((await episodesOf(warehouse)).ref, { episodes: [0], set: { label: 1 } });
  await warehouse.relabel("d", { episodes: [0], task: "other" });
  await warehouse.delete("d", { episodes: [1] });
  await warehouse.trim("d", { episodes: [0], keep: { start: 1 } });
  await warehouse.set("d", { key: 1 });
  await converge(machine);
  await warehouse.mergeBranch("d@1");
  await warehouse.compact("d");

  return async (seed: number) => {
    const world = new World(seed);
    const { random } = world;
    const auditor = new Auditor(world);
    let started = 0;
    const runJob = async (only?: string) => {
      const job = drawJob(random, started++, sources, auditor, only);
      const process = `#${started} (${job.name})`;
      const outcome = await world.spawn(process, job.run);
      const error = outcome.kind === "threw" ? (outcome.error as { code?: string }) : undefined;
      world.trace.push(`${process} ${error?.code ?? outcome.kind}`);
      if (error && !REFUSALS.includes(error.code ?? ""))
        auditor.violations.push(`${process}: ${inspect(error)}`);
    };
    const finish = async <T>(work: Promise<T>) => {
      let ended = false;
      const result = work.finally(() => (ended = true));
      result.catch(() => {});
      await world.scheduler.run();
      assert(ended, "a process waits for ever");
      return result;
    };
    try {
      await finish(runJob("append"));
      // The others start from a copy, or offline.
      if (random.chance(0.7)) {
        const outcome = await finish(world.spawn("first copies", converge));
        assert.equal(outcome.kind, "returned", inspect(outcome));
      }
      // A transfer makes many calls, and some must get to their end.
      const rates = Object.entries(drawFaults(random, false));
      const share = random.pick([0.1, 0.3, 1]);
      world.faults = {
        ...NO_FAULTS,
        ...Object.fromEntries(rates.map(([fault, rate]) => [fault, rate * share])),
      };
      const spread = random.pick([50, 2000, 10_000]);
      const lane = async () => {
        for (let job = 0; job < JOBS_PER_LANE; job++) {
          await world.wait(random.next() * spread);
          await runJob();
        }
      };
      await finish(Promise.all(Array.from({ length: LANES }, lane)));
      world.cutPower();
      world.faults = NO_FAULTS;
      const outcome = await finish(
        world.spawn("the last pulls and pushes", (last) => converge(last, auditor)),
      );
      assert.equal(outcome.kind, "returned", inspect(outcome));
      await audit(world, auditor, path);
    } catch (cause) {
      const error = new Error(`seed ${seed}: ${(cause as Error).message}`, { cause });
      throw Object.assign(error, { trace: () => world.trace });
    }
    const { takes, labels, deleted, trimmed, keys } = auditor;
    const edits = labels.size + deleted.size + trimmed.size + keys.size;
    return { trace: world.trace, acknowledged: takes.size / 2 + edits };
  };
}
