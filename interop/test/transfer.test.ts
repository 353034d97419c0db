import { S3Store } from "@reelhouse/io/s3";
import { openWarehouse } from "@reelhouse/lerobot";
import { expect, it, onTestFinished } from "vitest";
import { type Lab, newLab } from "../../testing/datasets/lab.ts";
import { divergeInColumns, expectSameVersions } from "../../testing/datasets/transfers.ts";
import { startMinio } from "../../testing/peers/minio.ts";
import { askPeer } from "../../testing/peers/peers.ts";
import { recording } from "../../testing/versions/stores.ts";

const FEATURES = ["index", "frame_index", "action", "quality", "offset", "only_a", "only_b"];

/** The reads that give a version's features and its label, under the names that this side has. */
async function readsOf(lab: Lab, catalog: string, id: string) {
  const version = await lab.warehouse.opened(`d@${id}`);
  const columns = (table: "frames" | "episodes", slots: string[]) =>
    slots.flatMap((slot) => version.columns(table).get(slot) ?? []);
  const reads = [
    { table: "d", tag: id, columns: columns("frames", FEATURES) },
    {
      table: "d__episodes",
      equal: { version_id: id },
      columns: ["episode_index", ...columns("episodes", ["success"])],
    },
  ];
  return reads.map((read) => {
    const which = read.tag ? `VERSION AS OF '${id}'` : `WHERE version_id = '${id}'`;
    const sql = `SELECT ${read.columns.map((name) => `\`${name}\``)} FROM ${catalog}.default.${read.table} ${which}`;
    return { read: { ...read, warehouse: lab.location }, sql };
  });
}

it("pypaimon and Spark read each version alike in two warehouses whose columns differ", async () => {
  const [a, b] = [await newLab(), await newLab()];
  await a.warehouse.append(await a.record("1:4,2:5,3:3"), "d");
  await a.warehouse.push("d", b.store);
  await divergeInColumns(a, b);
  // One version brings all of a segment's layers at once, so the hidden ones are numbered below 0.
  const c = await newLab();
  await c.warehouse.pull(b.store, "d", { latest: true });
  const [{ files }] = await (await c.warehouse.opened("d")).stored.segments();
  expect(Math.min(...files.map(({ maxSequence }) => maxSequence))).toBeLessThan(0);
  await a.warehouse.pull(b.store, "d", { prefer: "incoming" });
  await a.warehouse.push("d", b.store);

  const sides = Object.entries({ a, b, c });
  const asked = [];
  for (const [catalog, lab] of sides) {
    for (const { id } of await lab.warehouse.log("d")) {
      const frameIndex = (await lab.column(`d@${id}`, "frame_index")).map(Number);
      const reads = await readsOf(lab, catalog, id);
      asked.push(...reads.map((one) => ({ ...one, key: `${one.read.table} ${id}`, frameIndex })));
    }
  }
  const catalogs = Object.fromEntries(sides.map(([name, lab]) => [name, lab.location]));
  const request = {
    warehouse: a.location,
    catalogs,
    reads: asked.map(({ read }) => read),
    queries: asked.map(({ sql }) => sql),
  };
  for (const script of ["paimon_read.py", "spark_read.py"]) {
    const replies = await askPeer("paimon", script, request);
    const first = new Map<string, unknown>();
    for (const [at, { key, read, sql, frameIndex }] of asked.entries()) {
      expect(replies[at].error, `${script}: ${sql}`).toBeUndefined();
      const rows = replies[at].rows
        .map((row) => read.columns.map((name) => row[name]))
        .sort(([x], [y]) => Number(x) - Number(y));
      if (read.tag)
        expect(
          rows.map((row) => Number(row[1])),
          sql,
        ).toEqual(frameIndex);
      expect(rows, `${script}: ${sql}`).toEqual(first.get(key) ?? rows);
      first.set(key, rows);
    }
    expect(first.size).toBeLessThan(asked.length * 0.6);
  }
});

it("a dataset goes through MinIO, where a part's video is copied by the server", async () => {
  const minio = await startMinio();
  onTestFinished(() => minio.stop());
  const connect = () => new S3Store(`s3://${minio.bucket}/lab`, { env: minio.env });
  const [robot, laptop] = [await newLab(), await newLab()];
  await robot.warehouse.append(await robot.record("1:4,2:5"), "d");
  await robot.warehouse.push("d", connect());
  await laptop.warehouse.pull(connect(), "d");
  await laptop.warehouse.delete("d", { episodes: [0] });
  await robot.warehouse.append(await robot.record("3:3"), "d");
  await Promise.all([robot.warehouse.push("d", connect()), robot.warehouse.push("d", connect())]);
  await expect(laptop.warehouse.push("d", connect())).rejects.toMatchObject({
    code: "BRANCH_MOVED",
  });
  await laptop.warehouse.pull(connect(), "d");
  await laptop.warehouse.push("d", connect());
  const bucket = { warehouse: await openWarehouse(connect()), path: robot.path };
  await expectSameVersions(laptop, bucket, { exports: Number.POSITIVE_INFINITY });

  await laptop.warehouse.split("d", [{ dataset: "part", episodes: [0] }]);
  const { store, calls } = recording(connect());
  await laptop.warehouse.push("part", store);
  const packs = calls.filter(({ path }) => path.includes("/part/") && path.endsWith(".video"));
  expect(new Set(packs.map(({ method }) => method))).not.toContain("create");
  await expectSameVersions(laptop, bucket, { dataset: "part" });
});
