import {
  chmodSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bytesSource } from "@reelhouse/io";
import { openWarehouse } from "@reelhouse/lerobot";
import { indexMp4 } from "@reelhouse/media";
import fc from "fast-check";
import { afterAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { decodeFrame } from "../../../testing/clips/h264.ts";
import { TOP, WRIST, writeRecording } from "../../../testing/recordings/index.ts";
import { startViewer } from "../src/index.ts";

const HOSTILE = `</script><img src=x onerror="alert(1)">`;
const SECRET = "not for the viewer";

const root = mkdtempSync(join(tmpdir(), "reelhouse-viewer-"));
const location = join(root, "warehouse");
writeFileSync(join(root, "secret.txt"), SECRET);
await writeRecording(join(root, "recording"), {
  takes: [
    { take: 100, length: 9, task: (step) => (step < 4 ? "Reach" : HOSTILE) },
    { take: 101, length: 20 },
    { take: 102, length: 7 },
  ],
  cameras: { [TOP]: { gop: 8, reorder: true, continuous: true }, [WRIST]: {} },
  features: {
    force: {
      dtype: "float32",
      width: 2,
      value: (_, step, at) => (step === 1 ? Number.NaN : at + 0.1),
    },
    cloud: { dtype: "uint8", width: 300 },
    note: { dtype: "string", value: (_, step) => (step < 2 ? "a" : "b") },
  },
});
const warehouse = await openWarehouse(location);
await warehouse.import(join(root, "recording"), "arm", { message: HOSTILE, tag: "cleaned-1" });
await warehouse.trim("arm", { episodes: [1], keep: { start: 5, end: 14 } });
const viewer = await startViewer(warehouse);
const TOKEN = new URL(viewer.url).searchParams.get("token");
vi.stubEnv("REELHOUSE_CACHE", join(root, "cache"));
afterAll(async () => {
  vi.unstubAllEnvs();
  await viewer.close();
  rmSync(root, { recursive: true, force: true });
});

/** Sends the path as it is written: `fetch` would tidy it, and keeps `Host` to itself. */
function ask(path, headers = {}, method = "GET", url = viewer.url) {
  const { port, searchParams } = new URL(url);
  const cookie = `reelhouse-${port}=${searchParams.get("token")}`;
  return new Promise((resolve, reject) => {
    const call = request(url, { path, headers: { cookie, ...headers }, method }, async (reply) => {
      const body = Buffer.concat(await reply.toArray());
      resolve({ status: reply.statusCode, headers: reply.headers, body });
    });
    call.on("error", reject).end();
  });
}
const api = async (path) => JSON.parse((await ask(`/-/api/${path}`)).body);

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).map((name) => join(folder, name));

describe("guards", () => {
  it.each(["evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "a@localhost"])(
    "refuses the host %s",
    async (host) => {
      for (const path of ["/", "/-/api/datasets"]) {
        const { status, body } = await ask(path, { host });
        expect([status, JSON.parse(body).code]).toEqual([403, "HOST_REFUSED"]);
      }
    },
  );

  it("listens on loopback, and answers on a forwarded port", async () => {
    expect(viewer.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[0-9a-f]{48}$/);
    const { status, headers } = await ask(`/?token=${TOKEN}`, { host: "localhost:9000" });
    expect([status, headers["set-cookie"]]).toEqual([
      200,
      [`reelhouse-9000=${TOKEN}; Path=/; HttpOnly; SameSite=Lax`],
    ]);
  });

  it.each(["/", "/arm@1", "/-/licences.txt", "/-/api/datasets", `/-/api/video/arm@1/0/${TOP}`])(
    "answers %s only with the token",
    async (path) => {
      const name = `reelhouse-${new URL(viewer.url).port}`;
      const wrong = ["", TOKEN.slice(0, -1), `${TOKEN}0`, "é"].map(encodeURIComponent);
      const attempts = [
        [path, ""],
        [path, `reelhouse-1=${TOKEN}`],
        ...wrong.map((token) => [`${path}?token=${token}`, `${name}=${token}`]),
      ];
      for (const [address, cookie] of attempts) {
        const { status, headers, body } = await ask(address, { cookie });
        expect([status, headers["set-cookie"]]).toEqual([403, undefined]);
        expect(String(body)).toContain("address that `reelhouse view` printed");
        expect(String(body)).not.toContain(TOKEN);
      }
      expect((await fetch(viewer.urlOf(path), { method: "HEAD" })).status).toBe(200);
      expect((await ask(path, { cookie: `a=b; ${name}=old; ${name}=${TOKEN}` })).status).toBe(200);
    },
  );

  it("has a new token at each start", async () => {
    const other = await startViewer(warehouse);
    onTestFinished(other.close);
    expect((await ask(`/?token=${TOKEN}`, { cookie: "" }, "GET", other.url)).status).toBe(403);
  });

  it("lets another site link to it, but not load from it", async () => {
    const from = (dest) => ({ "sec-fetch-site": "cross-site", "sec-fetch-dest": dest });
    expect((await ask("/arm@1", from("document"))).status).toBe(200);
    expect((await ask(`/-/api/video/arm@1/0/${TOP}`, from("video"))).status).toBe(403);
  });

  it.each([
    "/../secret.txt",
    "/-/../../secret.txt",
    "/-/..%2f..%2fsecret.txt",
    "/-/api/log/..%2fsecret.txt",
    "/-/api/overview/arm@..%2f..%2f..%2fsecret.txt",
    "/-/api/diff/arm@1/..%5csecret.txt",
    "/-/api/video/arm@1/0/..%2f..%2fsecret.txt",
    `/-/api/video/arm@1/..%2f0/${TOP}`,
    `/-/${root}/secret.txt`,
    "/-/api/log/%00",
    "/-/api/log/%zz",
    "/-/__proto__",
  ])("serves no file for %s", async (path) => {
    const { status, body } = await ask(path);
    expect(String(body)).not.toContain(SECRET);
    if (path.startsWith("/-/")) expect([400, 404]).toContain(status);
    else expect(body).toEqual((await ask("/")).body);
  });

  it("changes nothing", async () => {
    const state = () => filesIn(location).map((file) => [file, statSync(file).mtimeMs]);
    const before = state();
    for (const method of ["POST", "PUT", "DELETE", "PATCH"]) {
      const { status, headers } = await ask("/-/api/overview/arm@1", {}, method);
      expect([status, headers.allow]).toEqual([405, "GET, HEAD"]);
    }
    const topics = ["datasets", "log/arm", "bytes/arm@2", "diff/arm@1/arm@2", "rows/arm@2/1"];
    topics.push("flags/arm@2", "scores/arm@2");
    expect((await ask("/-/api/publish/arm/main", {}, "POST")).status).toBe(405);
    expect((await ask("/-/api/changes/arm/main")).status).toBe(404);
    for (const path of [...topics, `video/arm@2/1/${TOP}`, `thumbnail/arm@1/2/${WRIST}`]) {
      expect((await ask(`/-/api/${path}`)).status).toBe(200);
    }
    expect(state()).toEqual(before);
  });

  it("allows the page nothing but its own files", async () => {
    const { headers, body } = await ask("/arm@1/episodes/0");
    const policy = headers["content-security-policy"].split("; ");
    expect(policy).toContain("default-src 'none'");
    expect(policy.filter((rule) => !/^[a-z-]+ '(none|self)'$/.test(rule))).toEqual([]);
    const files = [...String(body).matchAll(/(?:src|href)="([^"]*)"/g)].map(([, path]) => path);
    expect(files).toContain("/-/main.js");
    for (const path of files)
      expect((await ask(path)).headers["content-type"]).not.toMatch(/html|json/);
  });

  it("sends users' text only as JSON", async () => {
    const { headers, body } = await ask("/-/api/log/arm");
    expect(JSON.parse(body)[1].message).toBe(HOSTILE);
    expect(headers["content-type"]).toMatch(/^application\/json/);
    expect(headers["x-content-type-options"]).toBe("nosniff");
    expect(String((await ask(`/${encodeURIComponent(HOSTILE)}`)).body)).not.toContain("alert");
  });

  it("names a port that is taken", async () => {
    const port = Number(new URL(viewer.url).port);
    await expect(startViewer(warehouse, { port })).rejects.toMatchObject({ code: "PORT_IN_USE" });
  });
});

describe("video", () => {
  const path = `/-/api/video/arm@2/1/${TOP}`;

  async function labelsOf(address) {
    const { body } = await ask(address);
    const index = await indexMp4(bytesSource(body));
    const labels = Array.from(index.offsets, (offset, frame) => {
      const { take, step } = decodeFrame(body.subarray(offset, offset + index.sizes[frame]), index);
      return [take, step];
    });
    return { index, labels };
  }

  it("holds exactly a trimmed episode's frames, at the times that it states", async () => {
    const { index, labels } = await labelsOf(path);
    expect(labels).toEqual([5, 6, 7, 8, 9, 10, 11, 12, 13].map((step) => [101, step]));
    const { times, codec } = await api(`track/arm@2/1/${TOP}`);
    expect(codec).toBe("h264");
    const shownAt = (time) => index.pts.findLastIndex((pts) => pts <= time * index.timescale);
    expect(times.map(shownAt)).toEqual([...labels.keys()]);
  });

  it("gives the middle frame as a thumbnail", async () => {
    expect((await labelsOf(`/-/api/thumbnail/arm@2/1/${TOP}`)).labels).toEqual([[101, 9]]);
  });

  it("serves any range", async () => {
    const whole = (await ask(path)).body;
    const position = fc.nat(whole.length - 1);
    const property = fc.asyncProperty(position, position, async (a, b) => {
      const [first, last] = [Math.min(a, b), Math.max(a, b)];
      const { status, headers, body } = await ask(path, { range: `bytes=${first}-${last}` });
      expect([status, headers["content-range"]]).toEqual([
        206,
        `bytes ${first}-${last}/${whole.length}`,
      ]);
      expect(body.equals(whole.subarray(first, last + 1))).toBe(true);
    });
    await fc.assert(property, { seed: 9, numRuns: 40 });
  });

  it("treats the edges of ranges as HTTP says", async () => {
    const size = (await ask(path)).body.length;
    const outcome = async (range) => {
      const { status, body } = await ask(path, { range });
      return [status, body.length];
    };
    expect(await outcome("bytes=0-0")).toEqual([206, 1]);
    expect(await outcome("bytes=10-")).toEqual([206, size - 10]);
    expect(await outcome("bytes=-7")).toEqual([206, 7]);
    expect(await outcome(`bytes=1-${"9".repeat(30)}`)).toEqual([206, size - 1]);
    expect(await outcome(`bytes=${size}-`)).toEqual([416, 0]);
    expect(await outcome("bytes=-0")).toEqual([416, 0]);
    for (const ignored of ["bytes=5-2", "bytes=0-1,4-5", "rows=0-1"]) {
      expect(await outcome(ignored)).toEqual([200, size]);
    }
    const head = await ask(path, {}, "HEAD");
    expect([head.headers["content-length"], head.body.length]).toEqual([String(size), 0]);
  });

  it("reports a pack that is damaged, and serves on", async () => {
    const damaged = await openWarehouse(join(root, "damaged"));
    await damaged.import(join(root, "recording"), "arm");
    for (const file of filesIn(join(root, "damaged")).filter((name) => name.endsWith(".video"))) {
      chmodSync(file, 0o644);
      truncateSync(file, 100);
    }
    const { url, close } = await startViewer(await openWarehouse(join(root, "damaged")));
    onTestFinished(close);
    const { status, body } = await ask(`/-/api/video/arm@1/0/${TOP}`, {}, "GET", url);
    expect([status, JSON.parse(body).message]).toEqual([500, expect.stringContaining(".video")]);
    expect((await ask("/-/api/rows/arm@1/0", {}, "GET", url)).status).toBe(200);
  });
});

describe("answers", () => {
  it("gives an episode's numbers and texts", async () => {
    const { tasks, texts, signals, omitted } = await api("rows/arm@1/0");
    expect(tasks).toEqual([
      [0, "Reach"],
      [4, HOSTILE],
    ]);
    expect(texts).toEqual([
      {
        feature: "note",
        runs: [
          [0, "a"],
          [2, "b"],
        ],
      },
    ]);
    expect(signals.map(({ feature }) => feature)).toEqual(["observation.state", "action", "force"]);
    expect(signals[2].values.map((series) => series.slice(0, 2))).toEqual([
      [0.1, null],
      [1.1, null],
    ]);
    expect(omitted).toEqual(["cloud"]);
  });

  it("offers a free branch name for a version that is no head", async () => {
    expect((await api("overview/arm@1")).superseded).toEqual({
      head: expect.objectContaining({ sequence: 2 }),
      freeBranch: "cleaned-1-2",
    });
    expect((await api("overview/arm@2")).superseded).toBeUndefined();
  });

  it("follows a name that moves", async () => {
    for (const [ref, length] of [
      ["arm@1", 20],
      ["arm@2", 9],
    ]) {
      await warehouse.tag(ref, "best", { force: true });
      expect((await api("episodes/arm@best")).lengths).toEqual([9, length, 7]);
    }
  });

  it.each([
    ["log/leg", "DATASET_NOT_FOUND"],
    ["overview/arm@9", "VERSION_NOT_FOUND"],
    ["rows/arm@1/3", "EPISODE_NOT_FOUND"],
    [`video/arm@1/3/${TOP}`, "EPISODE_NOT_FOUND"],
    ["track/arm@1/0/action", "FEATURE_NOT_FOUND"],
    ["nothing/arm", "ADDRESS_NOT_FOUND"],
  ])("has no %s", async (path, code) => {
    const { status, body } = await ask(`/-/api/${path}`);
    expect([status, JSON.parse(body).code]).toEqual([404, code]);
  });
});
