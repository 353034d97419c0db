export { type CutOptions, type CutResult, cutMp4, timescaleFor } from "./cut/cut.ts";
export { excerptMp4, type Mp4Excerpt } from "./cut/excerpt.ts";
export { joinKey } from "./cut/joinable.ts";
export type { FrameRange } from "./cut/range.ts";
export { isSelfContained } from "./cut/self-contained.ts";
export {
  type CollateOptions,
  type CollatorOptions,
  type FrameBatch,
  type FrameRows,
  VideoFrameCollator,
} from "./decode/collator.ts";
export type {
  FrameDecoder,
  OpenDecoder,
  OpenedVideo,
  PixelFormat,
  WantedFrame,
} from "./decode/decoder.ts";
export { webCodecsDecoder } from "./decode/webcodecs.ts";
export { digestFrames, FrameDigester } from "./digests.ts";
export { keyframeBlock } from "./keyframe-block.ts";
export { type IndexOptions, indexMp4, type Mp4Index, TruncatedMp4Error } from "./mp4-index.ts";
export { encodePng, type Picture } from "./png.ts";

// For the packages of this workspace.

/** @internal */
export { type CutLayout, layOutCut } from "./cut/cut.ts";
/** @internal */
export { extractMp4, type Mp4Extract } from "./cut/extract.ts";
/** @internal */
export { parameterSets } from "./cut/parameter-sets.ts";
/** @internal */
export { decodeDelay, editJumps } from "./cut/self-contained.ts";
/** @internal */
export { type DecoderSetup, decoderSetups, decodingStarts } from "./decode/setup.ts";
/** @internal */
export { decodePng } from "./png.ts";
