import { type Data, Field, Int32, makeData, RecordBatch, Schema, Struct, Utf8 } from "apache-arrow";

const NAME_LEVELS = [
  ["warehouse_picker", "assembly_station", "delivery_vehicle", "inspection_drone"],
  [
    "traction_inverter",
    "gripper_controller",
    "navigation_stack",
    "cooling_circuit",
    "safety_monitor",
  ],
  ["upper_left_joint", "upper_right_joint", "lower_left_joint", "lower_right_joint", "base_plate"],
  ["self_test_result", "operating_regime", "supply_reading", "software_release", "latest_warning"],
];
const DIGITS = new TextEncoder().encode("0123456789abcdef");

type Random = () => number;

function seeded(seed: number): Random {
  let state = seed;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/**
 * Telemetry with names of about 80 bytes, nine strings to one integer. Of the columns, 10% are
 * empty, 35% sparse, 15% constant, 30% draw on a few values and 10% never repeat one.
 */
export function wideTable(columns: number, rows: number): RecordBatch {
  const random = seeded(0x2545f491);
  const fields: Field[] = [];
  const children: Data[] = [];
  for (let i = 0; i < columns; i++) {
    const levels = NAME_LEVELS.map((words) => words[Math.floor(random() * words.length)]);
    const data = makeColumn(random, rows, i % 10 === 9);
    const name = `${levels.join("_")}_signal_${String(i).padStart(5, "0")}`;
    fields.push(new Field(name, data.type, true));
    children.push(data);
  }
  const data = makeData({ type: new Struct(fields), length: rows, children });
  return new RecordBatch(new Schema(fields), data);
}

function makeColumn(random: Random, length: number, integer: boolean): Data {
  const kind = random();
  const unique = kind >= 0.9;
  const constant = kind >= 0.45 && kind < 0.6;
  const distinct = unique ? length : constant ? 1 : 2 + Math.floor(random() * 31);
  const nullShare = kind < 0.1 ? 1 : kind < 0.45 ? 0.9 + 0.09 * random() : constant ? 0 : 0.05;

  const nullBitmap = new Uint8Array(Math.ceil(length / 64) * 8);
  const picks = new Int32Array(length).fill(-1);
  let nullCount = length;
  for (let row = 0; row < length; row++) {
    if (random() < nullShare) continue;
    nullBitmap[row >> 3] = (nullBitmap[row >> 3] ?? 0) | (1 << (row & 7));
    // A few values dominate, as status codes do.
    picks[row] = unique ? row : Math.floor(random() ** 2 * distinct);
    nullCount--;
  }
  if (integer) {
    const pool = Int32Array.from({ length: distinct }, () => random() * 1e6);
    const data = picks.map((pick) => (pick < 0 ? 0 : (pool[pick] ?? 0)));
    return makeData({ type: new Int32(), length, nullCount, nullBitmap, data });
  }
  const width = 6 + Math.floor(random() * 19);
  const pool = new Uint8Array(distinct * width).map(() => DIGITS[Math.floor(random() * 16)] ?? 0);
  const data = new Uint8Array((length - nullCount) * width);
  const valueOffsets = new Int32Array(length + 1);
  for (let row = 0, at = 0; row < length; row++) {
    const pick = picks[row] ?? -1;
    if (pick >= 0) for (let i = 0; i < width; i++) data[at++] = pool[pick * width + i] ?? 0;
    valueOffsets[row + 1] = at;
  }
  return makeData({ type: new Utf8(), length, nullCount, nullBitmap, valueOffsets, data });
}
