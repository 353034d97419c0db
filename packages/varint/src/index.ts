export { decodeDeltaVarints, decodeDeltaVarints64, encodeDeltaVarints } from "./delta.ts";
export { VarintError, type VarintErrorCode } from "./error.ts";
export { VarintReader } from "./reader.ts";
export { VarintWriter } from "./writer.ts";
export { zigzagDecode32, zigzagDecode64, zigzagEncode32, zigzagEncode64 } from "./zigzag.ts";
