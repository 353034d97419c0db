import type { ObjectStore } from "@reelhouse/io";
import { openFolder } from "@reelhouse/lerobot-folder";
import { episodeAt } from "@reelhouse/lerobot-folder/model";
import { audit, type Subject } from "../audit/audit.ts";
import type { Audit, AuditFolderOptions } from "../audit/report.ts";
import { slotOf } from "../layout/feature-columns.ts";
import { EpisodeIds } from "../layout/identity/episode.ts";
import { KnownEpisodes } from "../layout/identity/known.ts";
import { frameSlots } from "../layout/slots.ts";
import { conversionOf } from "../version/conversion.ts";
import { BranchEpisodes } from "./branch-episodes.ts";
import { knownOfRecord } from "./exported.ts";
import { HashedRecording } from "./hashed-recording.ts";
import { idKeeper } from "./import.ts";

/** The episodes with the hashes and ids that an import into a new dataset would give them. */
async function entriesOf(hashed: HashedRecording): Promise<Subject["episodes"]> {
  await hashed.digestClips(hashed.episodes);
  const known = knownOfRecord(hashed.source)?.withPresentAs("absent") ?? KnownEpisodes.NONE;
  const recognised = await new BranchEpisodes(known).recognise(hashed, { withAbsent: true });
  const [kept, ids] = [idKeeper(recognised, new Set()), new EpisodeIds()];
  return hashed.episodes.map((episode) => {
    const entry = hashed.entryOf(episode);
    return { ...entry, id: ids.take(kept(episode).id ?? entry.contentHash) };
  });
}

export async function auditFolder(
  folder: string | ObjectStore,
  options: AuditFolderOptions,
): Promise<Audit> {
  const { salvage, signal, onProgress } = options;
  const work = { signal, onProgress };
  const { recording, findings, origin } = await openFolder(folder, { ...work, salvage });
  const source = { recording, findings, exportRecord: origin };
  const hashed = await HashedRecording.of(source, conversionOf(recording, []), work);
  const read = (episodes: readonly number[], names: readonly string[]) =>
    hashed.read(
      episodes,
      frameSlots(recording).filter(({ name }) => names.includes(name)),
    );
  const subject: Subject = {
    name: recording.name,
    info: recording.info,
    episodes: await entriesOf(hashed),
    readValues: read,
    async *readImages(episode, feature) {
      for await (const part of read([episode], [feature])) yield slotOf(part, feature);
    },
    readClips: async (episodes) => episodes.map((one) => episodeAt(recording.episodes, one).clips),
  };
  const report = await audit(subject, options);
  // What salvage drops changes the episodes' numbers.
  const salvaged = findings.filter(({ severity }) => severity !== "warning");
  return { ...report, warnings: [...salvaged, ...report.warnings] };
}
