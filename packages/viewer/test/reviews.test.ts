import { readdirSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { newLab } from "../../../testing/datasets/lab.ts";
import { idsOf, shortTakes } from "../../../testing/datasets/labels.ts";
import { keyOf } from "../src/changes.ts";
import { startViewer } from "../src/index.ts";

async function start() {
  const { warehouse, record, path } = await newLab();
  const { version } = await warehouse.import(await record(shortTakes(0, 3)), "d");
  const reviewFolder = path("reviews");
  const viewer = await startViewer(warehouse, { edit: true, reviewFolder });
  onTestFinished(viewer.close);
  const { origin, port, searchParams } = new URL(viewer.url);
  const own = {
    origin,
    cookie: `reelhouse-${port}=${searchParams.get("token")}`,
    "content-type": "application/json",
  };
  /** As the page asks, but for `changed` headers. An undefined one is left out. */
  const ask = (topic, body?, changed = {}) =>
    new Promise((resolve, reject) => {
      const headers = JSON.parse(JSON.stringify({ ...own, ...changed }));
      const options = { method: body === undefined ? "GET" : "POST", headers };
      request(`${origin}/-/api/${topic}/d/main`, options, async (reply) => {
        resolve({ status: reply.statusCode, ...JSON.parse(Buffer.concat(await reply.toArray())) });
      })
        .on("error", reject)
        .end(typeof body === "string" ? body : JSON.stringify(body));
    });
  const ids = await idsOf(warehouse, "d");
  const on = (episode, edit) => ({ ...edit, episode, episodeId: ids[episode], madeOn: version.id });
  return { warehouse, reviewFolder, ask, on, port };
}

it("takes a write only from its own page, and only in the page's form", async () => {
  const { warehouse, ask, on, port } = await start();
  const { revision } = await ask("changes", { updates: [on(0, { kind: "delete" })] });
  const body = { revision, message: "", updates: [], change: on(0, { kind: "delete" }) };
  for (const topic of ["changes", "check", "publish", "undo"]) {
    for (const [headers, status, code] of [
      [{ cookie: undefined }, 403, "TOKEN_REQUIRED"],
      [{ origin: undefined }, 403, "SITE_REFUSED"],
      [{ origin: "null" }, 403, "SITE_REFUSED"],
      [{ origin: "http://other.example" }, 403, "SITE_REFUSED"],
      [{ origin: `http://127.0.0.1:${Number(port) + 1}` }, 403, "SITE_REFUSED"],
      [{ host: "other.example", origin: "http://other.example" }, 403, "HOST_REFUSED"],
      [{ "sec-fetch-site": "same-site" }, 403, "SITE_REFUSED"],
      [{ "content-type": "text/plain" }, 415, "REQUEST_INVALID"],
    ]) {
      expect(await ask(topic, body, headers)).toMatchObject({ status, code });
    }
  }
  const updates = [{}, null, on(0, { kind: "trim", start: -1 }), on(0, { kind: "task", task: 1 })];
  for (const wrong of ["{", "[]", {}, ...updates.map((update) => ({ updates: [update] }))]) {
    expect(await ask("changes", wrong)).toMatchObject({ status: 400, code: "REQUEST_INVALID" });
  }
  const large = await ask("changes", { updates: ["x".repeat(8 << 20)] });
  expect(large).toMatchObject({ status: 400, code: "REQUEST_TOO_LARGE" });
  expect(await ask("publish")).toMatchObject({ status: 404 });
  expect((await ask("changes")).revision).toBe(revision);
  expect(await warehouse.log("d")).toHaveLength(1);
});

it("publishes and undoes once, and only the list that was seen", async () => {
  const { warehouse, ask, on } = await start();
  const [doomed, label] = [
    on(0, { kind: "delete" }),
    on(1, { kind: "label", name: "n", value: "3" }),
  ];
  const old = await ask("changes", { updates: [doomed, on(2, { kind: "delete" })] });
  const { revision } = await ask("changes", { updates: [label, keyOf(on(2, { kind: "delete" }))] });
  const stale = await ask("publish", { revision: old.revision, message: "" });
  expect(stale).toMatchObject({ status: 409, code: "CHANGES_DIFFER" });

  const twice = (topic, body) => Promise.all([ask(topic, body), ask(topic, body)]);
  const [first, second] = await twice("publish", { revision, message: "Review" });
  expect(first.version).toMatchObject({ sequence: 2, message: "Review", totalEpisodes: 2 });
  expect(second).toEqual(first);
  const [undone] = await twice("undo", { revision: first.list.revision });
  expect(undone.list.changes).toEqual([doomed, label]);
  expect((await warehouse.log("d")).map(({ operation }) => operation)).toEqual([
    "undo",
    "edit",
    "import",
  ]);
});

it("names a list that is damaged, or a folder that cannot hold one", async () => {
  const { warehouse, reviewFolder, ask } = await start();
  await ask("changes", { updates: [] });
  const file = join(reviewFolder, readdirSync(reviewFolder)[0]);
  writeFileSync(file, "{");
  const { code, message } = await ask("changes", { updates: [] });
  expect([code, message]).toEqual(["REVIEW_DAMAGED", expect.stringContaining(file)]);
  await expect(startViewer(warehouse, { edit: true, reviewFolder: file })).rejects.toMatchObject({
    code: "REVIEW_FOLDER_UNWRITABLE",
  });
});
