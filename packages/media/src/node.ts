export { createCollator } from "./decode/create-collator.ts";
export { ffmpegDecoder } from "./decode/ffmpeg.ts";
export { nativeDecoder } from "./decode/native.ts";
