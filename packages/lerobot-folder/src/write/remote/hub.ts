import { BytesSink } from "@reelhouse/io";
import { type Addition, HubRepository } from "@reelhouse/io/hub";
import { counted } from "@reelhouse/io/words";
import { CARD_PATH, cardFile, MAX_CARD_BYTES, readCard, versionBlock } from "../../model/card.ts";
import type { Info } from "../../model/info.ts";
import { formatJson, isJsonObject, parseJson } from "../../model/json.ts";
import type { Recording } from "../../model/recording.ts";
import { lerobotRevision } from "../../read/hub.ts";
import { cardWithInfo } from "../card.ts";
import { infoText } from "../info.ts";
import type { HubPublication, RemoteOptions } from "../options.ts";
import { ORIGIN_FILE } from "../other-files.ts";
import type { Output } from "../output.ts";
import { type Staging, scratchFolder } from "../staging.ts";
import { cardInvalid } from "./front-matter.ts";
import { mergeCards } from "./hub-card.ts";
import {
  encodePublished,
  foreignContent,
  foreignFiles,
  isManaged,
  isPublished,
  PUBLISHED_KEY,
  type Published,
  readLastPublish,
  shortId,
} from "./hub-record.ts";
import { HubSpool } from "./hub-spool.ts";

/** The Hub takes 25,000 large files in a commit, and 1 GB of others. */
const [COMMIT_FILES, COMMIT_BYTES] = [24_000, 256 << 20];
const ATTRIBUTES = ".gitattributes";

function inCommits(additions: readonly Addition[], limit: number): Addition[][] {
  const commits: Addition[][] = [[]];
  let bytes = 0;
  for (const addition of additions) {
    if (commits.at(-1)?.length === limit || bytes > COMMIT_BYTES) {
      commits.push([]);
      bytes = 0;
    }
    commits.at(-1)?.push(addition);
    bytes += addition.line.length;
  }
  return commits;
}

/** Reads the last publish and the refs, and refuses what only `force` may replace. */
async function survey(repository: HubRepository, tag: string, options: RemoteOptions) {
  const last = await readLastPublish(repository);
  const refs = await repository.api.refs();
  if (options.force) return { last, refs };
  if (last && !(await options.isOwnVersion(last.versionId))) {
    const version = `version ${last.versionId} of ${JSON.stringify(last.dataset)}`;
    throw foreignContent(repository, `${version}, which ${options.version.dataset} has never had`);
  }
  const foreign = foreignFiles(repository, last);
  if (foreign.length > 0) throw foreignContent(repository, foreign);
  if (refs.branches.has(tag))
    throw foreignContent(repository, `a branch ${tag}, which LeRobot loads`);
  return { last, refs };
}

/** Refuses one that is not valid, before a repository is made for it. */
async function ownCard({ files }: Recording): Promise<Uint8Array | undefined> {
  if (files.some(({ path, size }) => path === CARD_PATH && size > MAX_CARD_BYTES)) {
    throw cardInvalid(CARD_PATH, `has more than ${MAX_CARD_BYTES >> 20} MiB`);
  }
  const card = await readCard(files);
  mergeCards(card, { bytes: undefined, uri: CARD_PATH });
  return card;
}

function versionText({ version }: RemoteOptions, info: Info): string {
  const totals = `${counted(info.totalEpisodes, "episode")} and ${counted(info.totalFrames, "frame")}`;
  const name = `\`${version.dataset}@${version.sequence}\`, version \`${version.id}\``;
  return `Published with Reelhouse from ${name}: ${totals}, as LeRobot ${info.codebaseVersion}.`;
}

/**
 * Uploads files as they are written, and then commits them and moves the tag that LeRobot loads.
 * Until the commit nothing in the repository changes, and until the tag nothing for LeRobot.
 */
export async function stageOnHub(
  location: string,
  { recording, info }: { readonly recording: Recording; readonly info: Info },
  options: RemoteOptions,
  signal: AbortSignal,
): Promise<Staging> {
  const own = await ownCard(recording);
  const repository = await HubRepository.open(location, options.public ? "public" : "private");
  const target = `hf://datasets/${repository.name}`;
  const tag = info.codebaseVersion;
  const { last, refs } = await survey(repository, tag, options);
  const onHub = { bytes: await repository.read(CARD_PATH), uri: `${target}/${CARD_PATH}` };
  const card = mergeCards(own, onHub, last?.card);
  const scratch = await scratchFolder();
  const spool = new HubSpool(repository, scratch.path, signal, (path, id) => {
    if (options.force || path === CARD_PATH || isPublished(path, id, last)) return;
    throw foreignContent(repository, [path]);
  });
  const origin = new BytesSink(ORIGIN_FILE);
  const isListed = (path: string) => ![CARD_PATH, ATTRIBUTES, ORIGIN_FILE].includes(path);

  async function writeCard(): Promise<void> {
    const bytes = Buffer.from(card.text + versionBlock(versionText(options, info)));
    const updated = await cardWithInfo([cardFile(bytes)], infoText(recording, info));
    const sink = await spool.create(CARD_PATH);
    await sink.write((updated && (await readCard([updated]))) ?? bytes);
    await sink.close();
  }

  /** The export's own record with the list of files. */
  async function uploadRecord(files: Published["files"]): Promise<Addition[]> {
    const json = parseJson(new TextDecoder().decode(origin.bytes()), ORIGIN_FILE);
    const record = new Map(isJsonObject(json) ? json : []);
    record.set(PUBLISHED_KEY, encodePublished({ files, card: card.digests }));
    const blob = new Blob([`${formatJson(record, 4)}\n`]);
    return repository.upload(new Map([[ORIGIN_FILE, blob]]), signal);
  }

  async function commitAll(): Promise<void> {
    const written = [...spool.ids].filter(([path]) => isListed(path));
    const files = new Map(written.map(([path, id]) => [path, shortId(id)]));
    const managed = [...repository.files].filter(
      ([path]) => isListed(path) && isManaged(path, last),
    );
    const stale = managed.flatMap(([path]) => (files.has(path) ? [] : path));
    const { dataset, sequence, id } = options.version;
    const summary = `Publish ${dataset}@${sequence} (${id})`;
    const commits = inCommits(spool.additions, options.filesPerCommit ?? COMMIT_FILES);
    const final = [...(commits.pop() ?? []), ...(await uploadRecord(files))];
    if (commits.length > 0) {
      // After a kill between the commits, the next try must find nothing foreign.
      const both = new Map(files);
      for (const [path, file] of repository.files) {
        if (files.has(path) || (isListed(path) && isManaged(path, last)))
          both.set(path, `${shortId(file.id)} ${files.get(path) ?? ""}`.trim());
      }
      commits[0]?.push(...(await uploadRecord(both)));
    }
    for (const [at, additions] of commits.entries()) {
      signal.throwIfAborted();
      await repository.commit(`${summary}, part ${at + 1}`, additions, []);
    }
    signal.throwIfAborted();
    const changed = final.filter(({ path, id }) => id !== repository.files.get(path)?.id);
    if (changed.length + stale.length > 0) await repository.commit(summary, changed, stale);
  }

  function warnOf(output: Output): void {
    if (card.joined) {
      const message =
        "the dataset's card and the Hub's both had new text, so the card now has both";
      output.warn("CARD_MERGED", message, `read it at ${repository.url}`, CARD_PATH);
    }
    if (options.public && repository.isPrivate) {
      const message = `${repository.name} stays private: --public counts only for a new repository`;
      const hint = `its history has all earlier publishes; to show them, go to ${repository.url}/settings`;
      output.warn("HUB_STAYS_PRIVATE", message, hint);
    }
    const other = lerobotRevision([...refs.tags.keys()].filter((name) => !name.startsWith(tag)));
    if (other) {
      const message = `the tag ${other} still has an earlier state, which some LeRobots load`;
      output.warn(
        "HUB_TAG_OLDER",
        message,
        "publish in that format too, or delete the tag on the Hub",
      );
    }
  }

  return {
    target,
    path: scratch.path,
    async create(path) {
      if (path === ORIGIN_FILE) return origin;
      // The Hub keeps its attributes up itself, and the card is written last.
      const skipped = path === CARD_PATH || (path === ATTRIBUTES && repository.files.has(path));
      return skipped ? new BytesSink(path) : spool.create(path);
    },
    async commit(output): Promise<HubPublication> {
      await writeCard();
      await spool.flush();
      await commitAll();
      // From here on, Ctrl-C would only leave the tag behind.
      if (refs.branches.has(tag)) await repository.deleteRef("branch", tag);
      await repository.moveTag(tag);
      await scratch.remove();
      warnOf(output);
      const { url, head: commit, isPrivate } = repository;
      return { url, commit, tag, private: isPrivate, changedBytes: spool.changedBytes };
    },
    discard: scratch.remove,
  };
}
