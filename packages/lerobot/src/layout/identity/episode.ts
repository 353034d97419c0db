import { hash as hashOnce } from "node:crypto";
import { buildColumn, cast, isValid } from "@reelhouse/arrow";
import type { Info } from "@reelhouse/lerobot-folder/model";
import { type Clip, frameOf } from "@reelhouse/lerobot-folder/model";
import { type Data, Int64, Utf8 } from "apache-arrow";
import { labelColumns, type Vocabularies } from "../vocabulary.ts";
import { digestValues } from "./values.ts";

// Stored versions hold these hashes, and `append` compares new ones with them: the result for a
// given episode must never change.

/** A digest for each of some slots of the frames table in which an episode has values. */
export type Digests = ReadonlyMap<string, string>;

const INT64 = new Int64();

const shortHash = (data: string | Uint8Array) => hashOnce("sha256", data).slice(0, 32);

/** A label column as runs of text, so that the numbering of the tasks does not matter. */
function labelRuns(data: Data, texts: readonly string[]): Data {
  const numbers: BigInt64Array = cast(data, INT64).values;
  const runs: (string | null)[] = [];
  let previous: bigint | null | undefined;
  for (let row = 0; row < data.length; row++) {
    const number = isValid(data, row) ? (numbers[row] ?? null) : null;
    if (number === previous) continue;
    runs.push(
      number === null ? null : JSON.stringify([row, texts[Number(number)] ?? Number(number)]),
    );
    previous = number;
  }
  return buildColumn(new Utf8(), runs);
}

/** Digests one episode's columns, given by slot. `episode_index` and `index` are left out. */
export function digestColumns(
  columns: Iterable<readonly [string, Data]>,
  info: Info,
  vocabularies: Vocabularies,
): Map<string, string> {
  const labels = labelColumns(info);
  const digests = new Map<string, string>();
  for (const [name, data] of columns) {
    if (name === "episode_index" || name === "index") continue;
    const vocabulary = labels.get(name);
    const values = vocabulary ? labelRuns(data, vocabularies[vocabulary]?.texts ?? []) : data;
    const digest = digestValues(values);
    if (digest) digests.set(name, digest);
  }
  return digests;
}

/** The digest of a clip, from the two numbers that `@reelhouse/media` gives for each row's frame. */
export function digestClip(frameDigests: Uint32Array): string {
  const { buffer, byteOffset, byteLength } = frameDigests;
  return shortHash(new Uint8Array(buffer, byteOffset, byteLength));
}

// Both hashes below begin with a part that takes no video bytes to compute. Where that part is
// new, so is the episode, and its packets are digested while they are copied.
const ROW_HASH_LENGTH = 16;

export const rowHash = (hash: string) => hash.slice(0, ROW_HASH_LENGTH);

const twoParts = (ofRows: string, ofVideo: string) =>
  rowHash(shortHash(ofRows)) + rowHash(shortHash(ofRows + ofVideo));

/** Equal for the same frames at the same place of the same MP4, whatever the rows hold. */
export function footageHash(clip: Clip, length: number, clipDigest = ""): string {
  return twoParts(`${clip.video.size} ${frameOf(clip, 0)} ${length}`, clipDigest);
}

/** The same for footage that is stored as an extract, and so has no place in the folder's MP4. */
export function extractHash(length: number, clipDigest = ""): string {
  return twoParts(`extract ${length}`, clipDigest);
}

const listed = (digests: Digests) =>
  JSON.stringify([...digests].sort(([a], [b]) => (a < b ? -1 : 1)));

/** Equal for episodes with the same values, task texts and pictures under the same names. */
export function contentHash(values: Digests, pictures: Digests = new Map()): string {
  return twoParts(listed(values), listed(pictures));
}

/** Hands out episode ids: a content hash, then `-2`, `-3`, … for its twins. */
export class EpisodeIds {
  readonly #taken = new Set<string>();
  readonly #twins = new Map<string, number>();

  /** `preferred` if it is still free, else the next twin of the same content. */
  take(preferred: string): string {
    const [hash = preferred] = preferred.split("-");
    let id = preferred;
    while (this.#taken.has(id)) {
      const twin = (this.#twins.get(hash) ?? 1) + 1;
      this.#twins.set(hash, twin);
      id = `${hash}-${twin}`;
    }
    this.#taken.add(id);
    return id;
  }
}
