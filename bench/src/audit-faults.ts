import { execFile } from "node:child_process";
import { join } from "node:path";
import { forEachConcurrently } from "@reelhouse/io";
import {
  madeSource,
  plantFaults,
  recordedSource,
  type Source,
  tally,
} from "../../testing/motion/faults.ts";
import { readMotion, writeMotion } from "../../testing/motion/folders.ts";
import { ROBOTS, type Robot } from "../../testing/motion/robots.ts";
import { Random } from "../../testing/random.ts";
import { peerProgram, type Row, timeReelhouse } from "./harness.ts";

/** One of each fault, among twice as many sound episodes. */
const EPISODES = 39;
const FIRST_SEED = 1000;

type Sources = ((random: Random) => Source)[];

/** It exits with 1 when it finds a fault. */
function doctor(...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(
      peerProgram("lerobot-doctor", "lerobot-doctor"),
      [...args, "--json"],
      (error, output) => (output ? resolve(output) : reject(error)),
    );
  });
}

/** The episodes that lerobot-doctor names for any reason, and those for another than idling. */
async function namedByDoctor(folder: string) {
  const { checks }: { checks: { messages: { message: string }[] }[] } = JSON.parse(
    await doctor("check", folder),
  );
  // Python writes NaN and Infinity, which JSON lacks.
  const scores = (await doctor("score", folder)).replace(/-?\b(NaN|Infinity)\b/g, "null");
  const drops: number[] = JSON.parse(scores).recommended_drops;
  const lines = checks.flatMap(({ messages }) => messages.map(({ message }) => message));
  const numbersIn = (line: string) => {
    const listed = /abnormally/.test(line) ? /\((\d+), /g : /[Ee]pisode (\d+)/g;
    const pattern = /near-duplicate/.test(line) ? /\(\d+, (\d+)/g : listed;
    return Array.from(line.matchAll(pattern), ([, number]) => Number(number));
  };
  const isIdling = (line: string) => line.split(";").every((reason) => reason.includes("frozen"));
  const named = (some: string[]) => new Set([...drops, ...some.flatMap(numbersIn)]);
  return { any: named(lines), moving: named(lines.filter((line) => !isIdling(line))) };
}

async function judgeBoth(title: string, sources: Sources, scratch: string): Promise<Row[]> {
  const sums = { planted: 0, sound: 0, missed: 0, alarms: 0, theyMissed: 0, theirAlarms: 0 };
  await forEachConcurrently(sources.entries(), 8, async ([at, sourceOf]) => {
    const random = new Random(FIRST_SEED + at);
    const source = sourceOf(random);
    const episodes = plantFaults(source, EPISODES, random);
    const folder = await writeMotion(join(scratch, `${title}-${at}`), episodes, {
      fps: source.fps,
    });
    const env = { ...process.env, REELHOUSE_CACHE: join(scratch, "cache") };
    const report: { flags: string[] }[] = JSON.parse(
      (await timeReelhouse(["audit", folder, "--json"], env)).stdout,
    );
    const ours = tally(
      episodes,
      report.map(({ flags }) => flags),
    );
    const theirs = await namedByDoctor(folder);
    sums.planted += ours.planted;
    sums.sound += ours.sound;
    sums.missed += ours.missed.length;
    sums.alarms += ours.alarms.length;
    sums.theyMissed += episodes.filter(({ fault }, n) => fault && !theirs.any.has(n)).length;
    sums.theirAlarms += episodes.filter(({ fault }, n) => !fault && theirs.moving.has(n)).length;
  });
  const row = (work: string, ours: number, value: number) => ({
    work: `${title}: ${work}`,
    unit: "",
    ours,
    peer: { name: "lerobot-doctor", value },
  });
  return [
    row(`missed of ${sums.planted} faults`, sums.missed, sums.theyMissed),
    row(`flagged of ${sums.sound} sound episodes`, sums.alarms, sums.theirAlarms),
  ];
}

/** Planted faults in made motion, and in the recordings of $REELHOUSE_REFERENCE_DATA if that is set. */
export async function run(scratch: string): Promise<Row[]> {
  const made = Object.values<Robot>(ROBOTS).map(
    (robot) => (random: Random) => madeSource(robot, random),
  );
  const root = process.env.REELHOUSE_REFERENCE_DATA;
  const recorded = (root ? ["g1-v2.1", "gr00t-v2.0"] : []).map(async (name) => {
    const { episodes, fps } = await readMotion(join(root ?? "", "lerobot", name));
    const source = () => recordedSource(episodes, fps);
    return judgeBoth(name, [source, source], scratch);
  });
  return (await Promise.all([judgeBoth("made motion", made, scratch), ...recorded])).flat();
}
