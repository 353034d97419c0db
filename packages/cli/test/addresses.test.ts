import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it, onTestFinished } from "vitest";
import { reelhouse, reelhouseJson, scratchFolder } from "../../../testing/cli/run.ts";
import { TOP, writeRecording } from "../../../testing/recordings/index.ts";

/** Stands for S3, the Hub and a web server, and counts what reaches it. */
async function silentServer() {
  const requests: unknown[] = [];
  const server = createServer((request, reply) => {
    requests.push(request.url);
    reply.writeHead(404).end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

it("takes no address for a path", { timeout: 120_000 }, async () => {
  const [cwd, { url, requests }] = [scratchFolder(), await silentServer()];
  const env = {
    REELHOUSE_WAREHOUSE: "",
    HF_ENDPOINT: url,
    AWS_ENDPOINT_URL: url,
    AWS_ACCESS_KEY_ID: "id",
    AWS_SECRET_ACCESS_KEY: "secret",
  };
  await writeRecording(join(cwd, "first"), { takes: "100:3" });
  await reelhouseJson(["import", "first", "d"], { cwd, env });
  const refusals = [
    ["export d S3:/bucket/x", /s3:\/\/bucket\/prefix/],
    ["export d hf:/datasets/me/x", /hf:\/\/datasets\/owner\/name/],
    [`export d ${url}/x?signature=hush`, /http:\/\/ addresses are not supported/],
    ["export d file://relative/x", /names no local path/],
    [`replace-video d gs://bucket/a.mp4 --episode 0 --camera ${TOP}`, /gs:\/\/ addresses/],
    ["sql d FROM(tasks) -o gs://rows.csv", /names no file/],
    ["sql d FROM(tasks) -o gs://bucket/rows.csv", /no store for gs/],
    ["convert first/meta/tasks.parquet gs:/bucket/rows.csv", /no store for gs/],
    ["import first d --warehouse s3:/bucket/lab", /s3:\/\/bucket\/prefix/],
  ] as const;
  for (const [line, message] of refusals) {
    const { status, stderr } = await reelhouse(line.split(" "), { cwd, env });
    expect([status, stderr], line).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).not.toContain("hush");
  }
  expect(readdirSync(cwd).sort()).toEqual(["first", "warehouse"]);
  expect(requests).toEqual([]);

  for (const [location, folder] of [
    [pathToFileURL(join(cwd, "a b")).href, "a b"],
    ["./s3:/meant", "s3:/meant"],
    ["run:1/x", "run:1/x"],
  ] as const) {
    await reelhouseJson(["export", "d", location], { cwd, env });
    expect(existsSync(join(cwd, folder, "meta/info.json")), location).toBe(true);
  }
});
