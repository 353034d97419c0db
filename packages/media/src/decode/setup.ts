import { concatBytes } from "@reelhouse/io";
import { parameterSets } from "../cut/parameter-sets.ts";
import type { Mp4Index } from "../mp4-index.ts";
import { type Colour, statedColour } from "./colour.ts";

/** What a decoder elsewhere needs to take an MP4's packets without the MP4. */
export interface DecoderSetup {
  readonly codec: string;
  readonly width: number;
  readonly height: number;
  readonly configuration: Uint8Array;
  /**
   * The configuration's parameter sets, as the start of a packet. A keyframe may bring others, which
   * outlast a flush; these put the decoder back.
   */
  readonly parameterSets: Uint8Array;
  readonly colour: Colour | undefined;
  /** How often a player turns the picture counter-clockwise, from 0 to 3. */
  readonly quarterTurns: number;
}

/** The display matrix's angle, to the nearest right angle. A matrix that has none gives 0. */
function quarterTurnsOf({ buffer, byteOffset }: Uint8Array): number {
  const matrix = new DataView(buffer, byteOffset);
  const [a = 0, b = 0, c = 0, d = 0] = [0, 4, 12, 16].map((at) => matrix.getInt32(at));
  const turns = -Math.atan2(b / Math.hypot(b, d), a / Math.hypot(a, c)) / (Math.PI / 2);
  return (Math.sign(turns) * Math.round(Math.abs(turns))) & 3;
}

/** The SPSs and then the PPSs of an `avcC`. */
function h264ParameterSets(configuration: Uint8Array): Uint8Array {
  const prefix = ((configuration[4] ?? 3) & 3) + 1;
  const parts: Uint8Array[] = [];
  let at = 5;
  const byte = () => configuration[at++] ?? 0;
  for (const countMask of [0x1f, 0xff]) {
    for (let units = byte() & countMask; units > 0 && at < configuration.length; units--) {
      const size = byte() * 256 + byte();
      const unit = configuration.subarray(at, at + size);
      at += size;
      parts.push(Uint8Array.of(0, 0, unit.length >> 8, unit.length).slice(-prefix), unit);
    }
  }
  return concatBytes(parts);
}

/** One for each sample entry, as `Samples.descriptions` counts them. */
export function decoderSetups(index: Mp4Index): DecoderSetup[] {
  const { codec, width, height } = index;
  return index.track.configurations.map((configuration) => ({
    codec,
    width,
    height,
    configuration,
    parameterSets:
      codec === "h264"
        ? h264ParameterSets(configuration)
        : parameterSets({ ...index, configuration }),
    colour: statedColour(index),
    quarterTurns: quarterTurnsOf(index.track.geometry),
  }));
}

/** For each packet in decode order, the packet at which decoding must start to give its picture. */
export function decodingStarts({ track: { samples } }: Mp4Index): Uint32Array {
  const { count, sync, times } = samples;
  const starts = new Uint32Array(count);
  for (let packet = 0, keyframe = 0; packet < count; packet++) {
    if (sync[packet]) keyframe = packet;
    let start = keyframe;
    // A frame that is shown before its keyframe may refer to the group before that keyframe.
    while (start > 0 && !(sync[start] && (times[start] ?? 0) <= (times[packet] ?? 0))) start--;
    starts[packet] = start;
  }
  return starts;
}
