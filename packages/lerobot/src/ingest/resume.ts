import { createHash } from "node:crypto";
import {
  hasCode,
  InvalidInputError,
  type ObjectStore,
  ReelhouseError,
  StorageError,
} from "@reelhouse/io";
import { openSource } from "@reelhouse/lerobot-folder";
import type { Staging } from "@reelhouse/table-core/versions";
import type { AppendOptions } from "../options.ts";
import { publishChange } from "../publish/publish.ts";
import { type Destination, destinationOf } from "../version/branch.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { type IngestOperation, ingestSources } from "./ingest.ts";
import { bytesOf, checkTaskBytes, DIRECT, type JobRunner, StagedRunner } from "./runner.ts";
import type { Source } from "./source.ts";
import { SourceReader } from "./source-reader.ts";
import type { WatchMemory } from "./watch-memory.ts";

const JOB_BYTES = 32 << 20;
/** A twin of this run may end the staging that they share. */
const ATTEMPTS = 3;

export const isStagingEnded = (error: unknown): error is ReelhouseError =>
  error instanceof ReelhouseError && error.code === "STAGING_ENDED";

/**
 * The operation of a source's staging, which may have only letters. It tells a rerun its own staging
 * without joining the others, whose heartbeats that would renew.
 */
function operationFor(location: string): string {
  const hash = createHash("sha256").update(location).digest().subarray(0, 20);
  return `copy-${String.fromCharCode(...hash.map((byte) => 97 + (byte % 26)))}`;
}

/** Whether the same command may well succeed later, and the staged files are not in its way. */
function isWorthResuming(error: unknown, signal: AbortSignal | undefined): boolean {
  if (signal?.aborted) return true;
  return error instanceof StorageError && !["DISK_FULL", "SOURCE_CHANGED"].includes(error.code);
}

/** Stages a source's jobs where a rerun finds them, unless they are too few to be worth it. */
class ResumingRunner {
  /** Set if the last attempt has used the staging. */
  staged: StagedRunner | undefined;
  #staging: Staging | undefined;
  readonly #operation: string;
  readonly #jobBytes: number;

  constructor(location: string, jobBytes: number) {
    this.#operation = operationFor(location);
    this.#jobBytes = jobBytes;
  }

  /** The runner for one attempt. It finds the jobs that those before it have staged. */
  to(destination: Destination): JobRunner {
    const jobBytes = this.#jobBytes;
    this.staged = undefined;
    const run: JobRunner["run"] = async (writer, hashed, jobs) => {
      if (bytesOf(jobs) <= jobBytes) return DIRECT.run(writer, hashed, jobs);
      this.#staging ??= await this.#join(destination, writer.work.signal);
      this.staged ??= new StagedRunner(this.#staging, jobBytes, true);
      return this.staged.run(writer, hashed, jobs);
    };
    return { jobBytes, run };
  }

  async end(how: "detach" | "abort"): Promise<void> {
    const staging = this.#staging;
    this.#staging = undefined;
    await staging?.[how]();
  }

  async #join({ dataset, branch, parent }: Destination, signal?: AbortSignal): Promise<Staging> {
    const operation = this.#operation;
    const rows = await dataset.pending();
    const earlier = rows.find((row) => row.operation === operation && row.branch === branch);
    if (earlier) return dataset.attach(earlier.id, { signal });
    return dataset.stage({ operation, branch, startAt: parent, signal });
  }
}

function withResumption(outcome: Outcome, bytes = 0): Outcome {
  if (bytes === 0) return outcome;
  const message = `resumed: an earlier run had copied ${(bytes / 1e6).toFixed(1)} MB`;
  return { ...outcome, warnings: [...outcome.warnings, { code: "COPY_RESUMED", message }] };
}

/** What an append comes to that has no episode to look at. */
async function nothingSaved(ref: Ref, name: string, options: AppendOptions): Promise<Outcome> {
  const plan = async () => ({ unchanged: `${name} has no new episode` });
  return publishChange(await destinationOf(ref, options), { operation: "append", plan }, options);
}

export interface FolderContext {
  /** What messages call a store. */
  readonly name?: string | undefined;
  /** Of a watch. */
  readonly memory?: WatchMemory | undefined;
}

/** Imports or appends one folder in this process. */
export async function ingestFolder(
  operation: IngestOperation,
  from: string | ObjectStore,
  ref: Ref,
  options: AppendOptions,
  { name: given, memory }: FolderContext = {},
): Promise<Outcome> {
  const jobBytes = checkTaskBytes(options.taskBytes ?? JOB_BYTES);
  // A wrong ref is found before the folder is read. The head is taken after it.
  const { parent } = await destinationOf(ref, options);
  const store = typeof from === "string" ? await openSource(from) : from;
  const name = typeof from === "string" ? from : (given ?? store.uri(""));
  const appends = operation === "append";
  // Salvage also rescues an episode whose save was cut short, which a watch must wait for.
  const saved = appends && (!options.salvage || memory !== undefined);
  const reading = { ...options, name, saved, results: memory?.results };
  const reader = new SourceReader(store, ref.dataset, reading);
  const runner = new ResumingRunner(store.uri(""), jobBytes);
  const publish = async (source: Source) => {
    const destination = await destinationOf(ref, options);
    for (let attempt = 1; ; attempt++) {
      try {
        return await ingestSources(
          operation,
          destination,
          [source],
          runner.to(destination),
          options,
        );
      } catch (error) {
        if (!isStagingEnded(error) || attempt === ATTEMPTS) throw error;
        await runner.end("abort");
      }
    }
  };
  const ingestOnce = async () => {
    const whole = await reader.read();
    const unseen = memory ? await memory.unseen(whole) : whole;
    if (!unseen) return nothingSaved(ref, name, options);
    // A dry run and a refusal name episodes, which only the whole folder numbers as the user does.
    if (unseen === whole || options.dryRun) return publish(whole);
    return publish(unseen).catch((error: unknown) => {
      if (error instanceof InvalidInputError) return publish(whole);
      throw error;
    });
  };
  const ingest = async (): Promise<Outcome> => {
    try {
      return await ingestOnce();
    } catch (error) {
      if (appends && (await reader.isWorthRereading(error))) return ingest();
      const justStarted = appends && parent && !memory && hasCode(error, "DATASET_EMPTY");
      if (justStarted) return nothingSaved(ref, name, options);
      throw error;
    }
  };
  try {
    const outcome = await ingest();
    const { staged } = runner;
    // Publishing has ended the staging that it used.
    await runner.end(outcome.published && staged ? "detach" : "abort");
    memory?.settle();
    return withResumption(outcome, staged?.reusedBytes);
  } catch (error) {
    await runner.end(isWorthResuming(error, options.signal) ? "detach" : "abort");
    throw error;
  } finally {
    await reader.close();
  }
}
