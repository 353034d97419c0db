import { once } from "@reelhouse/io";
import { episodeAt, videoKeys } from "@reelhouse/lerobot-folder/model";
import { slotOf } from "../layout/feature-columns.ts";
import { frameSlots } from "../layout/slots.ts";
import { readClips } from "../read/clips.ts";
import { readImages, readValues } from "../read/rows.ts";
import { numbered } from "../version/content.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { audit, type Subject } from "./audit.ts";
import type { Audit, AuditOptions } from "./report.ts";

export async function auditVersion(version: OpenedVersion, options: AuditOptions): Promise<Audit> {
  const { info } = version;
  const stored = once(async () => numbered((await version.content()).episodes));
  const listed = async (numbers: readonly number[]) => {
    const episodes = await stored();
    return numbers.map((number) => episodeAt(episodes, number));
  };
  const subject: Subject = {
    name: version.ref,
    info,
    episodes: await version.entries(),
    async *readValues(numbers, features) {
      const rows = readValues(await version.content(), await listed(numbers), features);
      for await (const [, values] of rows) yield values;
    },
    async *readImages(number, feature) {
      const slots = frameSlots(version).filter(({ name }) => name === feature);
      for await (const { columns } of readImages(await listed([number]), slots)) {
        yield slotOf(columns, feature);
      }
    },
    readClips: async (numbers) => readClips(await listed(numbers), videoKeys(info)),
  };
  return audit(subject, options);
}
