// Chooses the one version of a run: for a resumed run, and for ranks that each ask by themselves.
import { createHash } from "node:crypto";
import { link, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ConflictError, hasCode, InvalidInputError, NotFoundError } from "@reelhouse/io";
import { ownerName, translateOsError } from "@reelhouse/io/node";
import type { Version } from "@reelhouse/table-core/versions";
import type { Ref } from "../version/version.ts";
import type { Pin } from "./arguments.ts";

/** Whether the ref means whatever is newest: a bare dataset or a branch. */
function follows({ version: part }: Ref, version: Version): boolean {
  return (
    part === undefined || ![version.id, `${version.sequence}`, ...version.names].includes(part)
  );
}

/** The checkpoint's version. The ref may have moved on from it, but may not name another. */
export async function resumedVersion(ref: Ref, { versionId }: Pin): Promise<Version> {
  const { dataset } = ref;
  const version = await dataset.resolve(versionId).catch((cause: unknown) => {
    if (!(cause instanceof NotFoundError) || cause.code === "DATASET_NOT_FOUND") throw cause;
    const message = `${dataset.name} does not have ${versionId}, which the checkpoint was trained on`;
    const hint = "name the dataset and --warehouse of the first run, or a copy with that version";
    throw new NotFoundError(cause.code, message, { hint, cause });
  });
  if (ref.version === undefined) return version;
  const named = await dataset.resolve(ref.version);
  const accepted = follows(ref, named) ? await dataset.log(named.id) : [named];
  if (accepted.some(({ id }) => id === versionId)) return version;
  const trained = `${dataset.name}@${version.sequence}`;
  throw new ConflictError(
    "CHECKPOINT_MISMATCH",
    `the checkpoint was trained on ${trained}, not on ${dataset.name}@${ref.version}`,
    { hint: `resume with ${trained}; to train on other data, start a new run with --policy.path` },
  );
}

/** The first of a launcher's children to get here decides for all. */
async function agreeWithSiblings(ref: Ref, versionId: string): Promise<string> {
  // A process id comes round again, but not with the same start time.
  const parent = await readFile(`/proc/${process.ppid}/stat`, "utf8").catch(() => "");
  const started = parent.slice(parent.lastIndexOf(")")).split(" ")[20];
  const { MASTER_PORT, TORCHELASTIC_RUN_ID } = process.env;
  const launch = [process.ppid, started, MASTER_PORT, TORCHELASTIC_RUN_ID];
  const asked = [ref.dataset.store.uri(""), ref.dataset.name, ref.version];
  const key = createHash("sha256")
    .update(JSON.stringify([launch, asked]))
    .digest("hex");
  const file = join(tmpdir(), `reelhouse-ranks-${key.slice(0, 24)}`);
  const offer = `${file}.${ownerName()}`;
  try {
    await writeFile(offer, versionId, { flag: "wx" });
    await link(offer, file).catch((error: unknown) => {
      if (!hasCode(error, "EEXIST")) throw error;
    });
    return await readFile(file, "utf8");
  } catch (error) {
    throw translateOsError(error, file);
  } finally {
    await rm(offer, { force: true });
  }
}

/** The options of accelerate, torchrun and DeepSpeed that count the machines. */
const SEVERAL_MACHINES = /(^| )--(num[-_]machines|nnodes|num_nodes)[= ](?!1(:1)?( |$))/;

/** The ref's version, and the same one for every rank if a launcher runs this once for each. */
export async function startingVersion(ref: Ref, launcher: readonly string[]): Promise<Version> {
  const version = await ref.dataset.resolve(ref.version);
  if (!follows(ref, version)) return version;
  const [ranks, here] = [Number(process.env.WORLD_SIZE), Number(process.env.LOCAL_WORLD_SIZE)];
  if (!SEVERAL_MACHINES.test(launcher.join(" "))) {
    if (!(here >= 1 && ranks > 1)) return version;
    if (ranks === here) return ref.dataset.resolve(await agreeWithSiblings(ref, version.id));
  }
  throw new InvalidInputError("REF_MOVES", "each machine of this run could find another head", {
    hint: `name the version, such as ${ref.dataset.name}@${version.sequence}`,
  });
}
