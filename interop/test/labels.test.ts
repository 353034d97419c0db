import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { labelsOf } from "../../testing/datasets/labels.ts";
import { askPeer } from "../../testing/peers/peers.ts";
import { writeRecording } from "../../testing/recordings/index.ts";
import { scratch } from "./datasets/studio.ts";

const { path, opening, exported } = scratch();
const LABELS = [
  {},
  { success: false, quality: 3, note: "räumte auf" },
  { success: true, "grip force": 0.5 },
];
const UNSET = { success: null, quality: null, note: null, "grip force": null, checked: null };

beforeAll(async () => {
  const warehouse = await opening;
  for (const [name, takes] of Object.entries({ d: "1:4,2:5,3:6", plain: "4:3,5:3" })) {
    await warehouse.import(await writeRecording(path("recording"), { takes, cameras: {} }), name);
  }
  await warehouse.label("d", { episodes: [1], set: { ...LABELS[1], checked: true } });
  await warehouse.label("d", { episodes: [2], set: LABELS[2] });
  await warehouse.label("d", { episodes: [1], unset: ["checked"] });
});

it.each(["lerobot", "lerobot-v06"] as const)(
  "%s loads and edits an export whose labels are partly null",
  { timeout: 300_000 },
  async (peer) => {
    const [labelled, plain, output] = [
      await exported("d"),
      await exported("plain"),
      path("edited"),
    ];
    const names = Object.keys(UNSET);
    const reply = await askPeer(peer, "lerobot_episode_labels.py", {
      labelled,
      plain,
      names,
      output,
    });
    expect(reply.labels).toEqual(LABELS.map((labels) => ({ ...UNSET, ...labels })));
    expect(reply.keys).toContain("action");
    expect(reply.keys.filter((key) => names.includes(key))).toEqual([]);
    expect(reply.episodes).toEqual({ deleted: 2, first: 5, last: 5, a: 2, b: 1 });
    const warehouse = await opening;
    await warehouse.import(join(output, "last"), peer);
    expect(await labelsOf(warehouse, peer)).toEqual([{}, {}, ...LABELS]);
  },
);
