import { createHash } from "node:crypto";
import { NotFoundError, readChunks } from "@reelhouse/io";
import { nearest } from "@reelhouse/io/words";
import { whyNoOtherFile } from "@reelhouse/lerobot-folder";
import type { RecordedFile } from "@reelhouse/lerobot-folder/model";
import { sidecarsOf } from "../read/sidecars.ts";
import type { OpenedVersion } from "../version/opened.ts";

/** A path as the files table has it. */
export const storedPath = (path: string) => path.replace(/^(\.\/)+/, "");

/** The files that a version holds beside its rows, video and scores, by path. */
export async function listFiles(version: OpenedVersion): Promise<{ path: string; size: number }[]> {
  const { files } = await sidecarsOf(version);
  return files.map(({ path, size }) => ({ path, size })).sort((a, b) => (a.path < b.path ? -1 : 1));
}

export async function findFile(version: OpenedVersion, path: string): Promise<RecordedFile> {
  const { files, scores } = await sidecarsOf(version);
  const file = files.find((one) => one.path === storedPath(path));
  if (file) return file;
  const paths = files.map((one) => one.path);
  const near = nearest(path, paths);
  const reason = scores.some((score) => score.path === path)
    ? "it holds scores, which `reelhouse export` writes"
    : whyNoOtherFile(storedPath(path));
  const listing = `\`reelhouse file ls ${version.ref}\` lists its files`;
  throw new NotFoundError("FILE_NOT_FOUND", `${version.ref} has no file ${path}`, {
    hint: reason ?? (near === undefined ? listing : `did you mean ${near}?`),
  });
}

/** The SHA-256 of the bytes that the file gives now. */
export async function fileDigest(file: RecordedFile): Promise<string> {
  const [source, hash] = [await file.open(), createHash("sha256")];
  try {
    for await (const chunk of readChunks(source)) hash.update(chunk);
    return hash.digest("hex");
  } finally {
    await source.close();
  }
}
