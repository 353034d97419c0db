import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ExportOptions, openWarehouse } from "@reelhouse/lerobot";
import { afterAll, expect } from "vitest";
import { argumentsOf } from "../../../testing/cli/manual.ts";
import { askPeer, type Peer, runPeer } from "../../../testing/peers/peers.ts";
import { SMALL_TRAINING } from "../../../testing/peers/training.ts";
import { writeRecording } from "../../../testing/recordings/index.ts";

export const {
  REELHOUSE_REFERENCE_DATA: REFERENCE_DATA,
  REELHOUSE_REFERENCE_TOOLS: REFERENCE_TOOLS,
} = process.env;

export const BACKENDS = ["torchcodec", "pyav"];

/** An episode as a judge sees it: which take it is, from which step, and its first row's task. */
export interface Take {
  take: number;
  first: number;
  length: number;
  task: string;
}

export interface Judging {
  peer?: Peer;
  backend?: string;
  /** False for statistics that LeRobot computed: its quantiles are not the rows'. */
  stats?: boolean;
}

/** Recordings whose frames show their rows, and the judge that can read them. */
export interface Studio {
  /** `resumed` is `a` and two more; `merged` is LeRobot's merge of `b` and `a`. */
  folders: Record<"a" | "resumed" | "b" | "merged" | "h264" | "rich" | "v21", string>;
  /** Loads every row with LeRobot, fails on any fault, and returns each folder's episodes. */
  judge(folders: string[], how?: Judging): Promise<Take[][]>;
}

/** A folder and a warehouse that last as long as the current suite. */
export function scratch() {
  const root = mkdtempSync(join(tmpdir(), "reelhouse-datasets-"));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  let count = 0;
  const path = (name: string) => join(root, `${count++}-${name.replace(/\W/g, "-")}`);
  const location = join(root, "warehouse");
  const opening = openWarehouse(location);
  async function exported(ref: string, options?: ExportOptions) {
    return (await (await opening).export(ref, path(ref), options)).folder;
  }
  return { path, location, opening, exported };
}

/** Our own judge, which reads frames of any size. */
export async function judgeLabelled(
  folders: string[],
  { peer = "lerobot", backend, stats = true }: Judging = {},
): Promise<Take[][]> {
  const verdicts = await askPeer(
    peer,
    "lerobot_judge.py",
    folders.map((folder) => ({ folder, backend, stats })),
  );
  expect(
    verdicts.flatMap(({ faults }, at) => faults.map((fault) => `${folders[at]}: ${fault}`)),
  ).toEqual([]);
  return verdicts.map(({ episodes }) =>
    episodes.map(({ take, firstStep, length, tasks }) => ({
      take,
      first: firstStep,
      length,
      task: tasks[0],
    })),
  );
}

export async function ownStudio(path: (name: string) => string): Promise<Studio> {
  const [a, resumed, b, merged, h264, rich] = ["a", "resumed", "b", "merged", "h264", "rich"].map(
    path,
  );
  await askPeer("lerobot", "lerobot_record.py", [
    { folder: a, takes: "100:14,101:21,102:9,103:12", videoFileMb: 0.02 },
    { folder: resumed, takes: "104:8,105:11", resume: a },
    { folder: b, takes: "200:10,201:3,202:1" },
    { folder: merged, merge: [b, a] },
    { folder: h264, takes: "300:34,301:18", codec: "h264", gop: 30 },
    { folder: rich, takes: "400:5,401:4", rich: true },
  ]);
  const v21 = await writeRecording(path("v21"), { takes: "600:7,601:5", format: "v2.1" });
  return { folders: { a, resumed, b, merged, h264, rich, v21 }, judge: judgeLabelled };
}

/** The reference judge. It reads frames of 96 × 64 pixels only. */
export async function judgePainted(
  folders: string[],
  { peer = "lerobot", backend = "torchcodec", stats = true }: Judging = {},
): Promise<Take[][]> {
  const flags = ["--backend", backend, ...(stats ? [] : ["--no-stats"])];
  // It exits with 1 on any fault.
  const output = await runPeer(peer, "python", [
    join(REFERENCE_TOOLS, "painted.py"),
    "judge",
    ...flags,
    ...folders,
  ]);
  return output
    .split("\n")
    .filter((line) => line.startsWith('{"folder"'))
    .map((line) => JSON.parse(line).episodes);
}

export async function referenceStudio(): Promise<Studio> {
  const names = {
    a: "a",
    resumed: "a-resumed",
    b: "b",
    merged: "merged",
    h264: "h264",
    rich: "rich",
    v21: "v2.1",
  };
  const folders = Object.fromEntries(
    Object.entries(names).map(([key, name]) => [
      key,
      join(REFERENCE_DATA, "lerobot", `painted-${name}`),
    ]),
  );
  return { folders, judge: judgePainted };
}

export const STUDIOS = [
  { name: "our own recordings", open: ownStudio },
  ...(REFERENCE_DATA ? [{ name: "the reference recordings", open: referenceStudio }] : []),
];

/** Three steps of the guide's `lerobot-train`, with a small policy on the CPU. */
export async function train(folder: string, output: string): Promise<void> {
  await runPeer("lerobot", "lerobot-train", [
    ...argumentsOf("docs/guides/train.md", "lerobot-train").map((word) =>
      word.replace("./train", () => folder),
    ),
    ...SMALL_TRAINING,
    ...["--steps=3", "--trackio.enable=false", `--output_dir=${output}`],
  ]);
}
