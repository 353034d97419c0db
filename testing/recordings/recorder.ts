import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type RecordingSpec, type TakeSpec, TOP, takesOf, WRIST } from "./spec.ts";
import { writeRecording } from "./write.ts";

/** The steps of a save, in LeRobot's order. The last is the one that makes it count. */
const STEPS = [/^meta\/tasks/, /^data\//, /^videos\/.*top/, /^videos\//, /^meta\//] as const;
const STEP_NAMES = ["tasks", "rows", "one video", "videos", "totals"] as const;

export type SaveStep = (typeof STEP_NAMES)[number];

const withoutFooter = (file: Buffer) => file.subarray(0, -8 - file.readUInt32LE(file.length - 8));

/** Takes a v3.0 folder through the states that LeRobot's recorder does, with no Python. */
export class FakeRecorder {
  readonly folder: string;
  readonly #spec: Omit<RecordingSpec, "takes">;
  readonly #takes: TakeSpec[] = [];
  /** The episodes with which a later session starts its files. */
  readonly #resumedAt: number[] = [];

  constructor(folder: string, spec: Omit<RecordingSpec, "takes"> = {}) {
    this.folder = folder;
    this.#spec = spec;
  }

  /** Saves takes such as `"100:5,101:8"`. With `until`, the last one's save stops after that step. */
  async save(takes: string, until: SaveStep = "totals"): Promise<void> {
    const all = takesOf({ takes });
    for (const take of all) {
      this.#takes.push(take);
      await this.#write(take === all.at(-1) ? until : "totals", false);
    }
  }

  /** Closes the files. A further `save` resumes the recording, in new ones. */
  async finish(): Promise<void> {
    await this.#write("totals", true);
    this.#resumedAt.push(this.#takes.length);
  }

  async #files(): Promise<Map<string, Buffer>> {
    const { cameras = { [TOP]: {}, [WRIST]: {} }, newDataFileAt = [] } = this.#spec;
    const count = this.#takes.length;
    const own = Object.entries(cameras).map(([name, camera]) => {
      const newFileAt = [...(camera.newFileAt ?? []), ...this.#resumedAt];
      // Once FFmpeg has joined two takes, the keyframes repeat the parameter sets.
      return [name, { ...camera, newFileAt, inBand: count > 1 }];
    });
    const scratch = await mkdtemp(join(tmpdir(), "reelhouse-recorder-"));
    await writeRecording(scratch, {
      ...this.#spec,
      takes: this.#takes,
      cameras: Object.fromEntries(own),
      newDataFileAt: [...newDataFileAt, ...this.#resumedAt],
    });
    const files = new Map<string, Buffer>();
    for (const path of (await readdir(scratch, { recursive: true })).sort()) {
      if (/\.(parquet|mp4|json)$/.test(path)) files.set(path, await readFile(join(scratch, path)));
    }
    await rm(scratch, { recursive: true });
    return files;
  }

  async #write(until: SaveStep, closed: boolean): Promise<void> {
    const files = await this.#files();
    const open = [...files.keys()].findLast((path) => path.startsWith("data/"));
    for (const step of STEPS.slice(0, STEP_NAMES.indexOf(until) + 1)) {
      for (const [path, whole] of files) {
        if (!step.test(path) || (!closed && path.startsWith("meta/episodes/"))) continue;
        const bytes = path === open && !closed ? withoutFooter(whole) : whole;
        const target = join(this.folder, path);
        if ((await readFile(target).catch(() => undefined))?.equals(bytes)) continue;
        await mkdir(dirname(target), { recursive: true });
        await writeFile(`${this.folder}.part`, bytes);
        await rename(`${this.folder}.part`, target);
      }
    }
  }
}
