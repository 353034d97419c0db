import { expect, it } from "vitest";
import { expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import { labelsOf } from "../../../../testing/datasets/labels.ts";
import { Random } from "../../../../testing/random.ts";
import { TASKS, TOP, WRIST } from "../../../../testing/recordings/index.ts";
import { seededCount } from "../../../../testing/runs.ts";

const SEEDS = Number(process.env.REELHOUSE_MODEL_SEEDS ?? seededCount(4));
const STEPS = 14;

interface Take {
  take: number;
  firstStep: number;
  length: number;
  tasks: string[];
}

/** A version, as plain as can be. */
interface Model {
  dataset: string;
  takes: Take[];
  deleted: number[];
  /** By take, also of those that have gone. */
  labels?: Record<number, object>;
  /** What the rules make of a recorded task, and of the action's dimensions. */
  texts: string[];
  joints: number[];
}

const recorded = (take: number): Take => ({
  take,
  firstStep: 0,
  length: 2 + ((take * 7) % 11),
  tasks: [TASKS[take % 3]],
});

const AS_RECORDED = { texts: [...TASKS], joints: [0, 1, 2, 3] };
const jointValue = (take: number, step: number, joint: number) => 1000 * joint + 20 * take + step;

it.each([...Array(SEEDS).keys()])(
  "random edits and appends agree with a plain model, seed %i",
  async (seed) => {
    const { warehouse, record, exported, videoBytes } = await newLab();
    const random = new Random(seed);
    const below = (bound: number) => random.below(bound);
    const some = (bound: number) =>
      [...new Set([below(bound), below(bound)])].sort((a, b) => a - b);
    const folder = (takes: number[]) =>
      record({
        takes: takes.map(recorded).map(({ take, length }) => ({ take, length })),
        format: below(3) === 0 ? "v2.1" : "v3.0",
        features: { action: { dtype: "float32", width: 4, value: jointValue } },
        cameras: { [TOP]: { gop: 5, reorder: true, newFileAt: [2] }, [WRIST]: { gop: 3 } },
      });
    const history = new Map<string, Model>();
    let head: Model = {
      dataset: "d",
      takes: [0, 1, 2, 3].map(recorded),
      deleted: [],
      ...AS_RECORDED,
    };
    await warehouse.import(await folder([0, 1, 2, 3]), "d");
    history.set("d@1", head);
    const change = (at: number[], edit: (take: Take) => Take) =>
      head.takes.map((take, number) => (at.includes(number) ? edit(take) : take));

    const steps: Record<string, (ref: string, step: number) => Promise<Partial<Model>>> = {
      async append(ref) {
        const [takes, restore] = [[...new Set([...some(12), ...some(12)])], below(4) === 0];
        await warehouse.append(await folder(takes), ref, { restore });
        const fresh = takes.filter(
          (take) =>
            !head.takes.some((had) => had.take === take) &&
            (restore || !head.deleted.includes(take)),
        );
        return {
          takes: [
            ...head.takes,
            ...fresh.map((take) => ({ ...recorded(take), tasks: [head.texts[take % 3]] })),
          ],
          deleted: head.deleted.filter((take) => !fresh.includes(take)),
        };
      },
      async import(ref) {
        // With a known take, the deleted ones stay deleted.
        const takes = [...new Set([...some(12), head.takes[0].take, ...some(12)])];
        await warehouse.import(await folder(takes), ref);
        const deleted = head.deleted.filter((take) => !takes.includes(take));
        return { takes: takes.map(recorded), deleted, ...AS_RECORDED };
      },
      async delete(ref) {
        const episodes = some(head.takes.length);
        if (episodes.length === head.takes.length) return {};
        await warehouse.delete(ref, { episodes });
        const deleted = [...head.deleted, ...episodes.map((at) => head.takes[at].take)];
        return { takes: head.takes.filter((_, at) => !episodes.includes(at)), deleted };
      },
      async trim(ref) {
        const at = below(head.takes.length);
        const start = below(head.takes[at].length);
        const end = start + 1 + below(head.takes[at].length - start);
        await warehouse.trim(ref, { episodes: [at], keep: { start, end } });
        return {
          takes: change([at], (take) => ({
            ...take,
            firstStep: take.firstStep + start,
            length: end - start,
          })),
        };
      },
      async relabel(ref) {
        const [episodes, task] = [some(head.takes.length), [...TASKS, "Another"][below(4)]];
        await warehouse.relabel(ref, { episodes, task });
        return { takes: change(episodes, (take) => ({ ...take, tasks: [task] })) };
      },
      async renameTask(ref) {
        const [[from], to] = [random.pick(head.takes).tasks, random.pick([...TASKS, "Another"])];
        await warehouse.renameTask(ref, from, to);
        const renamed = (texts: string[]) => texts.map((text) => (text === from ? to : text));
        const takes = head.takes.map((take) => ({ ...take, tasks: renamed(take.tasks) }));
        return { takes, texts: renamed(head.texts) };
      },
      async reorder(ref) {
        const positions = random.pick([
          [1, 0, 2, 3],
          [3, 0, 1, 2],
        ]);
        await warehouse.selectDimensions(ref, "action", positions);
        return { joints: positions.map((at) => head.joints[at]) };
      },
      async label(ref, step) {
        const [episodes, set] = [some(head.takes.length), { [`label${below(2)}`]: step / 2 }];
        await warehouse.label(ref, { episodes, set });
        const labels = { ...head.labels };
        for (const { take } of episodes.map((at) => head.takes[at]))
          labels[take] = { ...labels[take], ...set };
        return { labels };
      },
      async revert() {
        const own = [...history].filter(([, { dataset }]) => dataset === head.dataset);
        const [ref, model] = own[below(own.length)];
        await warehouse.revert(ref);
        return { labels: {}, ...model };
      },
      async undo(ref, step) {
        const [before] = await warehouse.log(ref);
        await steps[random.pick(["delete", "trim", "relabel", "label", "renameTask"])](ref, step);
        const [edit] = await warehouse.log(ref);
        const later = await steps.reorder(ref, step);
        if (edit.id !== before.id) await warehouse.undo(`${ref}@${edit.id}`);
        return later;
      },
      async mergeBranch(ref, step) {
        const branch = `${ref}@b${step}`;
        await warehouse.revert(ref, { branch: `b${step}` });
        const name = random.pick(["append", "delete", "trim", "relabel", "label", "renameTask"]);
        const changes = {
          ...(await steps[name](branch, step)),
          ...(await steps.reorder(ref, step)),
        };
        const bytes = videoBytes();
        await warehouse.mergeBranch(branch);
        expect(videoBytes()).toBe(bytes);
        return changes;
      },
      async compact(ref) {
        await warehouse.compact(ref);
        return {};
      },
      async regroup(ref, step) {
        const first = some(head.takes.length);
        const rest = [...head.takes.keys()].filter((at) => !first.includes(at));
        if (rest.length === 0) return {};
        await warehouse.split(ref, [
          { dataset: `a${step}`, episodes: first },
          { dataset: `b${step}`, episodes: rest },
        ]);
        await warehouse.merge(`m${step}`, [`a${step}`, `b${step}`]);
        return { dataset: `m${step}`, takes: [...first, ...rest].map((at) => head.takes[at]) };
      },
    };

    const names = [...Object.keys(steps), "append", "delete", "trim", "label"];
    for (let step = 0; step < STEPS; step++) {
      const [name, bytes] = [names[below(names.length)], videoBytes()];
      head = { ...head, ...(await steps[name](head.dataset, step)) };
      if (!["append", "import", "mergeBranch"].includes(name))
        expect(videoBytes(), name).toBe(bytes);
      const [{ sequence }] = await warehouse.log(head.dataset);
      const ref = `${head.dataset}@${sequence}`;
      expect(history.get(ref)?.takes ?? head.takes, `${name} must publish`).toEqual(head.takes);
      head = history.get(ref) ?? head;
      history.set(ref, head);
      expect(await labelsOf(warehouse, ref), name).toEqual(
        head.takes.map(({ take }) => head.labels?.[take] ?? {}),
      );
    }
    for (const [ref, { takes, joints }] of history) {
      const format = below(3) === 0 ? "v2.1" : "v3.0";
      const result = await exported(ref, { format, link: below(3) === 0 });
      expect(result.takes, ref).toEqual(takes);
      for (const {
        action,
        "observation.state": [take, step],
      } of result.rows) {
        expect(action, ref).toEqual(joints.map((joint) => jointValue(take, step, joint)));
      }
      if ((await warehouse.open(ref)).version.operation !== "import") expectTrueStats(result);
    }
    expect((await warehouse.verify(head.dataset)).ok).toBe(true);
  },
);
