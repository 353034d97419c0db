import { writeFileSync } from "node:fs";
import { convert } from "@reelhouse/formats/files";
import { describe, expect, it } from "vitest";
import { random } from "../../../../testing/datasets/fixtures.ts";
import { codes, newLab } from "../../../../testing/datasets/lab.ts";
import { idsOf, labelsOf, shortTakes } from "../../../../testing/datasets/labels.ts";
import { parseLabel } from "../../src/edits/label-values.ts";

async function start() {
  const lab = await newLab();
  await lab.warehouse.import(await lab.record(shortTakes(0, 3)), "d");
  const file = (content: string | Uint8Array, name = "labels.csv") => {
    const path = lab.path(name);
    writeFileSync(path, content);
    return path;
  };
  return { ...lab, file, ids: await idsOf(lab.warehouse, "d") };
}

describe("a file of labels", () => {
  it("is read as people save it", async () => {
    const { warehouse, file, path, ids } = await start();
    const plain = "episode_index,ok,score,by\n0,true,0.5,007\n2,false,,Zoë\n";
    const parquet = path("labels.parquet");
    await convert(file(plain), parquet);
    const files = [
      file(plain),
      parquet,
      file("\ufeffEpisode Index; ok ;score;by\r\n0;TRUE;0,5;007\r\n\r\n2;FALSE;;Zoë\r\n;;;\r\n"),
      file(Buffer.from(`\ufeff${plain.replaceAll(",", "\t")}`, "utf16le")),
      file(",episode_index,ok,score,by\n0,0.0,True,0.5,007\n1,1.0,,,\n2,2.0,False,NaN,Zoë\n"),
      file(
        `episode_id,length,stats/action/min,ok,score,by\n${ids[2]},2,"[1,2]",false,,Zoë\n${ids[0]},2,,true,,007\n${ids[0]},2,,true,0.5,\n`,
      ),
      file(
        `{"episode_id":"${ids[0]}","ok":true,"score":0.5,"by":"007"}\n{"episode_index":2,"ok":false,"score":null,"by":"Zoë"}`,
        "labels.jsonl",
      ),
    ];
    for (const [at, from] of files.entries()) {
      await warehouse.label("d@1", { from, branch: `b${at}` });
      expect(await labelsOf(warehouse, `d@b${at}`), from).toEqual([
        { ok: true, score: 0.5, by: "007" },
        {},
        { ok: false, by: "Zoë" },
      ]);
    }
  });

  it("keeps the types of the labels that exist, and those that its empty cells leave", async () => {
    const { warehouse, file } = await start();
    await warehouse.label("d", { episodes: [0], set: { ok: true, quality: 1, code: "x" } });
    const from = file(
      "episode,OK,quality,code,day,note\n0,,,,,'=1+1\n1,no,3.0,1.50,2026-01-02,\n2,1,,007,2026-01-03,\n",
    );
    expect(codes(await warehouse.label("d", { from }))).toContain("LABELS_KEPT");
    expect(await labelsOf(warehouse, "d")).toEqual([
      { ok: true, quality: 1, code: "x", note: "=1+1" },
      { ok: false, quality: 3, code: "1.50", day: "2026-01-02" },
      { ok: true, code: "007", day: "2026-01-03" },
    ]);
    expect((await warehouse.open("d")).labels[1]).toEqual({
      name: "quality",
      type: "integer",
      column: "quality",
    });
  });

  it("is refused whole where it cannot be trusted", async () => {
    const { warehouse, file, ids } = await start();
    await warehouse.label("d", { episodes: [0], set: { ok: true } });
    for (const [text, code, cause] of [
      [`episode_index,episode_id,ok\n0,${ids[1]},true`, "EPISODE_KEYS_DISAGREE", /is episode 1/],
      ["episode_id,ok\n1.23457E+31,true", "LABEL_FILE_INVALID", /spreadsheet/],
      ["episode_index,ok\n1,true\n3,true", "LABEL_FILE_INVALID", /row 2: there is no episode 3/],
      ["episode_index,ok\n1,true\n,true", "LABEL_FILE_INVALID", /row 2 names no episode/],
      ["episode_index,ok\n1,true\n1,false", "LABEL_FILE_INVALID", /two values/],
      ["episode_index,frame_index,ok\n1,0,true", "LABEL_FILE_INVALID", /feature add/],
      ["take,ok\n1,true", "LABEL_FILE_INVALID", /no column episode_id/],
      ["episode_index,score\n1,0.5\n2,inf", "LABEL_VALUE_INVALID", /row 2.*Infinity/],
      ["episode_index,score\n1,-Infinity\n2,3", "LABEL_VALUE_INVALID", /row 1.*-Infinity/],
      ["episode_index,ok\n1,true\n2,maybe", "LABEL_TYPE_MISMATCH", /row 2/],
    ] as const) {
      const from = file(text);
      const error = await warehouse.label("d", { from }).catch((reason) => reason);
      expect(error, text).toMatchObject({ code, file: from });
      expect([error.message, error.hint, error.details].join()).toMatch(cause);
    }
    expect(await warehouse.log("d")).toHaveLength(2);
  });

  it("goes by id after a delete, in `feature add` too", async () => {
    const { warehouse, file, column, ids } = await start();
    await warehouse.delete("d", { episodes: [0] });
    const stale = file(`episode_index,episode_id,ok\n0,${ids[2]},true\n1,${ids[1]},false`);
    await expect(warehouse.addFeature("d", stale)).rejects.toMatchObject({
      code: "EPISODE_KEYS_DISAGREE",
    });
    await warehouse.addFeature("d", file(`episode_id,good\n${ids[2]},true\n${ids[1]},false`));
    expect(await column("d", "good")).toEqual([false, false, true, true]);
    const outcome = await warehouse.label("d", {
      from: file(`episode_id,n\n${ids[0]},0\n${ids[2]},2`),
    });
    expect(codes(outcome)).toEqual(["EPISODES_WERE_DELETED"]);
    expect(await labelsOf(warehouse, "d")).toEqual([{}, { n: 2 }]);
  });
});

it("a typed word stays text, or becomes a value that says the same", () => {
  const next = random(1);
  const pieces = ["0", "1", "9", "00", "999999999", "-", "+", ".", "e", " ", "true", "x"];
  const seen = new Set<string>();
  for (let run = 0; run < 5000; run++) {
    const word = Array.from(
      { length: 1 + next() * 4 },
      () => pieces[Math.floor(next() * pieces.length)],
    ).join("");
    const value = parseLabel(word);
    seen.add(typeof value);
    expect(typeof value === "number" ? value : String(value)).toBe(
      typeof value === "number" ? Number(word) : word,
    );
    if (typeof value === "number") expect(word).toMatch(/[.e]/);
    expect(parseLabel(word, "text")).toBe(word);
  }
  expect(seen.size).toBe(4);
});
