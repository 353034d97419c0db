export { digestFrames, FrameDigester } from "./digests.ts";
export { type IndexOptions, indexMp4, type Mp4Index, TruncatedMp4Error } from "./mp4-index.ts";
