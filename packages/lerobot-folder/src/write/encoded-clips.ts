import { forEachConcurrently } from "@reelhouse/io";
import type { CutResult } from "@reelhouse/media";
import { encodeMp4 } from "@reelhouse/media/node";
import { frameOf } from "../model/recording.ts";
import type { EpisodeClip } from "./episode-clips.ts";
import type { RewriteLog } from "./options.ts";
import type { Output } from "./output.ts";
import type { VideoPlan } from "./video-plan.ts";

/** Encoders have threads of their own, and each holds some hundreds of megabytes. */
const AT_ONCE = 2;

/** A clip that gets a file of its own, with one frame for each row. */
export interface EncodedClip {
  readonly camera: string;
  readonly use: EpisodeClip;
  readonly file: number;
}

export function encodeClips(
  clips: readonly EncodedClip[],
  plan: VideoPlan,
  output: Output,
  onClip: (clip: EncodedClip, result: CutResult) => void,
  rewrites?: RewriteLog,
): Promise<void> {
  return forEachConcurrently(clips, AT_ONCE, async (encoded) => {
    const { clip, length } = encoded.use;
    const index = await clip.video.index();
    const path = output.videoPath(encoded.camera, encoded.file);
    // The log reads the clip back, so it goes to disk first wherever the folder is.
    const local = output.remote ? `encoded-${crypto.randomUUID()}.mp4` : path;
    output.paths.add(path);
    const result = await encodeMp4(
      { source: () => clip.video.open(), index },
      new Uint32Array(length).map((_, row) => frameOf(clip, row)),
      await output.store.create(local),
      {
        ...plan.cameras.get(encoded.camera)?.track,
        fps: output.info.fps,
        choices: plan.choicesFor(encoded.camera, index.codec),
        scratch: output.store.root,
        signal: output.signal,
      },
    );
    await rewrites?.addClip(encoded.use, output.store.uri(local));
    if (output.remote) {
      await output.copy(path, { open: () => output.store.open(local) });
      await output.store.delete(local);
    } else output.bytes += result.size;
    onClip(encoded, result);
  });
}
