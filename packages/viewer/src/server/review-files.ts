import { createHash, randomUUID } from "node:crypto";
import { access, constants, mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { CorruptDataError, hasCode, StorageError } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import type { Change, ChangeList } from "../changes.ts";
import { changeOf, fieldsOf, listIn, textIn } from "./requests.ts";

/** The branch that a review is of. */
export interface Place {
  readonly location: string;
  readonly dataset: string;
  readonly branch: string;
}

export interface Review extends ChangeList {
  /** The changes that `published` was made of. An undo puts them back on the list. */
  readonly spent: readonly Change[];
}

function usualFolder(): string {
  const state = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return join(state, "reelhouse", "reviews");
}

function nameOf({ location, dataset, branch }: Place): string {
  const hash = createHash("sha256").update(JSON.stringify([location, dataset, branch]));
  return `${dataset}-${hash.digest("hex").slice(0, 16)}.json`;
}

/**
 * Unpublished changes, one file for each branch. A browser's storage would lose them with the port,
 * and the cache may be cleared.
 */
export class ReviewFiles {
  readonly #store: FileStore;

  static async open(folder = usualFolder()): Promise<ReviewFiles> {
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await access(folder, constants.W_OK);
    } catch (cause) {
      throw new StorageError("REVIEW_FOLDER_UNWRITABLE", "unpublished changes cannot be kept", {
        file: folder,
        hint: "set XDG_STATE_HOME to a folder that you can write to",
        cause,
      });
    }
    return new ReviewFiles(new FileStore(folder));
  }

  private constructor(store: FileStore) {
    this.#store = store;
  }

  async read(place: Place): Promise<Review> {
    const name = nameOf(place);
    const bytes = await this.#store.read(name).catch((error) => {
      if (!hasCode(error, "FILE_NOT_FOUND")) throw error;
    });
    if (!bytes) return { revision: "", changes: [], spent: [] };
    try {
      const fields = fieldsOf(JSON.parse(Buffer.from(bytes).toString()), name);
      return {
        revision: textIn(fields, "revision"),
        changes: listIn(fields, "changes").map(changeOf),
        spent: listIn(fields, "spent").map(changeOf),
        published: fields.published as Review["published"],
      };
    } catch (cause) {
      throw new CorruptDataError("REVIEW_DAMAGED", "the list of unpublished changes is damaged", {
        file: this.#store.uri(name),
        hint: "move that file away to start an empty list",
        cause,
      });
    }
  }

  async write(place: Place, content: Omit<Review, "revision">): Promise<Review> {
    const [name, review] = [nameOf(place), { ...content, revision: randomUUID() }];
    await this.#store.put(name, Buffer.from(JSON.stringify({ ...place, ...review })));
    await this.#store.sync([name]);
    return review;
  }
}
