import { cardFile, readCard } from "../model/card.ts";
import type { RecordedFile } from "../model/recording.ts";

/** LeRobot's link to the file, and the fenced block after it. */
export const INFO_BLOCK =
  /(\[meta\/info\.json\]\([^()\s]*\):?\s*```json[ \t]*(\r?\n))([\s\S]*?)(?=\r?\n```)/;

/** Python escapes other letters than ASCII's in the card, and not in the file. */
const compact = (json: string) =>
  json
    .replace(/\\u([0-9a-f]{4})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\r?\n\s*/g, "")
    .trim();

/** The Hub card among `files`, with this text as its copy of `info.json`. None if it needs no change. */
export async function cardWithInfo(
  files: readonly RecordedFile[],
  infoText: string,
): Promise<RecordedFile | undefined> {
  const card = await readCard(files);
  if (!card) return undefined;
  // In Latin-1 a character is a byte, so the user's text keeps its bytes in any encoding.
  const found = INFO_BLOCK.exec(card.toString("latin1"));
  if (!found) return undefined;
  const [block, opening = "", newline = "\n"] = found;
  const [start, end] = [found.index + opening.length, found.index + block.length];
  if (compact(card.toString("utf8", start, end)) === compact(infoText)) return undefined;
  const copy = Buffer.from(infoText.trim().replace(/\r?\n/g, newline));
  return cardFile(Buffer.concat([card.subarray(0, start), copy, card.subarray(end)]));
}
