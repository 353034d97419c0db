import type { VideoEncoder } from "@reelhouse/media/node";
import type { RecordBatch } from "apache-arrow";
import type { Clip, Recording } from "../model/recording.ts";
import type { Warning, WorkOptions } from "../model/work.ts";

export type ExportFormat = "v3.0" | "v2.1";

/** Hears of the episodes that a folder holds otherwise than the recording does. */
export interface RewriteLog {
  /** A clip has been encoded into the MP4 at `path`. Its episode's rows come later. */
  addClip(use: { episode: number; clip: Clip; length: number }, path: string): Promise<void>;
  /** `beforeRetiming` are the recording's rows, if those that were written have other timestamps. */
  add(episode: number, written: () => RecordBatch, beforeRetiming: RecordBatch | undefined): void;
  /** Keys for `meta/reelhouse.json`. */
  encode(): Record<string, unknown>;
}

/** @internal What an export to `s3://` or `hf://` needs beside the recording. */
export interface RemoteOptions {
  readonly version: { readonly dataset: string; readonly id: string; readonly sequence: number };
  /** Whether a version that the Hub holds is one of this dataset. */
  isOwnVersion(id: string): Promise<boolean>;
  readonly force: boolean;
  readonly public: boolean;
  readonly filesPerCommit?: number | undefined;
}

/** What an export has left on the Hub. */
export interface HubPublication {
  /** The repository's page. */
  readonly url: string;
  readonly commit: string;
  /** The tag that LeRobot loads, which names `commit`. */
  readonly tag: string;
  readonly private: boolean;
  /** Of the files that were new or had changed. */
  readonly changedBytes: number;
}

export interface WriteFolderOptions extends WorkOptions {
  /** `v3.0` by default. `v2.1` is for LeRobot 0.3.3, openpi and GR00T. */
  readonly format?: ExportFormat | undefined;
  /** @internal Reflinks or hard-links the videos that allow it, instead of copying them. */
  readonly link?: boolean | undefined;
  /** @internal With `link`: lays out and checks the videos as without it, and links the whole ones. */
  readonly plainLayout?: boolean | undefined;
  /** @internal For a remote recording: with `link`, videos are fetched into this folder once, by checksum. */
  readonly cache?: string | undefined;
  /** For the clips that must be encoded. By default, whichever of node-av and ffmpeg are installed. */
  readonly encoders?: readonly VideoEncoder[] | undefined;
  /** @internal With this and `origin`, the folder may be in a bucket or on the Hub. */
  readonly remote?: RemoteOptions | undefined;
  /** @internal The numbers by which a refusal names the episodes. By default, their positions. */
  readonly numbers?: readonly number[] | undefined;
  /** @internal Called with the recording as it will be written. */
  readonly logRewrites?: ((recording: Recording) => RewriteLog) | undefined;
  /** @internal Where the recording came from, as plain JSON data. It goes into `meta/reelhouse.json`. */
  readonly origin?: Readonly<Record<string, unknown>> | undefined;
}

export interface ExportReport {
  /** An absolute path, or an address. */
  readonly folder: string;
  readonly format: ExportFormat;
  readonly episodes: number;
  readonly frames: number;
  /** Bytes written. A linked video counts for none. */
  readonly bytes: number;
  readonly videos: {
    /** MP4s that were copied as they are. */
    readonly copied: number;
    readonly linked: number;
    /** MP4s that were cut or joined by packet copy. */
    readonly cut: number;
    /** MP4s that were encoded anew, since their packets could not give each row its frame. */
    readonly encoded: number;
    /** Frames that no episode uses, and that keyframes or a link kept in the files. */
    readonly extraFrames: number;
  };
  readonly hub?: HubPublication;
  readonly warnings: readonly Warning[];
}
