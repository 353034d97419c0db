import { randomBytes, randomInt } from "node:crypto";
import { Float64, Int64, makeData, RecordBatch, Utf8 } from "apache-arrow";

const ROWS = 50_000;
const TEXT = 96;

/** An event log of about `bytes` in Arrow. Its text is random, so no format makes it small. */
export function* longTable(bytes: number): Generator<RecordBatch> {
  const valueOffsets = Int32Array.from({ length: ROWS + 1 }, (_, row) => row * TEXT);
  for (let first = 0; first * (TEXT + 28) < bytes; first += ROWS) {
    const ids = BigInt64Array.from({ length: ROWS }, (_, row) => BigInt(first + row));
    const readings = () =>
      makeData({
        type: new Float64(),
        data: Float64Array.from({ length: ROWS }, () => randomInt(1e9) / 1000),
      });
    const text = Buffer.from(randomBytes(0.75 * TEXT * ROWS).toString("base64"));
    yield new RecordBatch({
      id: makeData({ type: new Int64(), data: ids }),
      position: readings(),
      torque: readings(),
      payload: makeData({ type: new Utf8(), length: ROWS, valueOffsets, data: text }),
    });
  }
}
