import { beforeAll, expect, it } from "vitest";
import { TASKS, TOP } from "../../testing/recordings/index.ts";
import { eventually, expectRow, expectTexts, press, seek, startLab } from "./viewer-browser.ts";

const { warehouse, viewer, open, store } = await startLab();

const takes = (count) => Array.from({ length: count }, (_, take) => ({ take, length: 2 }));
const command = (page) => page.locator(".marked-bar code");
const marking = (episodes) => [expect.stringContaining(`--episodes ${episodes} `)];
const bottomOf = async (locator) => {
  const { y, height } = await locator.boundingBox();
  return y + height;
};

beforeAll(async () => {
  await store("rows", { takes: takes(60), cameras: {} });
  await store("film", {
    takes: "1:12,2:12",
    cameras: { [TOP]: { size: { width: 96, height: 128 } } },
  });
});

it("keeps marks that were made by hand through two clicks on the header", async () => {
  const page = await open("rows@1");
  const all = page.getByLabel("Mark every episode");
  await page.getByLabel("Mark episode 2 as bad").check();
  await all.click();
  await page.getByText("60 episodes marked", { exact: true }).waitFor();
  await all.click();
  await expectTexts(command(page), marking("2"));
  await page.getByRole("button", { name: "Marked only" }).click();
  await all.click();
  await page.getByRole("button", { name: "Undo" }).click();
  await expectTexts(command(page), marking("2"));
});

it("acts only on a row that is in sight, and keeps the chosen one there", async () => {
  const page = await open("rows@1");
  const list = page.locator(".episodes");
  await list.waitFor();
  await press(page, "Home");
  await list.evaluate((box) => box.scrollTo(0, 30 * 68));
  await press(page, "x");
  await expectTexts(page.locator("tr.active .episode"), ["30"]);
  expect(await command(page).count()).toBe(0);
  await press(page, "End", "x");
  await expectTexts(command(page), marking("59"));
  const { y } = await page.locator(".marked-bar").boundingBox();
  await eventually(() => bottomOf(page.locator("tr.active"))).toBeLessThan(y);
});

it("keeps the keys and the speed after the speed menu, and offers no editing", async () => {
  const page = await open("film@1/episodes/0");
  const speed = page.getByLabel("Speed");
  await speed.focus();
  await speed.selectOption("2");
  await press(page, "ArrowRight", "x", "i", "1", "t", "l");
  await expectRow(page, 1, "1:1", ["1:1"]);
  await expectTexts(command(page), marking("0"));
  expect(await page.locator(".review, .trimmer, .label-keys, .task-editor").count()).toBe(0);
  await press(page, " ");
  await expectRow(page, 11, "1:11", ["1:11"]);
  await press(page, "n");
  await expectRow(page, 0, "2:0", ["2:0"]);
  expect(await speed.inputValue()).toBe("2");
  await press(page, "<", "<");
  await eventually(() => speed.inputValue()).toBe("0.5");
});

it("shows the address's frame after the breadcrumb, Back, and a frame out of range", async () => {
  const page = await open("film@1/episodes/0?frame=99");
  const agree = async (row) => {
    await expectRow(page, row, `1:${row}`, [`1:${row}`]);
    await eventually(() => new URL(page.url()).search).toBe(row ? `?frame=${row}` : "");
  };
  await agree(11);
  await page.getByText("There is no frame 99").waitFor();
  await seek(page, 5);
  await agree(5);
  await page.getByRole("link", { name: "Episode 0" }).click();
  await agree(0);
  await page.goBack();
  await agree(5);
  await page.goto(viewer.urlOf("film@1/episodes/0?frame=-2"));
  await agree(0);
});

it("says that a picture is loading, and tries a failed one again", async () => {
  const page = await open("rows");
  const held = [];
  await page.route(/\/(video|thumbnail)\//, (route) => held.push(route));
  await page.goto(viewer.urlOf("film@1/episodes/0?frame=3"));
  await eventually(() => held.length).toBeGreaterThan(0);
  await page.getByText("Loading the picture").waitFor();
  await page.route(/\/(video|thumbnail)\//, (route) => route.abort());
  await held[0].abort();
  await page.getByText("These pictures cannot be read").waitFor();
  await press(page, "Escape");
  const previews = page.getByRole("button", { name: "No preview" });
  await eventually(() => previews.count()).toBe(2);
  await page.goBack();
  await page.getByText("These pictures cannot be read").waitFor();
  await page.unroute(/\/(video|thumbnail)\//);
  await page.getByRole("button", { name: "Try again" }).click();
  await expectRow(page, 3, "1:3", ["1:3"]);
  await eventually(() => page.locator(".awaited").count()).toBe(0);
});

it("shows annotations as their text, and integers of 64 bits in full", async () => {
  const features = {
    "annotation.human.step": { dtype: "int64", value: (_, step) => step % 2 },
    clock: { dtype: "int64", value: (_, step) => 2 ** 60 + step * 256 },
  };
  await store("kinds", { takes: "0:4,1:4", cameras: {}, features });
  const page = await open("kinds@1/episodes/0?frame=1");
  await expectTexts(page.locator(".details div:has-text('annotation.human.step') dd"), [TASKS[1]]);
  await page.getByLabel("Filter joints").fill("annotation");
  await page.getByText("No joint or feature matches").waitFor();
  await page.getByLabel("Filter joints").fill("clock");
  await expectTexts(page.locator(".reading"), ["1152921504606847232"]);
});

it("compares with another dataset, and keeps its place in a large diff", async () => {
  const page = await open("rows@1/diff/rows@1");
  await page.getByLabel("From dataset").selectOption("film");
  for (const _ of [40, 60]) await page.locator(".added .more").click();
  const link = page.locator(".added").getByRole("link", { name: "Episode 50" });
  await link.scrollIntoViewIfNeeded();
  const place = await bottomOf(link);
  await link.click();
  await page.locator(".transport").waitFor();
  await page.goBack();
  await eventually(() => bottomOf(link)).toBe(place);
});

it("joins the history across a dropped version, and keeps its text on a phone", async () => {
  await store("gap", { takes: "1:40,2:3,3:4", cameras: { [TOP]: {} } });
  const message = "Took out the episode in which the gripper slipped";
  await warehouse.delete("gap", { episodes: [2] });
  await warehouse.delete("gap", { episodes: [1], message });
  await warehouse.drop("gap@2");
  const page = await open("gap");
  expect(await page.locator(".compare a").getAttribute("href")).toBe("/gap@3/diff/gap@1");
  expect(await page.locator(".graph path").count()).toBe(1);
  const bytes = page.locator(".bytes:has-text('of')");
  await eventually(() => bytes.count()).toBe(2);
  const [added, total] = (await bytes.first().textContent()).slice(1).split("of ");
  expect(added).not.toBe(total);

  await page.setViewportSize({ width: 390, height: 700 });
  const isCut = (text) =>
    text.scrollWidth > text.clientWidth || text.scrollHeight > text.clientHeight;
  await eventually(() => page.getByText(message).evaluate(isCut)).toBe(false);
});

it("keeps the controls on a small screen, below a tall picture", async () => {
  const page = await open("film@1/episodes/0");
  await page.getByRole("button", { name: "Mark as bad" }).click();
  for (const [width, height] of [
    [860, 700],
    [700, 700],
    [390, 700],
  ]) {
    await page.setViewportSize({ width, height });
    const { y } = await page.locator(".marked-bar").boundingBox();
    expect(await bottomOf(page.getByRole("button", { name: "Play" }))).toBeLessThan(y);
    const overflow = await page.$eval(".content", (box) => box.scrollWidth - box.clientWidth);
    expect(overflow).toBe(0);
  }
});
