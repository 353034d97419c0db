import fc from "fast-check";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { versionBlock, withoutVersionBlock } from "../src/model/card.ts";
import { type CardDigests, mergeCards } from "../src/write/remote/hub-card.ts";

const bytes = (text: string | undefined) => (text === undefined ? undefined : Buffer.from(text));
const merge = (own?: string, hub?: string, base?: CardDigests) =>
  mergeCards(bytes(own), { bytes: bytes(hub), uri: "hf://x" }, base);
const frontOf = (card: string) => parse(card.split(/^---\r?$/m)[1], { version: "1.1" });
const CONFIG = { config_name: "default", data_files: "data/*/*.parquet" };

it("adds what LeRobot's cards have, and leaves the user's YAML as it means", () => {
  const yaml = `# ours\r\nlanguage: no\r\nid: 007\r\nv: 1.10\r\nnone:\r\nq: "a: b"\r\ntags: [so101]\r\ntask_categories: other`;
  const { text } = merge(`\ufeff---\r\n${yaml}\r\n---\r\nBody\r\n`);
  expect(frontOf(text)).toEqual({
    ...parse(yaml, { version: "1.1" }),
    tags: ["so101", "LeRobot"],
    task_categories: ["other", "robotics"],
    configs: [CONFIG],
  });
  expect(text).toMatch(/^---\n# ours\n.*id: 007\n.*---\nBody\r\n$/s);
  for (const front of ["tags:\n", "# only a comment\n", ""])
    expect(frontOf(merge(`---\n${front}---\n`).text)).toMatchObject({ tags: ["LeRobot"] });
  const other = merge("---\nconfigs:\n- config_name: default\n  data_files: a.csv\n---\n").text;
  expect(frontOf(other).configs[1]).toEqual({ ...CONFIG, config_name: "lerobot" });
});

it("takes each key and paragraph from the side that changed it", () => {
  const first = merge("---\na: 1\nb: 1\nc: 1\n---\nOne\n\nTwo\n\nThree\n");
  const edited = first.text.replace("a: 1", "a: 2").replace("Two", "Zwei");
  const next = merge("---\na: 1\nb: 2\n---\nOne\n\nTwo\n\nThree\n\nFour\n", edited, first.digests);
  expect(frontOf(next.text)).toEqual({ ...frontOf(merge().text), a: 2, b: 2 });
  expect(next.text).toMatch(/---\nOne\n\nZwei\n\nThree\n\nFour\n$/);
  const reworded = merge("One\n\nTwo\n\nDrei", `${first.text}\nCite us\n`, first.digests);
  expect(reworded.text).toMatch(/Two\n\nDrei\n\nCite us\n$/);
  expect(merge("Ours\n", "Theirs\n").text).toMatch(/---\nOurs\n\nTheirs\n$/);
});

it("refuses any card, or publishes it so that the next publish changes nothing", () => {
  const pieces = [
    "---\n",
    "tags:",
    " [a]",
    "- b",
    "k: ",
    "&x ",
    "*x",
    "#",
    "\n",
    "\r\n",
    " ",
    "é",
    "{",
    "configs: ",
  ];
  const part = fc.array(fc.constantFrom(...pieces), { maxLength: 7 }).map((all) => all.join(""));
  const card = fc.oneof(
    part,
    fc.tuple(part, part).map(([front, body]) => `---\n${front}\n---\n${body}`),
  );
  const property = fc.property(card, fc.option(card, { nil: undefined }), (own, hub) => {
    let first: ReturnType<typeof merge>;
    try {
      first = merge(own, hub);
    } catch (error) {
      return void expect(error).toMatchObject({ code: "CARD_INVALID" });
    }
    const published = first.text + versionBlock("d@1");
    expect(withoutVersionBlock(published)).toBe(first.text);
    expect(JSON.stringify(frontOf(first.text).tags)).toContain("LeRobot");
    expect(merge(own, published, first.digests).text).toBe(first.text);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
