import { unlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

const MAX_NAME_BYTES = 255;

/**
 * `<name>.<random>.tmp` beside `target`. It starts with the target's name so that whoever owns
 * the target can be seen to own a leftover too. A name near the length limit loses its end.
 */
export function temporaryPath(target: string): string {
  // Uniqueness rests on exclusive creation, so this need not cost the start-up of node:crypto.
  const random = Math.floor(Math.random() * 2 ** 48).toString(16);
  const suffix = `.${random.padStart(12, "0")}.tmp`;
  let name = basename(target);
  while (Buffer.byteLength(name + suffix) > MAX_NAME_BYTES) name = [...name].slice(0, -1).join("");
  return join(dirname(target), name + suffix);
}

/** Removes a temporary file if it can; a failure here must not hide the outcome before it. */
export async function discard(path: string): Promise<void> {
  await unlink(path).catch(() => {});
}
