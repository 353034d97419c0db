import { writeFileSync } from "node:fs";
import { getValues } from "@reelhouse/arrow";
import type { MergeConflictError, PublishOptions } from "@reelhouse/lerobot";
import { expect } from "vitest";
import { newLab } from "../../../../testing/datasets/lab.ts";
import { idsOf } from "../../../../testing/datasets/labels.ts";
import { labelledMp4, labels, TASKS, TOP, WRIST } from "../../../../testing/recordings/index.ts";

export const TAKES = "99:6,100:8,101:5,102:4";

/** The dataset `d` of `TAKES`, and edits that find its episodes by the numbers that they had at first. */
export async function newCuration(spec: object = {}) {
  const lab = await newLab();
  const { warehouse, record } = lab;
  const features = { force: { dtype: "float32", shape: [1], value: (take, step) => take + step } };
  const folder = (takes: string) =>
    record({ takes, features, files: { "README.md": "card", "notes.txt": "notes" }, ...spec });
  const source = await folder(TAKES);
  await warehouse.import(source, "d");
  const ids = await idsOf(warehouse, "d");
  const file = (name: string, content: string | Uint8Array) => {
    const path = lab.path(name);
    writeFileSync(path, content);
    return path;
  };

  /** Edits of the head of `branch`, which starts at version 1 if it is new. */
  const on = (branch: string) => {
    const at = async (): Promise<[string, PublishOptions]> => {
      const exists = (await warehouse.log("d")).some((version) => version.branch === branch);
      return exists ? [`d@${branch}`, {}] : ["d@1", { branch }];
    };
    const edit = (run) => at().then(([ref, options]) => run(ref, options));
    const one = (episode: number, run) =>
      edit(async (ref, options) =>
        run(ref, { ...options, episodes: [(await idsOf(warehouse, ref)).indexOf(ids[episode])] }),
      );
    return {
      edit,
      append: (takes: string) =>
        edit(async (ref, o) => warehouse.append(await folder(takes), ref, o)),
      delete: (episode: number) => one(episode, (ref, o) => warehouse.delete(ref, o)),
      trim: (episode: number, keep: object) =>
        one(episode, (ref, o) => warehouse.trim(ref, { ...o, keep })),
      relabel: (episode: number, task: string) =>
        one(episode, (ref, o) => warehouse.relabel(ref, { ...o, task })),
      label: (episode: number, set: object) =>
        one(episode, (ref, o) => warehouse.label(ref, { ...o, set })),
      film: (episode: number, camera: string, take: number) =>
        one(episode, async (ref, { episodes: [number], ...o }) => {
          const { length } = (await (await warehouse.open(ref)).episodes())[number];
          const mp4 = file("new.mp4", labelledMp4(labels(take, length), { gop: 3 }));
          return warehouse.replaceVideo(ref, mp4, { ...o, episode: number, camera });
        }),
      /** Each episode's value is made of its id. */
      fill: (name: string, offset = 0) =>
        edit(async (ref, o) => {
          const lines = (await idsOf(warehouse, ref)).map(
            (id) => `${id},${id.charCodeAt(0) + offset}.5`,
          );
          const path = file("values.csv", [`episode_id,${name}`, ...lines].join("\n"));
          return warehouse.addFeature(ref, path, { ...o, replace: true, dtype: "float32" });
        }),
      remove: (name: string) => edit((ref, o) => warehouse.removeFeature(ref, name, o)),
      rename: (from: string, to: string) =>
        edit((ref, o) => warehouse.renameFeature(ref, from, to, o)),
      select: (name: string, positions: number[]) =>
        edit((ref, o) => warehouse.selectDimensions(ref, name, positions, o)),
      names: (name: string, prefix: string) =>
        edit(async (ref, o) => {
          const [size] = (await warehouse.open(ref)).features.find(
            (feature) => feature.name === name,
          ).shape;
          return warehouse.nameDimensions(
            ref,
            name,
            Array.from({ length: size }, (_, at) => prefix + at),
            o,
          );
        }),
      renameTask: (from: string, to: string) =>
        edit((ref, o) => warehouse.renameTask(ref, from, to, o)),
      set: (values: object) => edit((ref, o) => warehouse.set(ref, values, o)),
      put: (path: string, text: string) =>
        edit((ref, o) => warehouse.putFile(ref, path, new TextEncoder().encode(text), o)),
      rm: (path: string) => edit((ref, o) => warehouse.removeFile(ref, path, o)),
    };
  };

  /** All that a version says, whatever the order of its episodes, features, tasks and rules. */
  async function meaning(ref: string) {
    const [version, opened] = [await warehouse.open(ref), await warehouse.opened(ref)];
    const { texts } = (await opened.vocabularies()).tasks;
    const values = version.features
      .filter(({ dtype }) => dtype !== "video")
      .map(({ name }) => name);
    const rows: Record<string, unknown>[] = [];
    for await (const batch of version.rows({ columns: values })) {
      const columns = batch.data.children.map((data) => getValues(data));
      for (const row of columns[0].keys())
        rows.push(Object.fromEntries(values.map((name, at) => [name, columns[at][row]])));
    }
    expect(rows.map(({ index }) => Number(index))).toEqual([...rows.keys()]);
    const described = await version.episodes();
    const episodes = (await opened.entries()).map(({ id, ...entry }, at) => {
      const own = rows.filter(({ episode_index }) => Number(episode_index) === at);
      const frames = own.map(({ index, episode_index, task_index, ...row }) => ({
        ...row,
        task: texts[Number(task_index)],
      }));
      return [id, { ...entry, labels: described[at].labels, frames }];
    });
    const files = new Map();
    for await (const { path, sha256 } of opened.stored.files()) files.set(path, sha256);
    return {
      episodes: Object.fromEntries(episodes),
      info: JSON.parse(opened.stored.columns.info_json),
      tasks: texts.toSorted(),
      files,
      rules: (await warehouse.rules(ref)).map(({ kind }) => kind).sort(),
    };
  }

  return { ...lab, source, folder, ids, on, meaning, main: on("main"), side: on("side") };
}

export type Curation = Awaited<ReturnType<typeof newCuration>>;
export type Edit = (branch: Curation["main"]) => Promise<unknown>;

/** Any two of these can be made in either order, but for the pairs of `DEPENDENT`. */
export const EDITS: Record<string, Edit> = {
  append: (on) => on.append("103:3,104:4"),
  delete: (on) => on.delete(2),
  "delete the last": (on) => on.delete(3),
  trim: (on) => on.trim(1, { start: 2, end: 7 }),
  "trim another": (on) => on.trim(0, { end: 4 }),
  relabel: (on) => on.relabel(1, "Other"),
  label: (on) => on.label(1, { success: true }),
  "another label": (on) => on.label(1, { note: "slipped" }),
  "replace video": (on) => on.film(0, TOP, 500),
  "replace another camera": (on) => on.film(0, WRIST, 501),
  "add a feature": (on) => on.fill("reward"),
  "remove a camera": (on) => on.remove(WRIST),
  "rename a feature": (on) => on.rename("force", "load"),
  select: (on) => on.select("action", [1, 0]),
  "name joints": (on) => on.names("observation.state", "joint"),
  "rename a task": (on) => on.renameTask(TASKS[0], "Stack them"),
  set: (on) => on.set({ robot_type: "arm" }),
  "put a file": (on) => on.put("README.md", "another card"),
  "remove a file": (on) => on.rm("notes.txt"),
};

/** The second of each pair takes what the first has left. */
export const DEPENDENT = [
  ["trim another", "replace video"],
  ["trim another", "replace another camera"],
  ["remove a camera", "replace another camera"],
  ["append", "add a feature"],
  ["append", "remove a file"],
  ["append", "put a file"],
];

/** The conflicts with which a merge or an undo rejects. */
export async function conflictsOf(attempt: Promise<unknown>) {
  const error = (await attempt.then(
    () => expect.unreachable("there is no conflict"),
    (reason) => reason,
  )) as MergeConflictError;
  expect(error.code, error.stack).toBe("MERGE_CONFLICT");
  return error.conflicts.map(({ kind, name, episodeIndex }) =>
    [kind, name, episodeIndex].filter((part) => part !== undefined).join(" "),
  );
}
