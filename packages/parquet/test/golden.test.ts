import { Table } from "apache-arrow";
import { describe, expect, it } from "vitest";
import { read } from "./files.ts";
import { GOLDEN, goldenFile, writeGolden } from "./golden.ts";
import { describeFields } from "./tables.ts";

describe.each(Object.keys(GOLDEN))("golden/parquet/%s", (name) => {
  it("reads as its JSON", async () => {
    const table = new Table(await read(goldenFile(`${name}.parquet`)));
    const columns = table.schema.names.map((column) => [column, table.getChild(column)]);
    const wanted = JSON.parse(goldenFile(`${name}.json`).toString());
    expect(JSON.parse(JSON.stringify(Object.fromEntries(columns)))).toEqual(wanted);
    expect(describeFields(table.schema.fields)).toEqual(describeFields(GOLDEN[name].fields));
  });

  it("is written byte for byte", async () => {
    expect(Buffer.from(await writeGolden(name))).toEqual(goldenFile(`${name}.parquet`));
  });
});
