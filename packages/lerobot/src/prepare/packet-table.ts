import { bytesAt, isValid } from "@reelhouse/arrow";
import { forEachConcurrently, groupBy, runsOf } from "@reelhouse/io";
import type { BlockSurvey } from "@reelhouse/lerobot-folder";
import { frameOf } from "@reelhouse/lerobot-folder/model";
import { type DecoderSetup, decoderSetups, decodingStarts } from "@reelhouse/media";
import { readSegment } from "@reelhouse/table-core/versions";
import { decodeBlobDescriptor } from "@reelhouse/video-pack";
import type { Data } from "apache-arrow";
import { versionDamaged } from "../layout/extra-metadata.ts";
import type { PackedMp4, StoredClip } from "../read/clips.ts";
import { rangesOf, spanOf } from "../read/rows.ts";
import { type Numbered, type Run, segmentRuns } from "../version/content.ts";
import type { ArrayFile, ArrayPlace } from "./array-file.ts";

/** A packet is: the low and high half of its offset, its size, file, decoder, and first packet. */
const WORDS = 6;
const READS_AT_ONCE = 16;

const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString("base64");

/** Numbers things in the order in which they first come. */
function numberOf(numbers: Map<string, number>, key: string): number {
  const number = numbers.get(key) ?? numbers.size;
  numbers.set(key, number);
  return number;
}

export interface Camera {
  readonly name: string;
  /** Takes each row's packet. */
  readonly place: ArrayPlace;
}

/**
 * Lists every video's packets in decode order, at the end of an `ArrayFile`. An image is a packet
 * that needs no other.
 */
export class PacketTable {
  /** By name. */
  readonly files = new Map<string, number>();
  /** By their JSON. */
  readonly decoders = new Map<string, number>();
  readonly #place: ArrayPlace;
  #count = 0;

  constructor(
    private readonly file: ArrayFile,
    private readonly survey: BlockSurvey,
    private readonly onRows: (count: number) => void,
  ) {
    this.#place = file.next("<u4", [0, WORDS]);
  }

  /** `describe` sets the last four words of a packet, and returns its offset. */
  #append(count: number, describe: (words: Uint32Array, at: number, packet: number) => number) {
    const words = new Uint32Array(count * WORDS);
    for (let packet = 0, at = 0; packet < count; packet++, at += WORDS) {
      const offset = describe(words, at, packet);
      words[at] = offset;
      words[at + 1] = offset / 2 ** 32;
    }
    this.file.write(this.#place, this.#count, words);
    this.#count += count;
  }

  #decoderOf({
    configuration,
    parameterSets,
    colour,
    quarterTurns,
    ...setup
  }: DecoderSetup): number {
    const described = {
      ...setup,
      configuration: base64(configuration),
      parameter_sets: base64(parameterSets),
      colour: colour ? { matrix: colour.matrix, full_range: colour.fullRange } : null,
      quarter_turns: quarterTurns,
    };
    return numberOf(this.decoders, JSON.stringify(described));
  }

  /** Lists a video's packets. Returns the first one's number, and each frame's packet from there. */
  async #addVideo({ name }: Camera, video: PackedMp4) {
    const index = await video.index();
    this.survey.addPicture(name, { width: index.width, height: index.height });
    const { count, offsets, sizes, descriptions } = index.track.samples;
    const { pack, offset } = video.stored;
    const [first, file, starts] = [
      this.#count,
      numberOf(this.files, pack.name),
      decodingStarts(index),
    ];
    const decoders = decoderSetups(index).map((setup) => this.#decoderOf(setup));
    this.#append(count, (words, at, packet) => {
      words[at + 2] = sizes[packet] ?? 0;
      words[at + 3] = file;
      words[at + 4] = decoders[descriptions[packet] ?? 0] ?? decoders[0] ?? 0;
      words[at + 5] = first + (starts[packet] ?? 0);
      return offset + (offsets[packet] ?? 0);
    });
    return { first, packets: index.packets };
  }

  /** Reads only the videos' indexes. */
  addClips(camera: Camera, uses: readonly { episode: Numbered; clip: StoredClip }[]) {
    const byVideo = groupBy(uses, ({ clip }) => clip.video);
    return forEachConcurrently(byVideo, READS_AT_ONCE, async ([video, own]) => {
      const { first, packets } = await this.#addVideo(camera, video);
      for (const run of runsOf(own, (a, b) => b.episode.episode === a.episode.episode + 1)) {
        const rows = new Uint32Array(run.reduce((sum, { episode }) => sum + episode.length, 0));
        let at = 0;
        for (const { episode, clip } of run) {
          for (let row = 0; row < episode.length; row++) {
            const packet = packets[frameOf(clip, row)];
            if (packet === undefined) {
              const problem = `episode ${episode.episode} has lost frames of ${camera.name}`;
              throw versionDamaged(episode.storedRows.reader.dataset.name, problem);
            }
            rows[at++] = first + packet;
          }
        }
        this.file.write(camera.place, run[0].episode.firstRow, rows);
        this.onRows(rows.length);
      }
    });
  }

  /** Reads the blob files' indexes, and one image of each run of episodes for its shape. */
  addImages(camera: Camera, episodes: readonly Numbered[]): Promise<void> {
    return forEachConcurrently(segmentRuns(episodes), READS_AT_ONCE, (run) =>
      this.#addImageRun(camera, run),
    );
  }

  async #addImageRun(camera: Camera, run: Run<Numbered>): Promise<void> {
    const { reader, segment } = run[0].storedRows;
    const columns = [reader.columns.get(camera.name) ?? camera.name];
    const rows = { columns, ranges: rangesOf(run.map(spanOf)), withDeleted: true };
    let row = run[0].firstRow;
    for await (const batch of readSegment(reader.table, segment, {
      ...rows,
      blobs: "descriptors",
    })) {
      const descriptors = batch.data.children[0] as Data;
      const first = this.#count;
      this.#append(batch.numRows, (words, at, image) => {
        if (!isValid(descriptors, image)) {
          this.survey.addPicture(camera.name, null);
          return 0;
        }
        const { uri, offset, length } = decodeBlobDescriptor(bytesAt(descriptors, image));
        words[at + 2] = length;
        words[at + 3] = numberOf(this.files, uri.replace(/.*[/\\]/, ""));
        words[at + 5] = first + image;
        return offset;
      });
      const packets = new Uint32Array(batch.numRows).map((_, image) => first + image);
      this.file.write(camera.place, row, packets);
      row += batch.numRows;
      this.onRows(batch.numRows);
    }
    const { offset } = spanOf(run[0]);
    const one = { ...rows, ranges: [{ start: offset, end: offset + 1 }] };
    for await (const batch of readSegment(reader.table, segment, one)) {
      this.survey.addPicture(camera.name, batch.getChildAt(0)?.get(0));
    }
  }

  finish(): ArrayPlace {
    return this.file.reserve("<u4", [this.#count, WORDS]);
  }
}
