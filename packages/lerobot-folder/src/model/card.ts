import { bytesSource } from "@reelhouse/io";
import type { RecordedFile } from "./recording.ts";

export const CARD_PATH = "README.md";
export const MAX_CARD_BYTES = 16 << 20;

/** The rows, for the Hub's own viewer. */
export const DATA_FILES = "data/*/*.parquet";
/** What a card that has no front matter gets on the Hub. */
export const DEFAULT_FRONT_MATTER = `---
task_categories:
- robotics
tags:
- LeRobot
configs:
- config_name: default
  data_files: ${DATA_FILES}
---
`;

const BEGIN = "<!-- reelhouse:begin";
const END = "<!-- reelhouse:end -->";
const VERSION_BLOCK = new RegExp(
  `(?:^|\\r?\\n)${BEGIN}(?:(?!${BEGIN})[\\s\\S]){0,2000}?${END}(?:\\r?\\n)?`,
  "g",
);

/** The part of a published card that is ours, to follow the user's text. */
export const versionBlock = (text: string) =>
  `\n${BEGIN}: each publish writes this part again -->\n\n${text}\n\n${END}\n`;

/** Text that was written below the block stays a paragraph of its own. */
export const withoutVersionBlock = (card: string) =>
  card.replace(VERSION_BLOCK, (block, at) => (at + block.length < card.length ? "\n" : ""));

export async function readCard(files: readonly RecordedFile[]): Promise<Buffer | undefined> {
  const file = files.find(({ path, size }) => path === CARD_PATH && size <= MAX_CARD_BYTES);
  const source = await file?.open();
  return source && Buffer.from(await source.read(0, source.size).finally(() => source.close()));
}

export function cardFile(bytes: Uint8Array): RecordedFile {
  return { path: CARD_PATH, size: bytes.length, open: async () => bytesSource(bytes, CARD_PATH) };
}

/** The files, without what a publish to the Hub has added to the card. */
export async function withoutPublishedParts(files: readonly RecordedFile[]) {
  // In Latin-1 a character is a byte, so the user's text keeps its bytes in any encoding.
  const card = (await readCard(files))?.toString("latin1") ?? "";
  const text = withoutVersionBlock(card);
  if (text === card) return files;
  const start = text.startsWith(DEFAULT_FRONT_MATTER) ? DEFAULT_FRONT_MATTER.length : 0;
  const own = Buffer.from(text.slice(start), "latin1");
  const replaced = own.length > 0 ? [cardFile(own)] : [];
  return files.flatMap((file) => (file.path === CARD_PATH ? replaced : file));
}
