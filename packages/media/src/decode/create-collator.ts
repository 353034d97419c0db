import { basename, dirname } from "node:path";
import {
  type ByteSource,
  NotFoundError,
  type ObjectStore,
  openWithFolderOpener,
  withoutFileScheme,
} from "@reelhouse/io";
import { isLocal, openFile, openStore, proxiedFetch } from "@reelhouse/io/node";
import { INSTALL_FFMPEG } from "../ffmpeg-program.ts";
import { type CollatorOptions, VideoFrameCollator } from "./collator.ts";
import type { FrameDecoder } from "./decoder.ts";
import { ffmpegDecoder } from "./ffmpeg.ts";
import { INSTALL_NATIVE, nativeDecoder } from "./native.ts";

/**
 * A collator for Node. By default it reads paths, `file:`, `s3:` and HTTP URIs, and decodes with
 * node-av, or else with ffmpeg. Rejects with `DECODER_MISSING` if neither is installed.
 */
export async function createCollator(
  options: Partial<CollatorOptions> = {},
): Promise<VideoFrameCollator> {
  const decoder = options.decoder ?? (await findDecoder());
  return new VideoFrameCollator({ ...options, decoder, open: options.open ?? uriOpener() });
}

/** node-av, or else ffmpeg. Rejects with `DECODER_MISSING`. */
export async function findDecoder(): Promise<FrameDecoder> {
  const details: string[] = [];
  for (const load of [nativeDecoder, ffmpegDecoder]) {
    try {
      return await load();
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error;
      details.push(error.message);
    }
  }
  throw new NotFoundError("DECODER_MISSING", "there is no video decoder", {
    details,
    hint: `${INSTALL_FFMPEG}; or, for a much faster one, ${INSTALL_NATIVE}`,
  });
}

function uriOpener(): (uri: string) => Promise<ByteSource> {
  // A table's packs share a few folders, and each store finds its credentials once.
  const stores = new Map<string, ObjectStore>();
  const fetch = proxiedFetch();
  return async (uri) => {
    // A dataset that this process has opened checks what is read from its packs.
    const checked = openWithFolderOpener(uri);
    if (checked) return checked;
    if (uri.startsWith("file:")) return openFile(withoutFileScheme(uri));
    if (/^https?:/i.test(uri)) return (await import("@reelhouse/io/http")).openUrl(uri, { fetch });
    if (isLocal(uri)) return openFile(uri);
    const store = stores.get(dirname(uri)) ?? (await openStore(dirname(uri)));
    stores.set(dirname(uri), store);
    return store.open(basename(uri));
  };
}
