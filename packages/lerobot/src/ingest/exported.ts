import { CorruptDataError } from "@reelhouse/io";
import { ifSound } from "@reelhouse/table-core/versions";
import { KnownEpisodes } from "../layout/identity/known.ts";
import { decodeKnown, KNOWN_KEY } from "../layout/identity/known-format.ts";
import { imagePathSlot } from "../layout/slots.ts";
import { knownOf, knownWithoutRows } from "../read/known.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Dataset } from "../version/version.ts";
import { originOf } from "./export-origin.ts";
import { isExport } from "./rules.ts";
import type { Source } from "./source.ts";

/** What an export may have done to a source's episodes, beyond what its record gives digests for. */
export async function exportEffects(source: Source) {
  // A tool that changes the features writes the rows anew.
  const untouched = await isExport(source);
  const stated = source.exportRecord?.get("without");
  const names = Array.isArray(stated) ? stated.map(String) : [];
  return {
    leavesOut: (slot: string) =>
      untouched || names.some((name) => slot === name || slot === imagePathSlot(name)),
    /** It encodes a clip that a trim has cut between keyframes. */
    encodes: untouched && !source.exportRecord,
  };
}

/** An export of layout 1 only names its version, which this warehouse may have. */
async function knownOfNamed(source: Source, dataset: Dataset) {
  const origin = await originOf(source, dataset);
  return origin && knownOf(origin);
}

/** What the version that a source was exported from knew, if it is an export. */
export async function knownOfExport(source: Source, dataset: Dataset) {
  return knownOfRecord(source) ?? ifSound(knownOfNamed(source, dataset));
}

/** The same, as far as the export itself says it. */
export function knownOfRecord(source: Source): KnownEpisodes | undefined {
  const stated = source.exportRecord?.get(KNOWN_KEY);
  if (stated === undefined) return undefined;
  try {
    return new KnownEpisodes(decodeKnown(Buffer.from(`${stated}`, "base64"), true));
  } catch (cause) {
    const { name } = source.recording;
    throw new CorruptDataError("EXPORT_RECORD_DAMAGED", `${KNOWN_KEY} of ${name} cannot be read`, {
      file: "meta/reelhouse.json",
      hint: "export again; without that key the folder is read, but says nothing of deleted episodes",
      cause,
    });
  }
}

/** The contents that episodes have had on the dataset's other branches. */
export async function knownOfOtherBranches({ dataset, stored }: OpenedVersion) {
  let all = KnownEpisodes.NONE;
  for (const head of (await dataset.heads()).values()) {
    if (head.id === stored.id) continue;
    const other = await ifSound(OpenedVersion.open(dataset, head).then(knownWithoutRows));
    if (other) all = all.withFormsOf(other);
  }
  return all;
}
