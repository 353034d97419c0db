export { createCollator, findDecoder } from "./decode/create-collator.ts";
export { ffmpegDecoder } from "./decode/ffmpeg.ts";
export { nativeDecoder } from "./decode/native.ts";
export { type EncodeOptions, encodeMp4 } from "./encode/encode.ts";
export {
  type EncodeJob,
  type EncoderChoice,
  encoderChoices,
  librariesFor,
  type VideoEncoder,
} from "./encode/encoder.ts";
export { ffmpegEncoder } from "./encode/ffmpeg.ts";
export { findEncoders, INSTALL_ENCODER } from "./encode/find-encoders.ts";
export { nativeEncoder } from "./encode/native.ts";
