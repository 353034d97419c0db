import { expect } from "vitest";
import type { Lab } from "../../../../testing/datasets/lab.ts";
import type { Random } from "../../../../testing/random.ts";
import { FakeRecorder, TASKS, TOP, WRIST } from "../../../../testing/recordings/index.ts";
import {
  type Answer,
  AS_RECORDED,
  answered,
  appended,
  type Episode,
  edited,
  knows,
  type Model,
  NOTES,
  recorded,
  reworded,
  stands,
  VARIANT,
  without,
  withRule,
} from "./model.ts";

/** A command, and what it means. It names takes, so it means the same on any version. */
export interface Edit {
  readonly run: (ref: string) => Promise<unknown>;
  readonly gives: (model: Model) => Model;
  /** Keys and subjects. Edits that share none can be merged, or undone in any order. */
  readonly touches: readonly (number | string)[];
  /** It reads a folder. */
  readonly appends?: boolean;
  /** Episodes that are appended after it cannot be given what it takes away. */
  readonly loses?: boolean;
}

export const jointValue = (take: number, step: number, joint: number) =>
  1000 * joint + 20 * take + step;

const specOf = (gop = 5) =>
  ({
    features: { action: { dtype: "float32", width: 4, value: jointValue } },
    cameras: { [TOP]: { gop, reorder: true, newFileAt: [2] }, [WRIST]: { gop: 3 } },
    files: AS_RECORDED.files,
  }) as const;

/** Makes random edits of a version. A maker gives none where its edit does not apply. */
export function editMakers({ warehouse, record, path }: Lab, random: Random) {
  const some = <T>(items: readonly T[], draws = 2) => [
    ...new Set(random.times(draws, () => random.pick(items))),
  ];
  const someTakes = () => some([...Array(12).keys()], 4);
  const folderOf = (takes: readonly Episode[], gop?: number) =>
    record({ ...specOf(gop), takes, format: random.chance(0.3) ? "v2.1" : "v3.0" });
  const recorder = new FakeRecorder(path(), specOf());
  const filmed: Episode[] = [];
  let serial = 0;

  /** `run` gets the numbers that these episodes have in `model`. */
  const ofEpisodes = (model: Model, draws: number) => {
    const episodes = some([...model.episodes.keys()], draws);
    return { episodes, keys: episodes.map((at) => model.episodes[at].key) };
  };

  const makers: Record<string, (model: Model) => Edit | undefined | false> = {
    append() {
      const [takes, restore] = [someTakes(), random.chance(0.25)];
      return {
        run: async (ref) => warehouse.append(await folderOf(takes.map(recorded)), ref, { restore }),
        gives: (model) => appended(model, takes.map(recorded), restore),
        touches: takes,
        appends: true,
      };
    },
    appendGrowing() {
      const next = recorded(20 + filmed.length);
      const until = random.pick(["rows", "one video", "totals", "finished"] as const);
      const isSaved = until === "totals" || until === "finished";
      const saved = isSaved ? [...filmed, next] : [...filmed];
      if (saved.length === 0) return undefined;
      return {
        async run(ref) {
          filmed.push(next);
          await recorder.save(`${next.take}:${next.length}`, isSaved ? "totals" : until);
          if (until === "finished") await recorder.finish();
          await warehouse.append(recorder.folder, ref);
        },
        gives: (model) => appended(model, saved),
        touches: saved.map(({ key }) => key),
        appends: true,
      };
    },
    appendChanged(model) {
      // The odd takes have been encoded anew as well.
      const parity = random.below(2);
      const known = [...Array(12).keys()].filter((n) => n % 2 === parity && knows(model, n));
      if (known.length === 0) return undefined;
      const [takes, restore] = [some(known, 3), random.chance(0.25)];
      const changed = random.pick<Answer>(["keep", "update", "update", "add"]);
      return {
        async run(ref) {
          const folder = await folderOf(takes.map(reworded), parity ? 4 : undefined);
          const isAsked = takes.some((take) => !model.answers[take]);
          if (isAsked) {
            await expect(warehouse.append(folder, ref)).rejects.toMatchObject({
              code: "EPISODES_DIFFER",
            });
          }
          await warehouse.append(folder, ref, { restore, ...(isAsked && { changed }) });
        },
        gives: (before) => answered(before, takes, changed, restore),
        touches: takes.flatMap((take) => [take, VARIANT + take]),
        appends: true,
      };
    },
    delete(model) {
      const { episodes, keys } = ofEpisodes(model, 2);
      return (
        keys.length < model.episodes.length && {
          run: (ref) => warehouse.delete(ref, { episodes }),
          gives: (before) => without(before, keys),
          touches: [...keys, "deletes"],
        }
      );
    },
    trim(model) {
      const { episodes, keys } = ofEpisodes(model, 1);
      const { length, firstStep } = model.episodes[episodes[0]];
      const start = random.below(length);
      const end = start + 1 + random.below(length - start);
      const change = () => ({ firstStep: firstStep + start, length: end - start });
      return {
        run: (ref) => warehouse.trim(ref, { episodes, keep: { start, end } }),
        gives: (before) => edited(before, keys, change),
        touches: keys,
      };
    },
    relabel(model) {
      const [{ episodes, keys }, task] = [ofEpisodes(model, 2), random.pick([...TASKS, "Another"])];
      return {
        run: (ref) => warehouse.relabel(ref, { episodes, task }),
        gives: (before) => edited(before, keys, () => ({ task })),
        touches: [...keys, "tasks"],
      };
    },
    label(model) {
      const { episodes, keys } = ofEpisodes(model, 2);
      const set = random.pick([{ score: ++serial + 0.5 }, { note: `note ${serial}` }]);
      const of = ({ labels }: Model) => keys.map((key) => [key, { ...labels[key], ...set }]);
      return {
        run: (ref) => warehouse.label(ref, { episodes, set }),
        gives: (before) => ({
          ...before,
          labels: { ...before.labels, ...Object.fromEntries(of(before)) },
        }),
        touches: keys,
      };
    },
    splitLabel: (model) =>
      !stands(model, "split_label") && {
        run: (ref) =>
          warehouse.split(
            ref,
            ["train", "val"].map((dataset) => ({ dataset, fraction: 0.5 })),
            { label: "split" },
          ),
        gives: (before) => withRule(before, { kind: "split_label" }),
        touches: ["split"],
      },
    renameTask(model) {
      const { task: from } = random.pick(model.episodes);
      const joins = random.chance(0.3);
      const to = joins ? random.pick(TASKS) : `Text ${++serial}`;
      const change = ({ task }: Episode) => ({ task: task === from ? to : task });
      const rule = { kind: "task", change };
      return (
        from !== to && {
          run: (ref) => warehouse.renameTask(ref, from, to),
          gives: (before) => withRule(before, rule),
          touches: ["tasks"],
          loses: joins,
        }
      );
    },
    select(model) {
      const all = [...model.episodes[0].joints.keys()];
      const positions = random.pick([
        all.toReversed(),
        [...all.slice(1), 0],
        all.length > 3 ? [3, 0, 1] : [1, 0, 2],
      ]);
      const pick = <T>(items: readonly T[]) => positions.map((at) => items[at]);
      const rule = { kind: "select", change: ({ joints }) => ({ joints: pick(joints) }) };
      return {
        run: (ref) => warehouse.selectDimensions(ref, "action", positions),
        gives: (before) => ({
          ...withRule(before, rule),
          names: before.names && pick(before.names),
        }),
        touches: ["action"],
        loses: true,
      };
    },
    names(model) {
      const names = model.episodes[0].joints.map(() => `joint${++serial}`);
      return {
        run: (ref) => warehouse.nameDimensions(ref, "action", names),
        gives: (before) => ({ ...withRule(before, { kind: "names" }), names }),
        touches: ["action"],
      };
    },
    removeCamera: ({ cameras: [top, wrist] }) =>
      wrist !== undefined && {
        run: (ref) => warehouse.removeFeature(ref, wrist),
        gives: (before) => ({ ...withRule(before, { kind: "remove" }), cameras: [top] }),
        touches: ["cameras"],
        loses: true,
      },
    renameCamera({ cameras: [top, ...others] }) {
      const name = `observation.images.view${++serial}`;
      const rule = { kind: "rename" };
      return {
        run: (ref) => warehouse.renameFeature(ref, top, name),
        gives: (before) => ({ ...withRule(before, rule), cameras: [name, ...others] }),
        touches: ["cameras"],
      };
    },
    set() {
      const values = random.pick([{ robot_type: `arm ${++serial}` }, { room: serial }]);
      return {
        run: (ref) => warehouse.set(ref, values),
        gives: (before) => ({ ...before, info: { ...before.info, ...values } }),
        touches: Object.keys(values),
      };
    },
    putFile() {
      const text = `edit ${++serial}`;
      return {
        run: (ref) => warehouse.putFile(ref, NOTES, Buffer.from(text)),
        gives: (before) => ({ ...before, files: { [NOTES]: text } }),
        touches: ["file"],
      };
    },
    removeFile: ({ files }) =>
      NOTES in files && {
        run: (ref) => warehouse.removeFile(ref, NOTES),
        gives: (before) => ({ ...withRule(before, { kind: "file" }), files: {} }),
        touches: ["file"],
      },
    compact() {
      const joinPacks = random.chance(0.5);
      return {
        run: (ref) => warehouse.compact(ref, { joinPacks }),
        gives: (before) => before,
        touches: [],
        appends: joinPacks,
      };
    },
  };
  return { makers, some, someTakes, folderOf };
}
