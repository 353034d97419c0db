import { join } from "node:path";
import { peerEnvironment } from "../../testing/peers/peers.ts";
import { afresh, LARGE, makeFolder } from "./folders.ts";
import { compareTimes, medianOf, type Row, timeReelhouse } from "./harness.ts";

const RUNS = 3;

/** Whole processes on the 1 GB folder, with ffmpeg as the decoder, beside a plain `check`. */
export async function run(scratch: string): Promise<Row[]> {
  const source = await makeFolder(join(scratch, "source"), LARGE);
  const cache = join(scratch, "cache");
  const env = { ...process.env, PATH: peerEnvironment("lerobot").PATH, REELHOUSE_CACHE: cache };
  const reelhouse = (...args: string[]) =>
    timeReelhouse([...args, "--warehouse", join(scratch, "warehouse")], env);
  const check = ["check", await medianOf(RUNS, () => reelhouse("check", source))] as const;
  await reelhouse("import", source, "d");
  return [
    compareTimes(
      "audit the 1 GB folder",
      await afresh(RUNS, cache, () => reelhouse("audit", source)),
      check,
    ),
    compareTimes(
      "audit its version",
      await afresh(RUNS, cache, () => reelhouse("audit", "d")),
      check,
    ),
    compareTimes("audit it again", await medianOf(RUNS, () => reelhouse("audit", "d")), check),
  ];
}
