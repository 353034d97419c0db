import { hasCode, NotFoundError } from "./errors.ts";
import { nodeProcess } from "./node-process.ts";
import { shellWord } from "./words.ts";

/**
 * Says how to install an optional package. The Python package keeps them in a folder of its own,
 * which it names; `elsewhere` is what to add about an installation that npm made.
 */
export function installHint(words: string, elsewhere: string): string {
  const prefix = nodeProcess()?.env.REELHOUSE_NPM_PREFIX;
  if (!prefix) return `run \`npm install ${words}\` ${elsewhere}`;
  const word = nodeProcess()?.platform === "win32" ? `"${prefix}"` : shellWord(prefix);
  return `run \`npm install --prefix ${word} ${words}\``;
}

/** Awaits the import of an optional peer. If it is absent, says how to install it. */
export async function optional<T>(loading: Promise<T>, name: string, need: string): Promise<T> {
  try {
    return await loading;
  } catch (cause) {
    if (!hasCode(cause, "ERR_MODULE_NOT_FOUND")) {
      throw cause;
    }
    throw new NotFoundError("PACKAGE_MISSING", `${need} needs ${name}, which is not installed`, {
      hint: `run \`npm install ${name}\``,
      cause,
    });
  }
}
