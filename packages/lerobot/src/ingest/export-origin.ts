import { listGroups } from "@reelhouse/table-core/versions";
import { OpenedVersion } from "../version/opened.ts";
import { type Dataset, openDataset } from "../version/version.ts";
import type { Source } from "./source.ts";

/** The version that a source was exported from, if the warehouse of this dataset has it. */
export async function originOf({ exportRecord }: Source, { store }: Dataset) {
  const [name, id] = [exportRecord?.get("dataset"), exportRecord?.get("version_id")];
  if (typeof name !== "string" || !(await listGroups(store)).includes(name)) return undefined;
  const dataset = openDataset(store, name);
  const version = (await dataset.versions()).find((one) => one.id === id);
  return version && OpenedVersion.open(dataset, version);
}
