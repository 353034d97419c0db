import { mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { ownerName } from "@reelhouse/io/node";
import { openFolder, writeFolder } from "@reelhouse/lerobot-folder";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { codes, newLab } from "../../../../testing/datasets/lab.ts";
import { labelEncoder, type RecordingSpec, WRIST } from "../../../../testing/recordings/index.ts";
import { serve } from "../../../../testing/stores/loopback.ts";
import { filesOf, MockHub } from "../../../../testing/stores/mock-hub.ts";
import { MockS3, refusal } from "../../../../testing/stores/mock-s3.ts";
import { failsWith } from "../../../../testing/versions/stores.ts";
import { type ExportOptions, openWarehouse } from "../../src/index.ts";
import { decodeKnown } from "../../src/layout/identity/known-format.ts";

const encoders = [labelEncoder];
const RECORD = "meta/reelhouse.json";
const text = (bytes: Uint8Array | undefined) => new TextDecoder().decode(bytes);
const comparable = (files: Iterable<[string, Uint8Array]>, ...without: string[]) =>
  Object.fromEntries(
    [...files].flatMap(([path, bytes]) =>
      without.includes(path) ? [] : [[path, Buffer.from(bytes).toString("base64")]],
    ),
  );

async function setUp(env: Record<string, string>, spec: Partial<RecordingSpec> = {}) {
  const lab = await newLab();
  const scratch = lab.path("tmp");
  mkdirSync(scratch);
  for (const [name, value] of Object.entries({ ...env, TMPDIR: scratch, no_proxy: "*" }))
    vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  await lab.warehouse.import(await lab.record({ takes: "1:4,2:5,3:4", ...spec }), "d");
  return { ...lab, scratch };
}

describe("an export to S3", () => {
  async function withBucket(spec?: Partial<RecordingSpec>) {
    const mock = new MockS3();
    const server = await serve((request, response) => void mock.handle(request, response));
    onTestFinished(server.stop);
    const keys = { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "secret" };
    const lab = await setUp({ AWS_ENDPOINT_URL_S3: server.url, ...keys }, spec);
    const under = (prefix: string) =>
      [...mock.objects].flatMap(([key, { bytes }]): [string, Buffer][] =>
        key.startsWith(prefix) && key !== prefix ? [[key.slice(prefix.length), bytes]] : [],
      );
    const send = (options?: ExportOptions, to = "s3://bucket/lab/pick") =>
      lab.warehouse.export("d", to, { encoders, ...options });
    return { ...lab, mock, under, send };
  }

  it("has the bytes of one on disk, with info.json last", async () => {
    const lab = await withBucket({ files: { "notes/a b+ü.txt": "x" } });
    await lab.warehouse.delete("d", { episodes: [1] });
    await lab.warehouse.trim("d", { episodes: [0], keep: { start: 1 } });
    for (const key of ["lab/pick-2/x", "lab/pick/"]) lab.mock.set(key, Buffer.of());
    for (const options of [{}, { format: "v2.1", without: [WRIST] }] as const) {
      const prefix = "format" in options ? "old" : "lab/pick";
      const report = await lab.send(options, `s3://bucket/${prefix}/`);
      const local = await lab.exported("d", options);
      expect(comparable(lab.under(`${prefix}/`))).toEqual(comparable(filesOf(local.folder)));
      expect(report).toEqual({ ...local.report, folder: `s3://bucket/${prefix}` });
      const last = lab.mock.requests.findLast(({ method }) => method === "PUT");
      expect(last?.key).toBe(`${prefix}/meta/info.json`);
    }
    expect(readdirSync(lab.scratch)).toEqual([]);
  });

  it("refuses a prefix in use, one among the tables, and links", async () => {
    const lab = await withBucket();
    lab.mock.set("lab/pick/data/mine.parquet", Buffer.of(1));
    for (const force of [false, true]) await failsWith(lab.send({ force }), "FOLDER_NOT_EMPTY");
    await failsWith(lab.send({ link: true }, "s3://bucket/x"), "OPTION_INVALID");
    await failsWith(lab.send({ public: true }, "s3://bucket/x"), "OPTION_INVALID");
    await failsWith(lab.send({}, join(lab.location, "default.db/d/out")), "LOCATION_INVALID");
    expect([...lab.mock.objects.keys()]).toEqual(["lab/pick/data/mine.parquet"]);

    await lab.warehouse.push("d", "s3://bucket/w");
    const remote = await openWarehouse("s3://bucket/w");
    await failsWith(remote.export("d", "s3://bucket/w/default.db/x"), "LOCATION_INVALID");
    await remote.rename("d", "e");
    await remote.export("e", "s3://bucket/w/exports/x");
    await remote.remove("e", { force: true });
    expect(lab.under("w/").filter(([path]) => !path.startsWith("exports/"))).toEqual([]);
  });

  it("leaves nothing after a failure or Ctrl-C, and a way out after a kill", async () => {
    const lab = await withBucket({ files: { "notes.txt": "x" } });
    const denied = refusal(403, "AccessDenied");
    lab.mock.inject([denied], ({ method, key }) => method === "PUT" && key.endsWith("info.json"));
    await failsWith(lab.send(), "PERMISSION_DENIED");
    const stop = new AbortController();
    lab.mock.fault = ({ key }) => void (key.endsWith(".mp4") && stop.abort());
    await expect(lab.send({ signal: stop.signal })).rejects.toMatchObject({ name: "AbortError" });
    expect(lab.mock.objects.size).toBe(0);

    lab.mock.fault = ({ method, key }) =>
      method === "DELETE" || key.endsWith("info.json") ? denied : undefined;
    await failsWith(lab.send({ format: "v2.1" }), "PERMISSION_DENIED");
    lab.mock.fault = () => undefined;
    await expect(lab.send()).rejects.toMatchObject({ hint: expect.stringContaining("--force") });
    lab.mock.set("lab/pick/mine.txt", Buffer.of(1));
    await failsWith(lab.send({ force: true }), "FOLDER_NOT_EMPTY");
    lab.mock.objects.delete("lab/pick/mine.txt");
    await lab.send({ force: true });
    const expected = comparable(filesOf((await lab.exported("d")).folder));
    expect(comparable(lab.under("lab/pick/"))).toEqual(expected);

    const ended = ownerName().replace(/-\d+-/, `-${2 ** 31 - 1}-`);
    for (const path of [`.reelhouse-export-${ended}`, "data/x.parquet"])
      lab.mock.set(`dead/${path}`, Buffer.of());
    await lab.send({}, "s3://bucket/dead");
    expect(comparable(lab.under("dead/"))).toEqual(expected);
  });
});

describe("an export to the Hub", () => {
  const [NAME, AT] = ["lab/pick", "hf://datasets/lab/pick"];

  async function withHub(spec?: Partial<RecordingSpec>) {
    const hub = await MockHub.start();
    onTestFinished(() => hub.stop());
    const lab = await setUp({ ...hub.env, HF_TOKEN: "hf_writer" }, spec);
    return {
      ...lab,
      hub,
      publish: (options?: ExportOptions, ref = "d") =>
        lab.warehouse.export(ref, AT, { encoders, ...options }),
      card: () => text(hub.files(NAME).get("README.md")),
      /** As somebody does on the Hub's page. */
      commit(path: string, content: string) {
        hub.push(NAME, hub.files(NAME).set(path, Buffer.from(content)));
      },
      async expectPublished(tag: "v3.0" | "v2.1" = "v3.0", ...others: string[]) {
        const local = filesOf((await lab.exported("d", { format: tag })).folder);
        const skipped = [RECORD, "README.md", ".gitattributes", ...others];
        expect(comparable(hub.files(NAME, tag), ...skipped)).toEqual(comparable(local, ...skipped));
      },
    };
  }

  it("is private, sends only what changed, and removes what is stale", async () => {
    const files = { "notes/old.txt": "x", "empty.txt": "", ".gitattributes": "ours" };
    const lab = await withHub({ files, newDataFileAt: [2] });
    const { hub } = lab;
    hub.writes.partSize = 1500;
    await lab.warehouse.label("d", { episodes: [2], set: { note: "embarrassing" } });
    const first = await lab.publish();
    expect(first.hub).toMatchObject({ private: true, commit: hub.repo(NAME).tags.get("v3.0") });
    await lab.expectPublished();
    expect(hub.requests.filter((r) => r.server === "storage" && r.authorization)).toEqual([]);

    const sent = hub.writes.uploaded.length;
    const again = await lab.publish({ public: true });
    expect(again.hub).toEqual({ ...first.hub, changedBytes: 0 });
    expect([codes(again), hub.writes.uploaded.length]).toEqual([["HUB_STAYS_PRIVATE"], sent]);

    lab.commit("paper.pdf", "theirs");
    await lab.warehouse.delete("d", { episodes: [2] });
    await lab.warehouse.removeFile("d", "notes/old.txt");
    await lab.warehouse.removeFeature("d", WRIST);
    await lab.publish();
    await lab.expectPublished("v3.0", "paper.pdf");
    const published = hub.files(NAME, "v3.0");
    expect(text(published.get("paper.pdf"))).toBe("theirs");
    expect(text(published.get(".gitattributes"))).toContain("filter=lfs");
    const { known_episodes } = JSON.parse(text(published.get(RECORD)));
    expect(decodeKnown(Buffer.from(known_episodes, "base64"), true).size).toBe(2);
    expect([...published.values()].map(text).join()).not.toContain("embarrassing");
    expect(readdirSync(lab.scratch)).toEqual([]);

    expect(codes(await lab.publish({ format: "v2.1" }))).toContain("HUB_TAG_OLDER");
    await lab.expectPublished("v2.1", "paper.pdf");
    await lab.warehouse.export("d", "hf://datasets/lab/open", { public: true });
    expect(hub.repo("lab/open").private).toBe(false);
  });

  it("keeps the card's text from both sides, and an import takes none of ours", async () => {
    const own = "# Cubes\n\nRecorded on Monday.";
    const lab = await withHub({ files: { "README.md": own } });
    await lab.publish();
    const { id } = (await lab.warehouse.open("d")).version;
    expect(lab.card()).toMatch(new RegExp(`^---\\n.*LeRobot.*---\\n${own}.*d@1.*${id}`, "s"));
    await lab.warehouse.import(AT, "back");
    const copy = filesOf((await lab.exported("back")).folder);
    expect(text(copy.get("README.md"))).toBe(own);

    lab.commit("README.md", `${lab.card().replace("---\n", "---\nlicense: mit\n")}\nCite us.\n`);
    await lab.warehouse.delete("d", { episodes: [0] });
    await lab.publish();
    const second = lab.card();
    await lab.publish();
    expect(lab.card()).toBe(second);
    expect(second).toMatch(/license: mit.*Monday.*Cite us.*d@2/s);
    expect(second).not.toContain(id);

    await lab.warehouse.putFile("d", "README.md", Buffer.from(own.replace("Monday", "Friday")));
    expect(codes(await lab.publish())).toEqual(["CARD_MERGED"]);
    expect(lab.card()).toMatch(/license: mit.*Friday.*Cite us/s);
  });

  it("needs force for what it did not put there", async () => {
    const lab = await withHub({ files: { LICENSE: "ours" } });
    const { hub } = lab;
    const refused = async (ref = "d") => {
      const before = hub.repo(NAME).commits.size;
      await failsWith(lab.publish({}, ref), "HUB_CONTENT_FOREIGN");
      expect(hub.repo(NAME).commits.size).toBe(before);
      await lab.publish({ force: true }, ref);
    };
    hub.push(NAME, filesOf(await lab.record({ takes: "7:3,8:3", newDataFileAt: [1] })));
    await refused();
    await lab.expectPublished();
    for (const path of ["data/chunk-000/file-009.parquet", "meta/info.json", "LICENSE"]) {
      lab.commit(path, "theirs");
      await refused();
    }
    lab.commit("notes.txt", "theirs");
    await lab.warehouse.putFile("d", "notes.txt", Buffer.from("ours"));
    await refused();
    hub.push(NAME, new Map(), { branch: "v3.0" });
    await refused();
    await lab.expectPublished();
    await lab.warehouse.rename("d", "e");
    await lab.publish({}, "e");
    await lab.warehouse.import(await lab.record("9:3"), "d");
    await refused();
    await lab.expectPublished();
  });

  it("shows the tag's readers the old or the new, whichever write fails, and goes on", async () => {
    const lab = await withHub({ cameras: {} });
    const { hub } = lab;
    await lab.publish();
    const old = hub.files(NAME);
    await lab.warehouse.delete("d", { episodes: [0] });
    const steps = ["POST .*/preupload", "PUT ", "POST .*/commit", "DELETE .*/tag", "POST .*/tag"];
    for (const step of steps) {
      hub.fault = ({ method, path }) =>
        new RegExp(step).test(`${method} ${path}`)
          ? { status: 400, body: "no hf_writer" }
          : undefined;
      const error = await lab.publish().catch((reason) => reason);
      expect(error.code).toMatch(/^(HUB_REFUSED|HTTP_FAILED)$/);
      expect(JSON.stringify(error.details)).not.toContain("hf_writer");
      expect(hub.files(NAME, "v3.0")).toEqual(step === steps.at(-1) ? new Map() : old);
    }
    hub.fault = () => undefined;
    expect((await lab.publish()).hub?.changedBytes).toBe(0);
    await lab.expectPublished();

    await lab.warehouse.delete("d", { episodes: [0] });
    const lost = new Set<string>();
    hub.fault = ({ method, path }) =>
      method !== "GET" && !lost.has(path) && lost.add(path) ? "lose" : undefined;
    await lab.publish();
    await lab.expectPublished();

    hub.fault = ({ path }) => void (path.includes("/commit/") && lab.commit("data/x", path));
    await failsWith(lab.publish({}, "d@1"), "HUB_CHANGED");
    await lab.expectPublished();
    expect(readdirSync(lab.scratch)).toEqual([]);
  });

  it("makes several commits of too many files, and goes on between them without force", async () => {
    const lab = await withHub();
    const { hub } = lab;
    hub.writes.maxLfsFiles = 4;
    const version = { dataset: "d", id: "v", sequence: 1 };
    const remote = { version, isOwnVersion: async () => true, force: false, public: false };
    const publish = async (takes: string) =>
      writeFolder((await openFolder(await lab.record(takes))).recording, AT, {
        format: "v2.1",
        encoders,
        origin: {},
        remote: { ...remote, filesPerCommit: 4 },
      });
    await publish("1:4,2:5,3:4");
    const old = hub.files(NAME, "v2.1");
    let commits = 0;
    hub.fault = ({ path }) =>
      path.includes("/commit/") && ++commits === 2 ? { status: 400 } : undefined;
    await failsWith(publish("4:4,5:3"), "HUB_REFUSED");
    expect(hub.files(NAME, "v2.1")).toEqual(old);
    await publish("6:3");
    const videos = [...hub.files(NAME, "v2.1").keys()].filter((path) => path.endsWith(".mp4"));
    expect(videos).toHaveLength(2);
  });

  it("holds only a batch of files on disk", async () => {
    const names = Array.from({ length: 250 }, (_, at) => [`extra/${at}.bin`, `${at}`]);
    const lab = await withHub({ files: Object.fromEntries(names), cameras: {} });
    let most = 0;
    lab.hub.fault = ({ path }) => {
      if (!path.includes("/preupload/")) return undefined;
      const found = readdirSync(lab.scratch, { recursive: true, encoding: "utf8" });
      const isFile = (one: string) =>
        statSync(join(lab.scratch, one), { throwIfNoEntry: false })?.isFile();
      most = Math.max(most, found.filter(isFile).length);
      return undefined;
    };
    await lab.publish();
    expect(most).toBeGreaterThanOrEqual(100);
    expect(most).toBeLessThan(240);
    await lab.expectPublished();
  });

  it("names what is wrong with the token, the address or the card, and makes no repository", async () => {
    const lab = await withHub({ cameras: {} });
    const tokens = {
      "": "HUB_TOKEN_MISSING",
      hf_x: "HUB_TOKEN_INVALID",
      hf_reader: "PERMISSION_DENIED",
      hf_stranger: "PERMISSION_DENIED",
    };
    for (const [token, code] of Object.entries(tokens)) {
      vi.stubEnv("HF_TOKEN", token);
      await failsWith(lab.publish(), code);
    }
    vi.stubEnv("HF_TOKEN", "hf_writer");
    for (const place of [`${AT}@main`, `${AT}/folder`, "hf://lab/pick"])
      await failsWith(lab.warehouse.export("d", place), "LOCATION_INVALID");
    await lab.warehouse.putFile("d", "README.md", Buffer.from("---\na: [\n---\n"));
    await failsWith(lab.publish(), "CARD_INVALID");
    expect(lab.hub.has(NAME)).toBe(false);
  });
});
