// One file for each episode's content: the CRC-32 of the rest, and its measures as V8 writes them.
// The cache only saves time, so whatever fails here is a miss.
import { hash } from "node:crypto";
import { mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "@reelhouse/io";
import { BUILD, cacheFolders } from "../cache/layout.ts";
import type { CameraMeasures } from "./camera-probes.ts";
import type { MotionMeasures } from "./motion-measures.ts";

/** Raise it when a measure changes. */
const FORMAT = 3;

export interface Measures {
  readonly motion: MotionMeasures;
  /** Those that have been judged. */
  readonly cameras: Map<string, CameraMeasures>;
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export class MeasureCache {
  readonly #folder = attempt(() => cacheFolders().measures);
  readonly #salt: string;

  /** `settings` holds all that decides the measures, beside an episode's content. */
  constructor(settings: unknown) {
    this.#salt = hash("sha256", JSON.stringify([FORMAT, BUILD, settings]));
  }

  #path(contentHash: string): string {
    return join(this.#folder as string, `${hash("sha256", this.#salt + contentHash)}.measures`);
  }

  get(contentHash: string): Measures | undefined {
    return attempt(() => {
      const path = this.#path(contentHash);
      const bytes = readFileSync(path);
      if (bytes.readUInt32LE() !== crc32(bytes.subarray(4))) return undefined;
      const [owner, measures]: [string, Measures] = deserialize(bytes.subarray(4));
      // The time of last use.
      attempt(() => utimesSync(path, new Date(), new Date()));
      return owner === this.#salt + contentHash ? measures : undefined;
    });
  }

  set(contentHash: string, { motion, cameras }: Measures): void {
    // A decoder that was killed looks like damage, so damage is looked at again.
    const sound = new Map([...cameras].filter(([, { fault }]) => fault === undefined));
    const body = serialize([this.#salt + contentHash, { motion, cameras: sound }]);
    const checksum = Buffer.alloc(4);
    checksum.writeUInt32LE(crc32(body));
    attempt(() => {
      mkdirSync(this.#folder as string, { recursive: true });
      writeFileSync(this.#path(contentHash), Buffer.concat([checksum, body]));
    });
  }
}
