import { counted } from "@reelhouse/io/words";
import { episodesNamed, type Finding } from "../model/findings.ts";
import { videoKeys } from "../model/info.ts";
import type { Camera } from "../read/camera.ts";
import type { DataFile } from "../read/data-files.ts";
import { STATS_PATH } from "../read/documents.ts";
import type { EpisodeTable } from "../read/episode-entries.ts";
import { type Folder, INFO_PATH } from "../read/folder.ts";
import type { FolderPaths } from "../read/layout.ts";
import { isLitter } from "../read/other-files.ts";
import type { FoundEpisode } from "../read/placement.ts";

// LeRobot saves an episode in this order: its tasks, its rows, each camera's video, its entry in
// the episodes table, and the totals in info.json. So the episodes that info.json counts are whole.
// In v3.0 the last files of rows and of entries have no footer until the recorder finishes, and
// entries wait in memory, ten by default. In v2.1 the entry follows the totals.
// With batched encoding, videos come some episodes later.

const STAGED_FRAME = /^images\/(.+)\/episode[-_](\d+)\/frame[^/]*$/;

/** The marks that a recorder leaves on a folder until it has finished. */
export class RecorderState {
  /** The episodes with which a recorder went on after a crash, over the rows of the crashed session. */
  readonly resumedAt = new Set<number>();
  /** The episodes that it has overwritten so. */
  readonly overwritten: number[] = [];
  /** The episodes from this number on are not saved yet. */
  saved: number;
  readonly #folder: Folder;
  readonly #lastListed: number;
  readonly #justStarted: boolean;
  readonly #openFiles = new Set<string | undefined>();

  constructor(
    folder: Folder,
    layout: FolderPaths,
    table: EpisodeTable,
    lastFile: DataFile | undefined,
    episodes: readonly FoundEpisode[],
  ) {
    const { info, files } = folder;
    this.#folder = folder;
    this.saved = info.totalEpisodes;
    this.#lastListed = episodes.findLast(({ entry }) => entry)?.number ?? -1;
    this.#justStarted = this.saved === 0 && this.#lastListed < 0 && episodes.length <= 1;
    const last = episodes.at(-1);
    // The rows of v3.0 are closed before the table, and those of v2.1 are never open.
    if (table.openFile && last?.rows && last.number >= this.saved - 1) {
      this.#openFiles.add(table.openFile);
    }
    if (layout.perEpisode || !lastFile) return;
    const { path, damage, runs } = lastFile;
    const unclosed = damage?.code === "PARQUET_NO_FOOTER" || files.get(path) === 0;
    // The table is closed last, so a whole one that lists all these rows shows that the file was cut.
    const allListed = runs.every(({ episode = -1 }) => table.entries.has(episode));
    const inUse = episodes.some(({ entry }) => layout.stated(0, entry?.data) === path);
    if (unclosed ? table.whole && allListed && inUse : !this.#openFiles.size) return;
    const tables = [...files.keys()].filter(
      (name) => /^meta\/episodes\/.*\.parquet$/.test(name) && !isLitter(name),
    );
    if (unclosed) this.#openFiles.add(path).add(tables.at(-1));
    this.#findOverwritten(layout, episodes);
  }

  /** A resumed recorder numbers on from info.json, but writes to the files after the table's last. */
  #findOverwritten(layout: FolderPaths, episodes: readonly FoundEpisode[]): void {
    for (const [at, { number, rows }] of episodes.entries()) {
      const before = episodes[at - 1];
      if (!before?.entry?.data || number === before.number + 1) continue;
      const { chunk, file } = before.entry.data;
      const isLast = file + 1 === this.#folder.info.chunksSize;
      const next = isLast ? { chunk: chunk + 1, file: 0 } : { chunk, file: file + 1 };
      const opensFile = rows?.runs[0]?.start === 0 && rows.file.path === layout.stated(0, next);
      if (!opensFile || number > this.saved) continue;
      this.resumedAt.add(number);
      for (let lost = before.number + 1; lost < number; lost++) this.overwritten.push(lost);
    }
  }

  /** Counts the last episodes as unsaved, where their frames are still pictures. */
  findUnencoded(episodes: readonly FoundEpisode[], cameras: ReadonlyMap<string, Camera>): void {
    const keys = videoKeys(this.#folder.info);
    const staged = new Set<number>();
    for (const path of this.#folder.files.keys()) {
      const [, camera = "", number] = STAGED_FRAME.exec(path) ?? [];
      if (keys.includes(camera)) staged.add(Number(number));
    }
    for (const episode of episodes.toReversed()) {
      if (episode.number !== this.saved - 1 || !staged.has(episode.number)) continue;
      if (keys.some((key) => !cameras.get(key)?.clips.has(episode))) this.saved--;
    }
  }

  get isUnfinished(): boolean {
    const { totalEpisodes } = this.#folder.info;
    return this.#openFiles.size > 0 || this.saved < totalEpisodes || this.#justStarted;
  }

  /** Whether a finding says no more than that the recorder has not finished. */
  explains({ code, message, file, episode }: Finding): boolean {
    if (this.saved === 0 || (episode !== undefined && episode >= this.saved)) return true;
    if (code === "FILE_LEFT_OUT") return message.includes("staged by the recorder");
    if (code === "FILE_UNUSED") return true;
    if (this.#openFiles.size === 0) return false;
    if (episode !== undefined) return code === "EPISODE_NOT_LISTED" && episode > this.#lastListed;
    const isOpen = file !== undefined && this.#openFiles.has(file);
    if (code === "FILE_DAMAGED") {
      return file === STATS_PATH || (isOpen && this.#folder.files.get(file) === 0);
    }
    return code === "EPISODES_TABLE_MISSING" || (code === "PARQUET_NO_FOOTER" && isOpen);
  }

  /** Puts its own warnings in the place of the findings that it explains. */
  excuse(kept: number): void {
    const { findings, info, name } = this.#folder;
    findings.remove((finding) => this.explains(finding));
    const unencoded = info.totalEpisodes - this.saved;
    const waiting = unencoded > 0 ? `, and ${unencoded} more whose video is not encoded yet` : "";
    const message = `${name} is being recorded, or was interrupted: it has ${counted(kept, "saved episode")}${waiting}`;
    findings.warn("RECORDING_UNFINISHED", message);
    if (this.overwritten.length === 0) return;
    const lost = `the recorder, resumed after a crash, has written over ${episodesNamed(this.overwritten)}`;
    findings.warn("TOTALS_WRONG", lost, { file: INFO_PATH });
  }
}
