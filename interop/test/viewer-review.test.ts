import { join } from "node:path";
import { BytesSink } from "@reelhouse/io";
import { createParquetWriter } from "@reelhouse/parquet";
import { startViewer } from "@reelhouse/viewer";
import { expect, it, onTestFinished } from "vitest";
import { batchOf, column } from "../../testing/recordings/columns.ts";
import { writeRecording } from "../../testing/recordings/index.ts";
import { eventually, expectTexts, press, seek, startLab } from "./viewer-browser.ts";

const { root, warehouse, viewer, browser, open, store } = await startLab({ edit: true });

const TEXT = `<b id="made">'"</b>`;
const button = (page, name) => page.getByRole("button", { name, exact: true });
const waiting = (page) => page.locator(".review li p:not(.why)");
const listed = (page) => page.locator("td.episode");
const episodesOf = async (ref) => (await warehouse.open(ref)).episodes();
const opened = (page, episode) =>
  page.locator(`.page:has(h1:text-is("Episode ${episode}")) .trimmer`);

/** Three episodes of ten frames. The second scores highest, and the third is not scored. */
async function scoreFile() {
  const rows = Array.from({ length: 20 }, (_, row) => row);
  const batch = batchOf([
    ["index", column("int64", rows)],
    [
      "episode_index",
      column(
        "int64",
        rows.map((row) => Math.floor(row / 10)),
      ),
    ],
    [
      "frame_index",
      column(
        "int64",
        rows.map((row) => row % 10),
      ),
    ],
    [
      "progress",
      column(
        "float64",
        rows.map((row) => row / 20),
      ),
    ],
  ]);
  const sink = new BytesSink();
  const writer = await createParquetWriter(sink, batch.schema);
  await writer.write(batch);
  await writer.close();
  return sink.bytes();
}

it("shows, sorts and filters by flags, labels and scores", async () => {
  const value = (take, step) => (take === 2 && step >= 3 && step < 6 ? Number.NaN : step);
  await store("found", {
    takes: "1:10,2:10,3:10",
    cameras: {},
    features: { force: { dtype: "float32", value } },
    files: { "sarm_progress.parquet": await scoreFile() },
  });
  await warehouse.label("found", { episodes: [2], set: { serial: 2n ** 53n + 1n, note: TEXT } });
  const page = await open("found@2");
  await expectTexts(page.locator('tr:has(td.flags:has-text("Not finite")) .episode'), ["1"]);
  await expectTexts(page.locator("td.task .label"), [
    "serial = 9007199254740993",
    `note = ${TEXT}`,
  ]);
  await expectTexts(page.locator("td.value"), ["0.225", "0.725", "–"]);
  for (const _ of ["up", "down"])
    await page
      .locator("th")
      .getByText(/progress mean/)
      .click();
  await expectTexts(listed(page), ["1", "0", "2"]);
  await page.getByLabel("Filter by label or score").selectOption("label.note");
  await page.getByLabel("Condition on note").selectOption("unset");
  await expectTexts(listed(page), ["1", "0"]);
  await button(page, "Overview").click();
  await page.getByRole("region", { name: "Flags" }).getByText("Not finite").click();
  await expectTexts(listed(page), ["1"]);

  await press(page, "Home", "Enter");
  const flag = page.getByLabel("Not finite, frames 3–5");
  const [range, lane] = [await flag.boundingBox(), await flag.locator("..").boundingBox()];
  expect([range.x - lane.x, range.width].map((x) => Math.round((9 * x) / lane.width))).toEqual([
    3, 2,
  ]);
  await page.locator(".plot.flagged", { hasText: "force" }).waitFor();
  await press(page, "f");
  await page.locator(".plot").first().scrollIntoViewIfNeeded();
  await expectTexts(page.locator(".reading.score"), ["0.650"]);

  await page.goto(viewer.urlOf("found@2/diff/found@1"));
  await page.getByText("serial = 9007199254740993").waitFor();
  expect(await page.locator("#made").count()).toBe(0);
});

it("gathers changes, keeps them, publishes them as one version, and undoes it", async () => {
  await store("arm", { takes: "1:21,2:21,3:21,4:21", cameras: {} });
  const first = await startViewer(warehouse, { edit: true });
  onTestFinished(first.close);
  let page = await browser.open(first.urlOf("arm@1/episodes/0"));
  await opened(page, 0).waitFor();
  await press(page, "x", "n");
  await opened(page, 1).waitFor();

  const { width } = await page.locator(".trimmer").boundingBox();
  for (const [name, frames] of [
    ["Start", 4],
    ["End", -5],
  ]) {
    const { x, y } = await page.getByLabel(`${name} of the trim`).boundingBox();
    await page.mouse.move(x + 5, y + 5);
    await page.mouse.down();
    await page.mouse.move(x + 5 + (frames * width) / 20, y + 5, { steps: 2 });
    await page.mouse.up();
  }
  await expectTexts(waiting(page), ["Keep frames 4–15 of 21", "Delete"]);
  await page.getByLabel("End of the trim").press("ArrowLeft");
  await page.getByText("Frame 14 /").waitFor();
  await press(page, "t");
  await page.getByLabel("Task", { exact: true }).fill(TEXT);
  await press(page, "Enter", "2", "l");
  await page.getByLabel("Name", { exact: true }).fill("length");
  await page.getByLabel("Value").fill("3");
  await press(page, "Enter");
  await page.getByText('A label cannot be named "length"').waitFor();
  await page.getByLabel("Name", { exact: true }).fill("quality");
  await press(page, "Enter");
  await page.locator(".label-dialog").waitFor({ state: "detached" });
  await press(page, "n");
  await opened(page, 2).waitFor();
  await seek(page, 9);
  await press(page, "o", "3", "1", "1", "x");
  await button(page, "Take back: Delete, episode 2").click();
  const all = [
    ...["quality = 3", "Keep frames 0–9 of 21"],
    ...["quality = 3", "success = false", `Task “${TEXT}”`, "Keep frames 4–14 of 21"],
    "Delete",
  ];
  await expectTexts(waiting(page), all);
  await page.reload();
  await expectTexts(waiting(page), all);
  await eventually(() => page.evaluate(() => Object.keys(localStorage).join())).not.toMatch(
    /unsaved/,
  );
  await first.close();

  page = await open("arm@1");
  await expectTexts(waiting(page), all);
  expect([await page.locator("#made").count(), (await warehouse.log("arm")).length]).toEqual([
    0, 1,
  ]);
  await page.getByLabel("Message").fill(TEXT);
  await button(page, "Publish").dblclick();
  await page.waitForURL(/arm@2$/);
  expect((await warehouse.log("arm")).map(({ message }) => message)).toEqual([TEXT, undefined]);
  expect(await episodesOf("arm")).toMatchObject([
    { length: 11, tasks: [TEXT], labels: { success: false, quality: 3 } },
    { length: 10, labels: { quality: 3 } },
    { length: 21 },
  ]);
  await button(page, "Undo").click();
  await page.waitForURL(/arm@3$/);
  expect((await warehouse.diff("arm@1", "arm")).episodes.unchanged).toBe(4);
  await expectTexts(waiting(page), all);
});

it("tells of a new version, explains each conflict, and applies the rest by id", async () => {
  await store("race", { takes: "1:5,2:6,3:7,4:8", cameras: {} });
  const page = await open("race@1");
  await listed(page).first().waitFor();
  await press(page, "Home", "1", "ArrowDown", "1", "ArrowDown", "x", "ArrowDown", "Enter");
  await opened(page, 3).waitFor();
  await press(page, "ArrowRight", "i");
  await warehouse.label("race", { episodes: [1], set: { success: false } });
  await warehouse.trim("race", { episodes: [3], keep: { start: 2 } });
  await warehouse.delete("race", { episodes: [0] });
  await page.getByText("Version 4 is newer").waitFor();
  expect(page.url()).toMatch(/race@1\/episodes\/3\?frame=1$/);

  await button(page, "Publish").click();
  await expectTexts(page.locator(".why"), [
    "Episode 0 of race@1 was deleted since.",
    "Episode 1 of race@1 was labelled success=false since.",
    "Episode 3 of race@1 was trimmed from 8 to 6 frames since.",
  ]);
  expect(await warehouse.log("race")).toHaveLength(4);
  await button(page, "Keep mine").click();
  await button(page, "Take back conflicts").click();
  await button(page, "Publish").click();
  await page.waitForURL(/race@5\/episodes\/1$/);
  expect((await episodesOf("race")).map(({ length, labels }) => [length, labels])).toEqual([
    [6, { success: true }],
    [6, {}],
  ]);

  await page.locator('.top a[href="/race"]').click();
  await page.getByText("5 versions").waitFor();
  const more = await writeRecording(join(root, "more"), { takes: "5:3", cameras: {} });
  await warehouse.append(more, "race");
  await page.getByText("6 versions").waitFor();
});

it("keeps a change that the server has not got, through a reload", async () => {
  await store("offline", { takes: "1:2,2:2", cameras: {} });
  const page = await open("offline@1");
  await page.route("**/changes/**", (route) => route.abort());
  await page.getByLabel("Mark episode 1 as bad").check();
  await page.getByText("does not answer").waitFor();
  await page.reload();
  await expectTexts(waiting(page), ["Delete"]);
  await page.unrouteAll();
  await expectTexts(waiting(await open("offline@1")), ["Delete"]);
});
