import { bytesSource, InvalidInputError } from "@reelhouse/io";
import { openFile } from "@reelhouse/io/node";
import { ScoreFile, whyNoOtherFile } from "@reelhouse/lerobot-folder";
import { withoutRules } from "../layout/rules.ts";
import type { PublishOptions } from "../options.ts";
import { adopting } from "../publish/draft.ts";
import { fileDigest, findFile, storedPath } from "../query/files.ts";
import { sidecarsOf } from "../read/sidecars.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, copyOf, publishEdit } from "./edit.ts";

function invalidPath(path: string, hint: string): InvalidInputError {
  const message = `${JSON.stringify(path)} cannot be the path of one of a dataset's other files`;
  return new InvalidInputError("FILE_PATH_INVALID", message, { hint });
}

/** Refuses a new path that some file system could not hold beside the `taken` ones. */
function checkNewPath(path: string, taken: readonly string[]): void {
  const reason = whyNoOtherFile(path);
  if (reason) throw invalidPath(path, reason);
  const fold = (text: string) => `${text.normalize().toLowerCase()}/`;
  const own = fold(path);
  const rival = taken.find((other) => fold(other).startsWith(own) || own.startsWith(fold(other)));
  if (rival !== undefined) {
    throw invalidPath(path, `one folder cannot hold both it and ${rival} on every system`);
  }
}

/** Adds or replaces a file. `content` is a local file's path, or the bytes. */
export async function putFile(
  ref: Ref,
  givenPath: string,
  content: string | Uint8Array,
  options: PublishOptions,
): Promise<Outcome> {
  const path = storedPath(givenPath);
  const open = async () =>
    typeof content === "string" ? openFile(content) : bytesSource(content, path);
  const source = await open();
  await source.close();
  const file = { path, size: source.size, open };
  if (await ScoreFile.open(file)) {
    const hint =
      "it holds scores, which must follow their frames; `reelhouse append` the folder that has it";
    throw invalidPath(path, hint);
  }
  return publishEdit(await beginEdit(ref, options), "file", options, async (parent) => {
    const { files, scores } = await sidecarsOf(parent);
    const old = files.find((one) => one.path === path);
    if (!old)
      checkNewPath(
        path,
        [...files, ...scores].map((one) => one.path),
      );
    if (old?.size === file.size && (await fileDigest(old)) === (await fileDigest(file))) {
      return { unchanged: `${path} has that content already` };
    }
    const draft = await copyOf(parent, `${old ? "replaced" : "added"} ${path}`);
    const { lineage } = draft;
    const rules = withoutRules(lineage.rules, (rule) => rule.kind === "file" && rule.path === path);
    return { ...draft, files: { ...draft.files, files: [file] }, lineage: { ...lineage, rules } };
  });
}

export async function removeFile(
  ref: Ref,
  given: string,
  options: PublishOptions,
): Promise<Outcome> {
  return publishEdit(await beginEdit(ref, options), "file", options, async (parent) => {
    const { path } = await findFile(parent, given);
    const draft = await copyOf(parent, `removed ${path}`);
    const files = { ...draft.files, without: [...(draft.files.without ?? []), path] };
    return adopting({ ...draft, files }, { kind: "file", path });
  });
}
