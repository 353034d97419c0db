import { execFileSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openWarehouse } from "@reelhouse/lerobot";
import { startViewer, type ViewerOptions } from "@reelhouse/viewer";
import { chromium, type Locator, type Page } from "playwright-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { type RecordingSpec, writeRecording } from "../../testing/recordings/index.ts";

const PATIENCE_MS = 60_000;

async function startBrowser() {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });

  /** A fresh profile. The test fails if its page throws, breaks its policy or asks another origin. */
  async function open(url: string): Promise<Page> {
    const context = await browser.newContext({
      permissions: ["clipboard-read", "clipboard-write"],
    });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("console", (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
    context.on("request", (request) => {
      // The browser's own controls have `data:` icons.
      const { origin, protocol } = new URL(request.url());
      if (protocol !== "data:" && origin !== new URL(url).origin) faults.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.addInitScript({ content: `globalThis.labelOf = ${labelOf}` });
    await page.goto(url);
    return page;
  }
  return { open, close: () => browser.close() };
}

/** Runs in the page: the take and step that a video, image or canvas shows, from its pixels. */
function labelOf(element) {
  const context = new OffscreenCanvas(60, 40).getContext("2d", { willReadFrequently: true });
  context.drawImage(element, 0, 0, 60, 40);
  let code = 0;
  for (let square = 0; square < 24; square++) {
    const [x, y] = [(square % 6) * 10 + 5, Math.floor(square / 6) * 10 + 5];
    if (context.getImageData(x, y, 1, 1).data[1] > 128) code |= 1 << square;
  }
  return `${code >> 14}:${(code >> 2) & 0xfff}`;
}

/**
 * Expects the cameras to come to rest on a row, showing these labels, and the plots to read the
 * row's own. It polls, because a frame is painted some time after its `seeked` event.
 */
export async function expectRow(page: Page, row: number, state: string, pictures = [state, state]) {
  const look = (row) => {
    const readings = [...document.querySelectorAll(".reading.state")].slice(0, 2);
    const resting = [...document.querySelectorAll(`.camera [data-row="${row}"]`)];
    return {
      state: readings.map((reading) => reading.textContent).join(":"),
      pictures: resting.map(globalThis.labelOf),
    };
  };
  await expect
    .poll(() => page.evaluate(look, row), { timeout: PATIENCE_MS, interval: 20 })
    .toEqual({ state, pictures });
}

export const seek = (page: Page, row: number) =>
  page.getByRole("slider", { name: "Frame" }).fill(String(row));

export async function press(page: Page, ...keys: string[]) {
  for (const key of keys) await page.keyboard.press(key);
}

/** The page renders a moment after each event. */
export const eventually = <T>(look: () => Promise<T> | T) =>
  expect.poll(look, { timeout: PATIENCE_MS, interval: 50 });

export const expectTexts = (locator: Locator, texts: readonly unknown[]) =>
  eventually(() => locator.allTextContents()).toEqual(texts);

/** A warehouse, its viewer and one browser, for all the tests of a file. */
export async function startLab(options: ViewerOptions = {}) {
  const root = await mkdtemp(join(tmpdir(), "reelhouse-viewer-"));
  vi.stubEnv("REELHOUSE_CACHE", join(root, "cache"));
  vi.stubEnv("XDG_STATE_HOME", join(root, "state"));
  const warehouse = await openWarehouse(join(root, "it's a $warehouse"));
  const viewer = await startViewer(warehouse, options);
  const browser = await startBrowser();
  afterAll(async () => {
    await Promise.all([browser.close(), viewer.close()]);
    vi.unstubAllEnvs();
    await rm(root, { recursive: true });
  });
  return {
    root,
    warehouse,
    viewer,
    browser,
    open: (path: string) => browser.open(viewer.urlOf(path)),
    store: async (name: string, spec: RecordingSpec, options = {}) =>
      warehouse.import(await writeRecording(join(root, name), spec), name, options),
  };
}
