import {
  cpSync,
  existsSync,
  readFileSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { ObjectStore } from "@reelhouse/io";
import { overlay } from "@reelhouse/io";
import { createCollator } from "@reelhouse/media/node";
import { describe, expect, it } from "vitest";
import { labelDecoder } from "../../../../testing/clips/label-decoder.ts";
import { type Lab, newLab } from "../../../../testing/datasets/lab.ts";
import { TOP } from "../../../../testing/recordings/index.ts";
import { openWarehouse } from "../../src/index.ts";
import { flip, mismatchOf, rewrite } from "./harm.ts";

const TAKES = "100:5,101:8,102:4";
const STILL = { "observation.images.still": { dtype: "image" } } as const;
/** Some megabytes of video, and so many blocks, reads and turns of the checksum thread. */
const LARGE = {
  takes: "100:40,101:40,102:40",
  cameras: { [TOP]: { size: { width: 240, height: 128 }, gop: 1 } },
};

async function imported(
  spec: Parameters<Lab["record"]>[0] = TAKES,
  wrap?: Parameters<typeof newLab>[0],
) {
  const lab = await newLab(wrap);
  const recording = await lab.record(spec);
  await lab.warehouse.import(recording, "d");
  const frames = (extension: string) =>
    lab.files(extension).filter((file) => file.includes(join("d", "bucket-0")));
  return { ...lab, recording, frames, pack: frames(".video")[0] ?? "" };
}

const withoutLinks = (store: ObjectStore) =>
  overlay(store, {
    link: async (from, to) => store.put(to, await store.read(from)).then(() => "copied" as const),
  });

describe("an export", () => {
  it.for([
    ["its index", -30],
    ["its packets", 200],
  ] as const)("refuses a pack with a flipped bit in %s, and writes nothing", async ([, offset]) => {
    const { warehouse, pack, path } = await imported();
    flip(pack, offset);
    for (const options of [{}, { link: true }, { format: "v2.1" }, { episodes: [0] }] as const) {
      const out = path();
      await expect(warehouse.export("d", out, options)).rejects.toMatchObject(mismatchOf(pack));
      expect(existsSync(out)).toBe(false);
    }
  });

  it("checks all of a video that it copies, and of a cut only the blocks that it reads", async () => {
    let read = 0;
    const counting = (store: ObjectStore) =>
      overlay(store, {
        async open(path) {
          const source = await store.open(path);
          return {
            ...source,
            read(at, length, spare) {
              if (path.endsWith(".video")) read += length;
              return source.read(at, length, spare);
            },
          };
        },
      });
    const { warehouse, pack, path, exported } = await imported(LARGE, counting);
    const { size } = statSync(pack);
    expect(size).toBeGreaterThan(3 << 20);
    expect((await exported("d")).summary).toBe(LARGE.takes);
    flip(pack, size >> 1);
    read = 0;
    expect((await exported("d", { episodes: [0] })).summary).toBe("100:40");
    expect(read).toBeLessThan(0.4 * size);
    for (const options of [{}, { episodes: [1] }]) {
      await expect(warehouse.export("d", path(), options)).rejects.toMatchObject(mismatchOf(pack));
    }
  });

  it("checks the packs of layout 1 by their SHA-256", async () => {
    const { warehouse, location, files, path } = await newLab();
    const golden = new URL("../../../../golden/dataset-1/warehouse", import.meta.url);
    cpSync(fileURLToPath(golden), location, { recursive: true });
    for (const pack of files(".video")) flip(pack, 200);
    await expect(warehouse.export("d", path())).rejects.toMatchObject({
      code: "CHECKSUM_MISMATCH",
    });
  });

  it("refuses a file whose older schema has another field id", async () => {
    const { warehouse, location, path, record, store } = await imported();
    await warehouse.append(
      await record({ takes: "103:2", features: { force: { dtype: "float32" } } }),
      "d",
    );
    const schema = join(location, "default.db/d/schema/schema-0");
    rewrite(schema, (bytes) =>
      Buffer.from(`${bytes}`.replace(/("id" ?: ?)0(,\s*"name")/, "$199$2")),
    );
    const exporting = (await openWarehouse(store)).export("d", path());
    await expect(exporting).rejects.toMatchObject({ code: "TABLE_METADATA_CORRUPT", file: schema });
  });
});

it("footage and the collator check the packets that they read", async () => {
  const { warehouse, pack } = await imported(LARGE);
  flip(pack, statSync(pack).size >> 1);
  const version = await warehouse.open("d");
  const footage = await version.footage(1, TOP);
  const source = footage?.kind === "video" ? await footage.open() : undefined;
  await expect(source?.read(0, source.size)).rejects.toMatchObject(mismatchOf(pack));
  await source?.close();
  const collator = await createCollator({ decoder: labelDecoder().decoder });
  for await (const rows of version.rows({ episodes: [1], columns: [TOP] })) {
    await expect(collator.collate(rows.getChildAt(0) ?? [])).rejects.toMatchObject(
      mismatchOf(pack),
    );
  }
  await collator.close();
  expect.assertions(2);
});

describe.for([".video", ".blob", ".parquet"])("a damaged %s file", (extension) => {
  async function damaged(wrap?: Parameters<typeof newLab>[0]) {
    const lab = await imported({ takes: TAKES, features: STILL }, wrap);
    const [file = ""] = lab.frames(extension).sort((a, b) => statSync(b).size - statSync(a).size);
    flip(file, 20);
    return { ...lab, file };
  }

  it("is not reused by an import of the pristine recording", async () => {
    const { warehouse, recording, takes } = await damaged();
    await warehouse.import(recording, "d");
    expect(await warehouse.verify("d@2")).toMatchObject({ ok: true });
    expect(await takes("d")).toBe(TAKES);
  });

  it.for([undefined, withoutLinks])("does not go into another dataset (%#)", async (wrap) => {
    const { warehouse, file } = await damaged(wrap);
    const splitting = warehouse.split("d", [{ dataset: "part", episodes: [0, 1] }]);
    await expect(splitting).rejects.toMatchObject(mismatchOf(file));
    expect((await warehouse.list()).map(({ name }) => name)).toEqual(["d"]);
  });
});

it("compaction gives damaged video no new checksum", async () => {
  const { warehouse, record, pack } = await imported();
  await warehouse.append(await record("103:4"), "d");
  flip(pack, 200);
  await expect(warehouse.compact("d", { joinPacks: true })).rejects.toMatchObject(mismatchOf(pack));
  await warehouse.gc("d", { keepLast: 1 });
  expect(await warehouse.verify("d")).toMatchObject({ ok: false });
});

it("an import stores a large file again if its stored twin is damaged", async () => {
  const content = new Uint8Array((1 << 20) + 1).fill(7);
  const lab = await imported({ takes: TAKES, files: { "large.bin": content } });
  const object = lab.files().find((file) => statSync(file).size === content.length) ?? "";
  flip(object, 500_000);
  await expect(lab.warehouse.export("d", lab.path())).rejects.toMatchObject(mismatchOf(object));
  await lab.warehouse.import(lab.recording, "d");
  expect(readFileSync(join((await lab.exported("d")).folder, "large.bin")).equals(content)).toBe(
    true,
  );
});

describe("a source file that is swapped for one of equal size and time", () => {
  const MP4 = `videos/${TOP}/chunk-000/file-000.mp4`;
  const SWAPS = {
    overwritten: (file: string, bytes: Uint8Array) => writeFileSync(file, bytes),
    replaced(file: string, bytes: Uint8Array) {
      writeFileSync(`${file}.new`, bytes);
      renameSync(`${file}.new`, file);
    },
  };
  async function swappable(name: string, how: keyof typeof SWAPS) {
    const lab = await newLab();
    const folder = await lab.record({
      takes: TAKES,
      files: { "README.md": "# A card of some length\n" },
    });
    const file = join(folder, name);
    utimesSync(file, 1e9, 1e9);
    const bytes = readFileSync(file);
    bytes.writeUInt8(bytes.readUInt8(20) ^ 1, 20);
    const swap = () => {
      SWAPS[how](file, bytes);
      utimesSync(file, 1e9, 1e9);
    };
    return { ...lab, folder, file, swap };
  }

  it.for([
    [MP4, "overwritten"],
    [MP4, "replaced"],
    ["README.md", "replaced"],
  ] as const)("stops an import: %s %s", async ([name, how]) => {
    const { warehouse, folder, file, swap } = await swappable(name, how);
    const onProgress = ({ phase }: { phase: string }) => void (phase === "reading rows" && swap());
    await expect(warehouse.import(folder, "d", { onProgress })).rejects.toMatchObject({
      code: "SOURCE_CHANGED",
      file,
    });
    expect(await warehouse.list()).toEqual([]);
  });

  it("is read again by an append, which stores the new bytes", async () => {
    const { warehouse, folder, file, swap, exported } = await swappable(MP4, "replaced");
    const swaps = [swap];
    const onProgress = ({ phase }: { phase: string }) =>
      void (phase === "reading rows" && swaps.pop()?.());
    await warehouse.append(folder, "d", { onProgress });
    expect(swaps).toEqual([]);
    expect(readFileSync(join((await exported("d")).folder, MP4))).toEqual(readFileSync(file));
  });

  it.for([MP4, "data/chunk-000/file-000.parquet"])("stops a plan: %s", async (name) => {
    const { warehouse, folder, swap } = await swappable(name, "replaced");
    const { ref, tasks } = await warehouse.plan(folder, "d");
    for (let task = 0; task < tasks; task++) await warehouse.stage(ref, task);
    swap();
    await expect(warehouse.commit(ref)).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
  });
});
