export { type ClipOptions, labelledMp4, labels, readLabels } from "../clips/mp4.ts";
export { labelEncoder } from "./label-encoder.ts";
export { readParquetRows, readTakes, type Take, type Verdict } from "./read.ts";
export { FakeRecorder, type SaveStep } from "./recorder.ts";
export {
  type CameraSpec,
  type FeatureSpec,
  type RecordingSpec,
  TASKS,
  type TakeSpec,
  TOP,
  WRIST,
} from "./spec.ts";
export { writeRecording } from "./write.ts";
