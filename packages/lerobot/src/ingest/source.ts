import type { ObjectStore } from "@reelhouse/io";
import type { Finding } from "../folder/findings.ts";
import { openFolder, openSource } from "../folder/open.ts";
import type { ImportOptions } from "../options.ts";
import type { Recording } from "../recording.ts";

/** A checked recording, and what its version will keep of where it came from. */
export interface Source {
  readonly recording: Recording;
  readonly findings: readonly Finding[];
  readonly revision?: string | undefined;
}

export async function readSource(
  source: string | ObjectStore,
  options: ImportOptions,
): Promise<Source> {
  const { salvage, signal, onProgress } = options;
  const [store, name] = typeof source === "string" ? [await openSource(source), source] : [source];
  const opened = await openFolder(store, { name, salvage, signal, onProgress });
  return { ...opened, revision: store.revision };
}
