import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RecordingSpec } from "../recordings/index.ts";
import { newLab } from "./lab.ts";

/** The names of an action whose values say which joint they are of: 0, 10, 20 and 30, plus the take. */
export const JOINTS = ["pan", "lift", "roll", "grip"];

export interface RobotSpec extends Partial<RecordingSpec> {
  /** The joints that the action has, in its order. Default: all four. */
  readonly joints?: readonly number[];
  /** The action's `names`. Default: those of its joints. */
  readonly names?: unknown;
}

/** A lab whose robot records an action in which each joint can be told by its values. */
export async function robotLab(first: RobotSpec = {}) {
  const lab = await newLab();
  async function robot(takes: RecordingSpec["takes"], spec: RobotSpec = {}) {
    const { joints = [0, 1, 2, 3], names = joints.map((joint) => JOINTS[joint]), ...rest } = spec;
    const value = (take: number, step: number, at: number) =>
      10 * (joints[at] ?? 0) + take + step / 8;
    const action = { dtype: "float32", width: joints.length, value } as const;
    const folder = await lab.record({
      cameras: {},
      ...rest,
      takes,
      features: { action, ...rest.features },
    });
    const file = join(folder, "meta/info.json");
    const info = JSON.parse(readFileSync(file, "utf8"));
    info.features.action.names = names;
    writeFileSync(file, JSON.stringify(info));
    return folder;
  }
  const monday = await robot(first.takes ?? "1:2", first);
  await lab.warehouse.import(monday, "d");
  return {
    ...lab,
    robot,
    monday,
    /** The different orders in which rows hold the joints, such as `["3,0"]`. */
    async joints(ref = "d", feature = "action") {
      const rows = (await lab.column(ref, feature)).map((row) =>
        (typeof row === "number" ? [row] : Array.from(row as number[])).map((value) =>
          Math.floor(value / 10),
        ),
      );
      return [...new Set(rows.map(String))];
    },
    /** An export, without its record if it is `bare`. */
    async folderOf(ref: string, bare = false) {
      const { folder } = await lab.exported(ref);
      if (bare) rmSync(join(folder, "meta/reelhouse.json"));
      return folder;
    },
    rules: async (ref = "d") => (await lab.warehouse.rules(ref)).map(({ kind }) => kind),
    file(name: string, content: string | Uint8Array) {
      const path = lab.path(name);
      writeFileSync(path, content);
      return path;
    },
  };
}
