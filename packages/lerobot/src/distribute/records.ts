import { CorruptDataError } from "@reelhouse/io";
import type { Staging } from "@reelhouse/table-core/versions";
import type { InputRecord, JobRecord, WriterRecord } from "../ingest/job-record.ts";
import type { SourceFile } from "../ingest/source-files.ts";
import type { Answer } from "../layout/identity/form.ts";

// A plan is a staging with the records below, as JSON. The staging checksums each, and only a release
// of the same `FORMAT` reads them, so their shape is taken on trust.

/** Raise it with any change to the records, or to what a task writes for them. */
export const FORMAT = 3;
export const OPERATION = "plan";
/** Saved last: a plan without it was never finished. */
export const HEADER = "plan";

export interface Header {
  readonly format: number;
  /** Milliseconds since the epoch. */
  readonly createdAt: number;
  readonly append: boolean;
  readonly salvage: boolean;
  readonly restore: boolean;
  readonly changed?: Answer | undefined;
  readonly taskBytes: number;
  /** The version that the plan was made on. */
  readonly parentId: string | undefined;
  /** What the user called each source, and where every machine finds it. */
  readonly sources: readonly { readonly name: string; readonly location: string }[];
  readonly change: string;
  readonly totalEpisodes: number;
  readonly totalFrames: number;
  readonly bytes: number;
  /** For each task, the name of its result. */
  readonly keys: readonly string[];
}

/** A source as the plan found it, for the commit. */
export interface Survey {
  readonly files: readonly SourceFile[];
  /** By episode and camera, the digests that the plan has had to read video for. */
  readonly digests: readonly (readonly [number, string, string])[];
}

/** By their stored names. A plan's task is one `CopyJob`. */
interface Records {
  readonly [HEADER]: Header;
  readonly target: WriterRecord;
  readonly [job: `task-${number}`]: JobRecord & { readonly source: number };
  readonly [input: `supply-${number}`]: InputRecord;
  readonly [survey: `survey-${number}`]: Survey;
}

export async function saveRecord<Name extends keyof Records>(
  staging: Staging,
  name: Name,
  record: Records[Name],
): Promise<void> {
  await staging.save(name, {
    segments: [],
    data: new TextEncoder().encode(JSON.stringify(record)),
  });
}

export async function findRecord<Name extends keyof Records>(
  staging: Staging,
  name: Name,
): Promise<Records[Name] | undefined> {
  const saved = await staging.load(name);
  return saved && JSON.parse(new TextDecoder().decode(saved.data));
}

export async function loadRecord<Name extends keyof Records>(
  staging: Staging,
  name: Name,
): Promise<Records[Name]> {
  const record = await findRecord(staging, name);
  if (record) return record;
  throw new CorruptDataError("PLAN_DAMAGED", `the plan ${staging.id} lacks its record "${name}"`, {
    hint: "`reelhouse abandon` it, and plan again",
  });
}
