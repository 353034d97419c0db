import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Warehouse } from "@reelhouse/lerobot";
import { beforeAll, describe, expect, it } from "vitest";
import { askPeer } from "../../testing/peers/peers.ts";
import { editAtRandom } from "./datasets/edit-model.ts";
import {
  BACKENDS,
  ownStudio,
  REFERENCE_DATA,
  STUDIOS,
  type Studio,
  scratch,
  type Take,
  train,
} from "./datasets/studio.ts";

const TOP = "observation.images.top";

const filesIn = (folder: string, extension: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(extension))
    .map((name) => join(folder, name));

function distinctBytes(files: string[]): number {
  const sizes = new Map(
    files.map((file) => [
      createHash("sha256").update(readFileSync(file)).digest("hex"),
      statSync(file).size,
    ]),
  );
  return [...sizes.values()].reduce((sum, size) => sum + size, 0);
}

if (!REFERENCE_DATA) it.skip("the reference recordings");

describe.each(STUDIOS)("$name", ({ open }) => {
  const { path, location, opening, exported } = scratch();
  let studio: Studio;
  let warehouse: Warehouse;
  let recorded: Record<string, Take[]>;
  let history: Map<string, Take[]>;

  beforeAll(async () => {
    [studio, warehouse] = await Promise.all([open(path), opening]);
    const names = ["a", "resumed", "b", "merged", "h264", "rich"];
    const takes = await studio.judge(
      names.map((name) => studio.folders[name]),
      { stats: false },
    );
    recorded = Object.fromEntries(names.map((name, at) => [name, takes[at]]));
    const sources = ["h264", "a", "b", "resumed"].map((name) => ({
      folder: studio.folders[name],
      takes: recorded[name],
    }));
    history = await editAtRandom(warehouse, "edited", sources, open === ownStudio ? 1 : 2);
  });

  it("appends add only new episodes, store each MP4 once, and LeRobot loads every version", async () => {
    const { a, resumed, b, merged } = studio.folders;
    await warehouse.import(a, "nightly");
    const published = [];
    for (const folder of [resumed, resumed, b, merged])
      published.push((await warehouse.append(folder, "nightly")).published);
    expect(published).toEqual([true, false, true, false]);
    await warehouse.import(a, "nightly");

    const packs = filesIn(join(location, "default.db/nightly"), ".video");
    const stored = packs.reduce((sum, file) => sum + statSync(file).size, 0);
    expect(stored).toBeLessThan(
      1.05 * distinctBytes([a, resumed, b].flatMap((folder) => filesIn(folder, ".mp4"))),
    );
    const [first, second, third, fourth] = await Promise.all(
      [1, 2, 3, 4].map((n) => exported(`nightly@${n}`)),
    );
    expect(await studio.judge([first, fourth], { stats: false })).toEqual([recorded.a, recorded.a]);
    expect(await studio.judge([second, third])).toEqual([
      recorded.resumed,
      [...recorded.resumed, ...recorded.b],
    ]);
  });

  it("every recording comes back with its Arrow types, values and footers", async () => {
    const pairs = [];
    for (const [name, folder] of Object.entries(studio.folders)) {
      await warehouse.import(folder, name);
      pairs.push([folder, await exported(name)]);
    }
    expect(await askPeer("lerobot", "lerobot_columns.py", pairs)).toEqual(pairs.map(() => []));
    // This leaves the depth video an open keyframe right before the next episode's first frame.
    await warehouse.trim("rich", { episodes: [0], keep: { start: 1, end: 3 } });
    const trimmed = recorded.rich.with(0, { ...recorded.rich[0], first: 1, length: 2 });
    const takes = await studio.judge(
      [...pairs.map(([, folder]) => folder), await exported("rich")],
      { stats: false },
    );
    expect(takes.slice(0, 6)).toEqual(Object.values(recorded));
    expect(takes.at(-1)).toEqual(trimmed);
  });

  describe.each(BACKENDS)("after random edits, with %s", (backend) => {
    it.each([
      ["v3.0", "lerobot"],
      ["v2.1", "lerobot-v21"],
    ] as const)("the %s exports agree with a plain model", async (format, peer) => {
      // Each decoder takes every other version, and both take the last.
      const refs = [...history.keys()].filter(
        (_, at) => at % 2 === BACKENDS.indexOf(backend) || at === history.size - 1,
      );
      const folders = [];
      for (const [at, ref] of refs.entries())
        folders.push(await exported(ref, { format, link: at % 3 === 1 }));
      expect(await studio.judge(folders, { peer, backend })).toEqual(
        refs.map((ref) => history.get(ref)),
      );
    });
  });

  if (open !== ownStudio) return;

  it("LeRobot 0.6.1 loads an edited export of what it recorded", async () => {
    const job = { folder: path("older"), takes: "700:6,701:9,702:4" };
    await askPeer("lerobot-v06", "lerobot_record.py", [job]);
    await warehouse.import(job.folder, "older");
    await warehouse.trim("older", { episodes: [1], keep: { start: 3 } });
    const folder = await exported("older", { episodes: [1, 2] });
    expect(await studio.judge([folder], { peer: "lerobot-v06" })).toMatchObject([
      [
        { take: 701, first: 3, length: 6 },
        { take: 702, first: 0, length: 4 },
      ],
    ]);
  });

  it("LeRobot trains on a linked export of an edited version", async () => {
    const output = path("training");
    await train(await exported([...history.keys()].at(-1), { link: true }), output);
    expect(existsSync(join(output, "checkpoints/000003"))).toBe(true);
  });

  describe.each([
    { peer: "pypaimon", script: "paimon_read.py" },
    { peer: "Spark", script: "spark_read.py" },
  ])("$peer", ({ peer, script }) => {
    async function read(
      reads: { table: string; tag?: string; equal?: object; columns?: string[] }[],
    ) {
      const queries = reads.map(({ table, tag, equal = {}, columns }) => {
        const tests = Object.entries(equal).map(
          ([name, value]) => `\`${name}\` = ${JSON.stringify(value)}`,
        );
        const wanted = columns?.map((name) => `\`${name}\``).join() ?? "*";
        return `SELECT ${wanted} FROM \`${table}\` ${tag ? `VERSION AS OF '${tag}'` : ""} WHERE ${tests.join(" AND ") || "true"}`;
      });
      const replies = await askPeer("paimon", script, {
        warehouse: location,
        ...(peer === "Spark" ? { queries } : { reads }),
      });
      expect(replies.flatMap(({ error }) => error ?? [])).toEqual([]);
      return replies.map(({ rows }) => rows);
    }

    it("reads every table, with the rows, numbering and frames of each edited version", async () => {
      const versions = await Promise.all(
        [...history.keys()].map(async (ref) => (await warehouse.open(ref)).version),
      );
      const rich = (await warehouse.open("rich@1")).version;
      // Each label's column is missing from the other append's file, which its version links.
      const name = `labels_${peer.toLowerCase()}`;
      for (const folder of ["a", "b"]) await warehouse.append(studio.folders[folder], name);
      const last = recorded.a.length + recorded.b.length - 1;
      await warehouse.label(name, { episodes: [0], set: { success: false, "by whom": "Zoë" } });
      await warehouse.label(name, { episodes: [last], set: { quality: 3 } });
      await warehouse.label(name, { episodes: [1], set: { quality: 3.5 } });
      await warehouse.label(name, { unset: ["success"] });
      const labelled = (await warehouse.log(name)).filter((_, back) => back === 0 || back === 2);
      const whole = readdirSync(join(location, "default.db")).filter((table) =>
        /^(edited|rich)__/.test(table),
      );
      const replies = await read([
        ...versions.flatMap(({ dataset, id }) => [
          { table: dataset, tag: id },
          {
            table: `${dataset}__episodes`,
            equal: { version_id: id },
            columns: ["episode_index", "length", "tasks"],
          },
          { table: `${dataset}__tasks`, equal: { version_id: id } },
        ]),
        { table: "rich", tag: rich.id, equal: { "next.done": true } },
        ...labelled.map(({ id }) => ({
          table: `${name}__episodes`,
          equal: { version_id: id },
          columns: ["episode_index", "success", "by whom", "quality"],
        })),
        ...whole.map((table) => ({ table })),
      ]);

      const [descriptors, labels] = [[], []];
      for (const takes of history.values()) {
        const [frames, episodes, tasks] = replies.splice(0, 3);
        const textOf = new Map(tasks.map(({ task_index, task }) => [task_index, task]));
        const rows = frames.toSorted((a, b) => a.index - b.index);
        const expected = takes.flatMap(({ take, first, length, task }, episode) =>
          Array.from({ length }, (_, frame) => [episode, frame, task, take, first + frame]),
        );
        expect(rows.map(({ index }) => index)).toEqual([...expected.keys()]);
        expect(
          rows.map((row) => [
            row.episode_index,
            row.frame_index,
            textOf.get(row.task_index),
            ...row["observation.state"].slice(0, 2),
          ]),
        ).toEqual(expected);
        expect(episodes.toSorted((a, b) => a.episode_index - b.episode_index)).toEqual(
          takes.map(({ length, task }, episode_index) => ({
            episode_index,
            length,
            tasks: [task],
          })),
        );
        descriptors.push(...rows.map((row) => row[TOP]));
        labels.push(...expected.map((row) => [...row.slice(3), 0]));
      }
      expect(await askPeer("lerobot", "lerobot_descriptors.py", descriptors)).toEqual(labels);

      const [done, removed, set, ...tables] = replies;
      for (const [rows, success, quality] of [
        [set, false, null],
        [removed, null, 3.5],
      ]) {
        const unset = { success: null, "by whom": null, quality: null };
        const own = { 0: { success, "by whom": "Zoë" }, 1: { quality }, [last]: { quality: 3 } };
        expect(rows.toSorted((a, b) => a.episode_index - b.episode_index)).toEqual(
          Array.from({ length: last + 1 }, (_, at) => ({
            episode_index: at,
            ...unset,
            ...own[at],
          })),
        );
      }
      expect(done.map(({ note }) => note).sort()).toEqual(
        ["400, step 1", "400, step 3", "401, step 1", "401, step 3"].map((text) => `take ${text}`),
      );
      const ready = tables[whole.indexOf("edited__versions")].filter(
        ({ status }) => status === "READY",
      );
      expect(ready.map(({ version_id }) => version_id).sort()).toEqual(
        (await warehouse.log("edited")).map(({ id }) => id).sort(),
      );
    });
  });
});
