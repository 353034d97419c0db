import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFailed } from "vitest";
import { expectTrueStats, type Lab, newLab } from "../../../../testing/datasets/lab.ts";
import { Random } from "../../../../testing/random.ts";
import { seededCount } from "../../../../testing/runs.ts";
import {
  AS_RECORDED,
  appended,
  has,
  imported,
  knows,
  type Model,
  NOTES,
  recorded,
  stands,
  without,
} from "./model.ts";
import { type Edit, editMakers, jointValue } from "./model-edits.ts";

const SEEDS = Number(process.env.REELHOUSE_MODEL_SEEDS ?? seededCount(4));
const STEPS = 16;

const keysOf = ({ episodes }: Model) => episodes.map(({ key }) => key);

/** Compares a version with the model. Gives its export, and the model with the sides that it shows. */
async function judged(lab: Lab, ref: string, model: Model, random: Random) {
  const format = random.chance(0.3) ? "v2.1" : "v3.0";
  const result = await lab.exported(ref, { format, link: random.chance(0.3) });
  const { episodes } = model;
  expect(result.takes).toEqual(
    episodes.map(({ take, firstStep, length, task }) => {
      return { take, firstStep, length, tasks: [task] };
    }),
  );
  for (const { action, episode_index, "observation.state": state } of result.rows) {
    const { joints } = episodes[episode_index];
    expect(action).toEqual(joints.map((joint) => jointValue(state[0], state[1], joint)));
  }
  const { features, robot_type, room } = result.json("meta/info.json");
  const notes = join(result.folder, NOTES);
  expect({
    cameras: Object.keys(features).filter((name) => features[name].dtype === "video"),
    names: features.action.names,
    info: { robot_type, room },
    files: existsSync(notes) ? { [NOTES]: readFileSync(notes, "utf8") } : {},
  }).toEqual({ cameras: model.cameras, names: model.names, info: model.info, files: model.files });

  const version = await lab.warehouse.open(ref);
  const sides = { ...model.sides };
  for (const [at, { labels }] of (await version.episodes()).entries()) {
    const [{ key }, { split, ...others }] = [episodes[at], labels];
    expect(others, `the labels of ${key}`).toEqual(model.labels[key] ?? {});
    sides[key] ??= split;
    expect(split, `the side of ${key}`).toBe(sides[key]);
    if (stands(model, "split_label")) expect(["train", "val"]).toContain(split);
  }
  return { ...result, model: { ...model, sides } };
}

it.each([...Array(SEEDS).keys()])(
  "random edits and appends agree with a plain model, seed %i",
  { timeout: 600_000 },
  async (seed) => {
    const lab = await newLab();
    const { warehouse, videoBytes } = lab;
    const random = new Random(seed);
    const { makers, some, someTakes, folderOf } = editMakers(lab, random);
    const trace: string[] = [];
    onTestFailed(({ task }) => {
      for (const error of task.result.errors) error.message += `\nafter ${trace.join("; ")}`;
    });
    const history: { ref: string; model: Model; folder: string }[] = [];
    const none = { episodes: [], deleted: [], labels: {}, sides: {}, answers: {}, rules: [] };
    let head = imported({ dataset: "d", ...none, ...AS_RECORDED }, [0, 1, 2, 3]);
    await warehouse.import(await folderOf(head.episodes), "d");
    const names = [...Object.keys(makers), "append", "appendChanged", "delete", "trim", "label"];

    /** Makes an edit that `fits` on `ref`, which holds `model`. */
    async function edit(ref: string, model: Model, fits = (_: Edit) => true): Promise<Edit> {
      const name = random.pick(names);
      const made = makers[name](model);
      if (!made || !fits(made)) return edit(ref, model, fits);
      trace.push(`${name} ${made.touches} on ${ref}`);
      const bytes = videoBytes();
      await made.run(ref);
      if (!made.appends) expect(videoBytes()).toBe(bytes);
      return made;
    }
    const apart = (a: Edit, b: Edit) => !a.touches.some((one) => b.touches.includes(one));

    /** Two edits beside `first`, on a version that has had it or not. */
    async function beside(first: Edit, ref: string, start: Model, fits = (_: Edit) => true) {
      const edits: Edit[] = [];
      const after = (model: Model) => edits.reduce((own, { gives }) => gives(own), model);
      for (const _ of [1, 2]) {
        edits.push(await edit(ref, after(start), (one) => apart(first, one) && fits(one)));
      }
      return after;
    }

    const steps: Record<string, (ref: string, step: number) => Promise<Model>> = {
      edit: async (ref) => (await edit(ref, head)).gives(head),
      async import(ref) {
        if (head.episodes[0].joints.length < 4) return head;
        // With a known take, the deleted ones stay deleted.
        const takes = [...new Set([...someTakes(), head.episodes[0].take])];
        await warehouse.import(await folderOf(takes.map(recorded)), ref);
        return imported(head, takes);
      },
      async appendExport(ref) {
        const { folder, model, ref: source } = random.pick(history);
        // Rows that have had a rule which the head has not may no longer fit.
        const fits = model.rules.every((rule) => head.rules.includes(rule));
        if (!fits && !keysOf(model).every((key) => knows(head, key))) return head;
        const restore = fits && random.chance(0.5);
        trace.push(`of ${source}${restore ? ", restoring" : ""}`);
        await warehouse.append(folder, ref, { restore });
        const after = appended(head, model.episodes, restore, model);
        const [labels, sides] = [{ ...head.labels }, { ...head.sides }];
        for (const key of keysOf(after).filter((one) => !has(head, one))) {
          labels[key] = { ...model.labels[key], ...labels[key] };
          sides[key] ??= model.sides[key];
        }
        return { ...after, labels, sides };
      },
      async revert() {
        const { ref, model } = random.pick(
          history.filter((one) => one.model.dataset === head.dataset),
        );
        trace.push(`to ${ref}`);
        await warehouse.revert(ref);
        return model;
      },
      async endRules(ref) {
        const fitsAsRecorded = !head.names && head.episodes[0].joints.length === 4;
        const kinds = ["task", "file", "split_label", ...(fitsAsRecorded ? ["select"] : [])];
        const listed = (await warehouse.rules(ref)).filter(({ kind }) => kinds.includes(kind));
        if (listed.length === 0) return head;
        const { kind } = random.pick(listed);
        trace.push(`of kind ${kind}`);
        const numbers = listed.flatMap((rule) => (rule.kind === kind ? rule.number : []));
        await warehouse.removeRules(ref, numbers);
        return { ...head, rules: head.rules.filter((rule) => rule.kind !== kind) };
      },
      /** As if the edit had never been made, but what it added counts as deleted. */
      async undo(ref) {
        const [before] = await warehouse.log(ref);
        const first = await edit(ref, head);
        const [undone] = await warehouse.log(ref);
        const then = first.gives(head);
        const keepsOne = (one: Edit) => !first.appends || !one.touches.includes("deletes");
        const fits = (one: Edit) => keepsOne(one) && !(first.loses && one.appends);
        const later = await beside(first, ref, then, fits);
        if (undone.id === before.id) return later(then);
        await warehouse.undo(`${ref}@${undone.id}`);
        const added = keysOf(then).filter((key) => !has(head, key));
        return without(later(head), added);
      },
      /** As if the branch's edit had been made last. */
      async mergeBranch(ref, step) {
        await warehouse.revert(ref, { branch: `b${step}` });
        const theirs = await edit(`${ref}@b${step}`, head);
        const ours = await beside(theirs, ref, head);
        const bytes = videoBytes();
        await warehouse.mergeBranch(`${ref}@b${step}`);
        expect(videoBytes()).toBe(bytes);
        return theirs.gives(ours(head));
      },
      /** Splits by lists or shares, appends one folder to both parts, and joins them again. */
      async regroup(ref, step) {
        const parts = [`a${step}`, `b${step}`];
        const idsIn = async (name: string) =>
          (await (await warehouse.open(name)).episodes()).map(({ id }) => id);
        const byShare = (id: string) => Number(hash("sha256", `${step} ${id}`) >= "8");
        const ids = await idsIn(ref);
        const listed = random.chance(0.3) && some([...ids.keys()]);
        const owners = ids.map((id, at) => (listed ? Number(listed.includes(at)) : byShare(id)));
        if (new Set(owners).size < 2) return head;
        const numbersOf = (part: number) => [...ids.keys()].filter((at) => owners[at] === part);
        await warehouse.split(
          ref,
          parts.map((dataset, part) =>
            listed ? { dataset, episodes: numbersOf(part) } : { dataset, fraction: 0.5 },
          ),
          { seed: step },
        );
        const [offered, restore] = [someTakes().map(recorded), random.chance(0.5)];
        trace.push(`${listed ? "lists" : "shares"} ${offered.map(({ key }) => key)} ${restore}`);
        const [folder, whole] = [await folderOf(offered), appended(head, offered, restore)];
        const keys: number[] = [];
        for (const [part, name] of parts.entries()) {
          await warehouse.append(folder, name, { restore });
          const own = numbersOf(part).map((at) => head.episodes[at].key);
          const added = (await lab.exported(name)).takes.slice(own.length);
          keys.push(...own, ...added.map(({ take }) => take));
          if (!listed) expect(new Set((await idsIn(name)).map(byShare))).toEqual(new Set([part]));
        }
        expect(keys.toSorted()).toEqual(keysOf(whole).toSorted());
        await warehouse.merge(`m${step}`, parts);
        const episodes = keys.map((key) => whole.episodes.find((one) => one.key === key));
        return { ...whole, dataset: `m${step}`, episodes };
      },
    };

    const kinds = [...Object.keys(steps), "undo", "undo", "mergeBranch", ...Array(6).fill("edit")];
    let named: string | undefined;
    for (let step = 0; step <= STEPS; step++) {
      if (step > 0) {
        const kind = random.pick(kinds);
        trace.push(`\n${step} ${kind}`);
        head = await steps[kind](head.dataset, step);
      }
      const [{ sequence }] = await warehouse.log(head.dataset);
      const ref = `${head.dataset}@${sequence}`;
      if (history.at(-1)?.ref === ref && history.at(-1).model === head) continue;
      trace.push(`= ${ref} [${keysOf(head)}] deleted [${head.deleted}]`);
      const result = await judged(lab, ref, head, random);
      head = result.model;
      history.push({ ref, model: head, folder: result.folder });
      if (result.json("meta/stats.json").index.count) expectTrueStats(result);

      if (!ref.startsWith("d@") || ref === named || !random.chance(0.3)) continue;
      const force = random.chance(0.5);
      const tagging = warehouse.tag(ref, "paper", { force });
      if (named && !force) await expect(tagging).rejects.toMatchObject({ code: "NAME_IN_USE" });
      else named = await tagging.then(() => ref);
    }

    const old = random.pick(history);
    await judged(lab, old.ref, old.model, random);
    await warehouse.gc("d", { keepLast: 1, olderThan: 0 });
    const paper = history.findLast(({ ref }) => ref === named);
    if (paper) await judged(lab, "d@paper", paper.model, random);
    expect((await warehouse.verify(head.dataset)).ok).toBe(true);
  },
);
