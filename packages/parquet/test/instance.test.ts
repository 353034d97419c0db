import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { bytesSource } from "@reelhouse/io";
import * as arrow from "apache-arrow";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { batchesOf, groupEnds, read, withoutChecksums, write } from "./files.ts";
import { rowsOf } from "./tables.ts";

const table = new arrow.Table({ x: arrow.vectorFromArray([1, null, 2, 3], new arrow.Int32()) });
const options = { compression: "none", dictionary: false } as const;
const sound = withoutChecksums(await write(table.schema, table.batches, options));
// The head of the definition levels, before one byte of them and three values.
const fatal = sound.with(groupEnds(sound)[0] - 14, 0xff);

async function expectSurvival(readFile: typeof read, panics: number) {
  for (let round = 0; round < panics; round++) {
    const error = await readFile(fatal).catch((thrown) => thrown);
    expect(error.code).toBe("PARQUET_BAD_PAGE");
    expect(error.cause.cause).toBeInstanceOf(WebAssembly.RuntimeError);
  }
  expect(rowsOf(await readFile(sound))).toEqual(rowsOf(table.batches));
}

describe("the wasm", () => {
  it("still reads after hundreds of panics", () => expectSurvival(read, 300));

  it("is fetched where Node's modules are missing, and replaced after a panic", async () => {
    const path = createRequire(import.meta.url).resolve("parquet-wasm/esm/parquet_wasm_bg.wasm");
    const fetch = vi.spyOn(globalThis, "fetch");
    fetch.mockResolvedValueOnce(new Response("", { status: 404 }));
    fetch.mockImplementation(async () => new Response(readFileSync(path)));
    vi.spyOn(process, "getBuiltinModule").mockReturnValue(undefined);
    vi.resetModules();
    onTestFinished(() => {
      vi.restoreAllMocks();
      vi.resetModules();
    });
    const { openParquet } = await import("../src/index.ts");
    const readFile = async (bytes: Uint8Array) => batchesOf(await openParquet(bytesSource(bytes)));
    await expect(readFile(sound)).rejects.toMatchObject({ code: "PARQUET_WASM_UNAVAILABLE" });

    const instantiate = vi.spyOn(WebAssembly, "instantiate");
    await expectSurvival(readFile, 3);
    // Node's own HTTP parser, whose imports are `env`, is instantiated some time after a Response.
    const instances = instantiate.mock.calls.filter(([, imports]) => !imports?.env);
    expect([fetch.mock.calls.length, instances.length]).toEqual([2, 4]);
  });
});
