export { type CutOptions, type CutResult, cutMp4 } from "./cut/cut.ts";
export { joinKey } from "./cut/joinable.ts";
export type { FrameRange } from "./cut/range.ts";
export { digestFrames, FrameDigester } from "./digests.ts";
export { keyframeBlock } from "./keyframe-block.ts";
export { type IndexOptions, indexMp4, type Mp4Index, TruncatedMp4Error } from "./mp4-index.ts";
