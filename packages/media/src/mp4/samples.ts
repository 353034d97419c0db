import { type Box, damaged, findBox, needBox } from "./box.ts";
import { tooLarge } from "./layout.ts";

/** Six days at 30 frames a second. */
export const MAX_SAMPLES = 1 << 24;

/** A track's packets in decode order. Times are in the track's ticks, before any edit list. */
export interface Samples {
  readonly count: number;
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
  readonly durations: Uint32Array;
  /** Composition times. */
  readonly times: Float64Array;
  /** 1 where decoding can start. */
  readonly sync: Uint8Array;
  /** The position of each packet's entry in `stsd`, from 0. */
  readonly descriptions: Uint8Array;
}

function allocateSamples(count: number): Samples {
  // One buffer: allocations are most of what a short clip costs.
  const buffer = new ArrayBuffer(count * 26);
  return {
    count,
    offsets: new Float64Array(buffer, 0, count),
    times: new Float64Array(buffer, count * 8, count),
    sizes: new Uint32Array(buffer, count * 16, count),
    durations: new Uint32Array(buffer, count * 20, count),
    sync: new Uint8Array(buffer, count * 24, count),
    descriptions: new Uint8Array(buffer, count * 25, count),
  };
}

/**
 * Expands the run-length tables of `stbl`, leaving room for `extra` samples from fragments.
 * Returns how many it filled, and the decode time at which they end.
 */
export function readSampleTables(
  stbl: readonly Box[],
  extra: number,
  file: string,
  fileSize: number,
): { samples: Samples; filled: number; end: number } {
  const stsz = findBox(stbl, "stz2") ?? needBox(stbl, "stsz", file);
  const field = stsz.skip(4).u32();
  const bits = stsz.type === "stz2" ? field & 0xff : field === 0 ? 32 : 0;
  const count = stsz.count(bits / 8);
  if (count + extra > MAX_SAMPLES) throw tooLarge(file, `over ${MAX_SAMPLES} packets in a track`);
  if (count + extra > fileSize * 2) throw damaged(file, "it lists more packets than it has bytes");

  const samples = allocateSamples(count + extra);
  if (bits === 0) samples.sizes.fill(field, 0, count);
  else readSizes(stsz, bits, samples.sizes, count);
  if (count === 0) return { samples, filled: 0, end: 0 };

  readOffsets(stbl, samples, count, file);
  const end = readTimes(needBox(stbl, "stts", file), findBox(stbl, "ctts"), samples, count);
  const stss = findBox(stbl, "stss");
  if (stss) {
    const entries = stss.skip(4).count(4);
    for (let i = 0; i < entries; i++) {
      const sample = stss.u32() - 1;
      if (sample >= 0 && sample < count) samples.sync[sample] = 1;
    }
    if (entries === 0) samples.sync[0] = 1;
  } else {
    samples.sync.fill(1, 0, count);
  }
  return { samples, filled: count, end };
}

function readSizes(box: Box, bits: number, sizes: Uint32Array, count: number): void {
  if (bits === 32) for (let i = 0; i < count; i++) sizes[i] = box.u32();
  else if (bits === 16) for (let i = 0; i < count; i++) sizes[i] = box.u16();
  else if (bits === 8) for (let i = 0; i < count; i++) sizes[i] = box.u8();
  else if (bits === 4) {
    for (let i = 0; i < count; i += 2) {
      const pair = box.u8();
      sizes[i] = pair >> 4;
      if (i + 1 < count) sizes[i + 1] = pair & 15;
    }
  } else throw damaged(box.file, `its packet sizes have ${bits} bits`);
}

function readOffsets(stbl: readonly Box[], samples: Samples, count: number, file: string): void {
  const stco = findBox(stbl, "co64") ?? needBox(stbl, "stco", file);
  const wide = stco.type === "co64";
  const chunks = stco.skip(4).count(wide ? 8 : 4);
  const stsc = needBox(stbl, "stsc", file);
  let runs = stsc.skip(4).count(12);
  let nextRun = runs > 0 ? stsc.u32() : Number.POSITIVE_INFINITY;
  let perChunk = 0;
  let description = 0;
  let sample = 0;
  for (let chunk = 1; chunk <= chunks && sample < count; chunk++) {
    while (chunk >= nextRun) {
      perChunk = stsc.u32();
      description = Math.max(0, stsc.u32() - 1);
      nextRun = --runs > 0 ? stsc.u32() : Number.POSITIVE_INFINITY;
    }
    let offset = wide ? stco.u64() : stco.u32();
    for (const end = Math.min(count, sample + perChunk); sample < end; sample++) {
      samples.offsets[sample] = offset;
      samples.descriptions[sample] = description;
      offset += samples.sizes[sample] ?? 0;
    }
  }
  if (sample < count) throw damaged(file, `it places only ${sample} of its ${count} packets`);
}

function readTimes(stts: Box, ctts: Box | undefined, samples: Samples, count: number): number {
  const { times, durations } = samples;
  let time = 0;
  let sample = 0;
  for (let runs = stts.skip(4).count(8); runs > 0; runs--) {
    const end = Math.min(count, sample + stts.u32());
    const duration = stts.u32();
    for (; sample < end; sample++, time += duration) {
      times[sample] = time;
      durations[sample] = duration;
    }
  }
  if (sample < count) throw damaged(stts.file, `it times only ${sample} of its ${count} packets`);

  sample = 0;
  for (let runs = ctts ? ctts.skip(4).count(8) : 0; ctts && runs > 0; runs--) {
    const end = Math.min(count, sample + ctts.u32());
    // Version 0 is unsigned on paper, but writers put negative offsets in both versions.
    const shift = ctts.i32();
    for (; sample < end; sample++) times[sample] = (times[sample] ?? 0) + shift;
  }
  return time;
}
