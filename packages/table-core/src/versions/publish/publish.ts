import { hasCode, ReelhouseError } from "@reelhouse/io";
import type { Published, PublishOptions, WriteResult } from "../group.ts";
import type { PendingVersion } from "../pending.ts";
import type { GroupTables } from "../tables.ts";
import { tryUpdatingRefTags } from "../upkeep/ref-tags.ts";
import { tryJoiningSideBranches } from "../upkeep/side-branches.ts";
import { type Attempt, checkAttempt } from "./attempt.ts";
import { commitFrames, pin } from "./frames.ts";
import { commitMetadata } from "./metadata.ts";
import { pendingVersion } from "./pending-version.ts";
import { describe, markReady } from "./ready.ts";
import { validate } from "./validate.ts";
import { Writer, type WriterOptions } from "./writer.ts";

const MAX_ATTEMPTS = 1000;
const [MIN_SLOT_MS, MAX_SLOTS, MAX_WAIT_MS] = [100, 16, 20_000];

/**
 * Reserve, write, commit frames, pin, validate, commit metadata, mark ready. No reader sees the
 * version before the last step, whose commit alone decides a race.
 */
export async function publish<Column extends string, Result extends WriteResult<Column>>(
  tables: GroupTables,
  options: PublishOptions & WriterOptions,
  write: (version: PendingVersion<Column>, attempt: Attempt<Column>) => Promise<Result>,
): Promise<Published<Result>> {
  options.signal?.throwIfAborted();
  const writer = new Writer(tables, options);
  let result: Result | undefined;
  try {
    await writer.reserve();
    for (;;) {
      const attempt = await writer.onHead<Column>();
      if (!attempt) continue;
      try {
        result = await write(pendingVersion(attempt), attempt);
        const { written } = result;
        if (!written) return { ...result, version: await writer.abort() };
        const row = describe(attempt, written.row);

        const frames = await commitFrames(attempt, written.frames);
        await pin(attempt, frames);
        const valid = await validate(attempt, frames);
        const metadata = await commitMetadata(attempt, written, valid);
        const version = await markReady(attempt, frames, metadata.contents, row);

        await writer.close(metadata.ownPaths);
        const joined = version.secondParentId ? await tryJoiningSideBranches(tables) : [];
        const refs = [version.branch, ...version.names, ...joined];
        // A transfer does so once, for all of its versions.
        if (!options.arrival) await tryUpdatingRefTags(tables, refs);
        return { ...result, version };
      } catch (error) {
        const cause = await rootCause(attempt, error);
        const mayRetry = options.onHeadMoved !== "fail" && attempt.number < MAX_ATTEMPTS;
        if (!hasCode(cause, "HEAD_MOVED") || !mayRetry) throw cause;
      }
      await backOff(attempt);
    }
  } catch (error) {
    // The commit that marks it ready may have gone through, and only its reply been lost.
    const version = await (options.arrival ? writer.suspend(error) : writer.abort());
    if (version && result) return { ...result, version };
    throw writer.inDoubt ? error : withoutDoubt(error);
  }
}

/** A file that went missing is only a symptom if the writer was revoked or overtaken. */
async function rootCause(attempt: Attempt, error: unknown): Promise<unknown> {
  const symptoms = ["FILE_NOT_FOUND", "VERSION_DROPPED", "VERSION_INVALID"];
  if (!(error instanceof ReelhouseError) || !symptoms.includes(error.code)) return error;
  return checkAttempt(attempt).then(
    () => error,
    (reason: unknown) => reason,
  );
}

/** Only the last commit publishes, so the outcome of any other does not matter to the caller. */
function withoutDoubt(error: unknown): unknown {
  const unconfirmed = hasCode(error, "COMMIT_OUTCOME_UNKNOWN") && error.cause instanceof Error;
  return unconfirmed ? error.cause : error;
}

/**
 * Waits a random while. Rivals get out of each other's way only if the window holds many attempts,
 * however long one takes on this store. The first is no measure of that: it copies the video.
 */
function backOff({ tables: { environment }, number, startedAt, signal }: Attempt): Promise<void> {
  const lasted = number > 1 ? environment.now() - startedAt : 0;
  const window = Math.max(MIN_SLOT_MS, lasted) * Math.min(MAX_SLOTS, 2 ** number);
  return environment.sleep(environment.random() * Math.min(MAX_WAIT_MS, window), signal);
}
