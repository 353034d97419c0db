// Finds LeRobot, and what it can read, without the seconds that importing it takes.
import { execFile } from "node:child_process";
import { accessSync, constants, readFileSync, realpathSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { NotFoundError } from "@reelhouse/io";

export interface Trainer {
  /** The words that start it: by themselves, and after a launcher such as `accelerate launch`. */
  readonly words: readonly string[];
  readonly launched: readonly string[];
  readonly format: "v3.0" | "v2.1";
  /** Whether it takes readers of other storage formats. */
  readonly hasHook: boolean;
  /** The release of our Python package that it can import. */
  readonly reader: string | null;
}

interface Probed extends Pick<Trainer, "format" | "hasHook" | "reader"> {
  readonly home: string;
  readonly module: string;
}

const PROBE = `
import importlib.util, json, pathlib, sys
sys.path = [path for path in sys.path if path]
home = pathlib.Path(importlib.util.find_spec("lerobot").origin).parent
def has(path, text):
    return (home / path).is_file() and text.encode() in (home / path).read_bytes()
try:
    from reelhouse import __version__ as reader
except ImportError:
    reader = None
print(json.dumps({
    "home": str(home.resolve()),
    "module": "lerobot.scripts." + ("lerobot_train" if has("scripts/lerobot_train.py", "") else "train"),
    "format": "v2.1" if has("datasets/lerobot_dataset.py", 'CODEBASE_VERSION = "v2.1"') else "v3.0",
    "hasHook": has("datasets/storage.py", "def register_dataset_reader"),
    "reader": reader,
}))`;

const EXTENSION = process.platform === "win32" ? ".exe" : "";

async function probe(python: string | undefined): Promise<Probed | undefined> {
  if (!python) return undefined;
  return promisify(execFile)(python, ["-c", PROBE])
    .then(({ stdout }) => JSON.parse(stdout.trimEnd().split("\n").at(-1) ?? ""))
    .catch(() => undefined);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name + EXTENSION)).find(isProgram);
}

/** A script names its Python, unless it is a shim or the path is long. Then that lies beside it. */
function pythonOf(script: string): string {
  const [, named] = /^#!(?:\S*env )?(\S*python[\d.]*)\s/.exec(readFileSync(script, "latin1")) ?? [];
  const beside = join(dirname(realpathSync(script)), `python${EXTENSION}`);
  return named ? Buffer.from(named, "latin1").toString() : beside;
}

/**
 * The `lerobot-train` on PATH. The Python that pip installed this command for takes its place if
 * there is none, or if it has the same LeRobot and is alone in having our reader. A launcher starts
 * a Python of its own.
 */
export async function findTrainer(isLaunched: boolean): Promise<Trainer> {
  const script = onPath("lerobot-train");
  const found = await probe(script && pythonOf(script));
  const python = process.env.REELHOUSE_PYTHON;
  const mayBeBetter = !script || (found?.hasHook && !found.reader && !isLaunched);
  const own = mayBeBetter ? await probe(python) : undefined;
  if (python && own && (!script || own.home === found?.home)) {
    return { ...own, words: [python, "-m", own.module], launched: ["-m", own.module] };
  }
  if (script) {
    const abilities = found ?? ({ format: "v3.0", hasHook: false, reader: null } as const);
    return { ...abilities, words: [script], launched: [script] };
  }
  throw new NotFoundError("LEROBOT_MISSING", "there is no lerobot-train on PATH", {
    hint: "activate LeRobot's environment, or run `pip install 'lerobot[dataset,training]'`",
  });
}
