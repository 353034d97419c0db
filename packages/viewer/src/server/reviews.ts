import { ConflictError } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import {
  type DatasetVersion,
  type EpisodeEdit,
  type MergeConflict,
  MergeConflictError,
  type Outcome,
  type Warehouse,
} from "@reelhouse/lerobot";
import { type Change, type ChangeList, keyOf, type Published, updated } from "../changes.ts";
import type { Conflict, Failure } from "../messages.ts";
import { Recent } from "../recent.ts";
import { noSuchAddress } from "./api.ts";
import { versionOf } from "./overview.ts";
import { json, type Reply } from "./reply.ts";
import { changeOf, type Fields, listIn, textIn, updateOf } from "./requests.ts";
import type { Place, Review, ReviewFiles } from "./review-files.ts";

function editOf({ episode: _, ...change }: Change): EpisodeEdit {
  if (change.kind === "label") {
    return { ...change, value: change.value === null ? null : { parse: change.value } };
  }
  if (change.kind !== "trim") return change;
  const { length: __, ...trim } = change;
  return trim;
}

function keyOfConflict({ kind, episodeId = "", name }: MergeConflict): string {
  const edit = kind === "label" || kind === "task" ? kind : kind === "frames" ? "trim" : "delete";
  return keyOf({ episodeId, kind: edit, name });
}

function conflictReply({ code, conflicts }: MergeConflictError, head: DatasetVersion): Reply {
  const explained = conflicts.map((conflict): [string, Conflict] => {
    const { kind, message, episodeIndex: episode } = conflict;
    // A trim's frames are not those of the head.
    const overrides = kind !== "frames" && episode !== undefined;
    const again = overrides ? { madeOn: head.id, episode } : undefined;
    return [keyOfConflict(conflict), { message, again }];
  });
  const failure: Failure = {
    code,
    message: `nothing was published: ${head.branch} is now at version ${head.sequence}, which conflicts with ${counted(conflicts.length, "change")}`,
    conflicts: Object.fromEntries(explained),
  };
  return { ...json(failure), status: 409 };
}

const headOf = ({ dataset, branch }: Place) => `${dataset}@${branch}`;

const listOf = ({ spent: _, ...list }: Review): ChangeList => list;

function publishedOf({ version, published, warnings }: Outcome, review: Review): Published {
  if (!version) throw noSuchAddress();
  return {
    list: listOf(review),
    version: versionOf(version),
    isNew: published,
    warnings: warnings.filter(({ code }) => code !== "FILES_COPIED").map(({ message }) => message),
  };
}

const listChanged = () =>
  new ConflictError("CHANGES_DIFFER", "the list of changes is no longer the one that you saw", {
    hint: "another tab has changed it; look at it again",
  });

/** Keeps the lists of changes and publishes them. It alone writes to the warehouse. */
export class Reviews {
  readonly #warehouse: Warehouse;
  readonly #files: ReviewFiles;
  /** A request that is repeated, as by a double click, gets the first one's answer. */
  readonly #answers = new Recent<Published>(8);
  #last: Promise<unknown> = Promise.resolve();

  constructor(warehouse: Warehouse, files: ReviewFiles) {
    this.#warehouse = warehouse;
    this.#files = files;
  }

  #placeOf([, dataset = "", branch, ...rest]: readonly string[]): Place {
    if (!/^\w[\w.-]*$/.test(dataset) || !branch || rest.length > 0) throw noSuchAddress();
    return { location: this.#warehouse.location, dataset, branch };
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Resolves once every write so far has ended. */
  async idle(): Promise<void> {
    await this.#last;
  }

  async read(parts: readonly string[]): Promise<Reply> {
    return json(listOf(await this.#files.read(this.#placeOf(parts))));
  }

  async write(parts: readonly string[], body: Fields): Promise<Reply> {
    const place = this.#placeOf(parts);
    const once = (work: (review: Review) => Promise<Published>) => {
      const revision = textIn(body, "revision");
      return this.#answers.get(`${parts} ${revision}`, () =>
        this.#inTurn(async () => {
          const review = await this.#files.read(place);
          if (review.revision !== revision) throw listChanged();
          return work(review);
        }),
      );
    };
    switch (parts[0]) {
      case "changes":
        return json(await this.#inTurn(() => this.#update(place, body)));
      case "check": {
        const edit = editOf(changeOf(body.change));
        // Whether it fits the head is for the publish to say.
        await this.#warehouse.edit(headOf(place), [edit], { dryRun: true }).catch((error) => {
          if (!(error instanceof MergeConflictError)) throw error;
        });
        return json({});
      }
      case "publish": {
        const message = textIn(body, "message").trim() || undefined;
        try {
          return json(await once((review) => this.#publish(place, review, message)));
        } catch (error) {
          if (!(error instanceof MergeConflictError)) throw error;
          return conflictReply(error, (await this.#warehouse.open(headOf(place))).version);
        }
      }
      case "undo":
        return json(await once((review) => this.#undo(place, review)));
      default:
        throw noSuchAddress();
    }
  }

  async #update(place: Place, body: Fields): Promise<ChangeList> {
    const updates = listIn(body, "updates").map(updateOf);
    const review = await this.#files.read(place);
    const changes = updated(review.changes, updates);
    return listOf(await this.#files.write(place, { ...review, changes }));
  }

  async #publish(place: Place, review: Review, message: string | undefined): Promise<Published> {
    const edits = review.changes.map(editOf);
    const outcome = await this.#warehouse.edit(headOf(place), edits, { message });
    const { published, version } = outcome;
    const last = published && version && { published: versionOf(version), spent: review.changes };
    return publishedOf(
      outcome,
      await this.#files.write(place, { ...review, ...last, changes: [] }),
    );
  }

  async #undo(place: Place, { published, spent, changes }: Review): Promise<Published> {
    if (!published) throw listChanged();
    const outcome = await this.#warehouse.undo(`${place.dataset}@${published.id}`);
    const review = await this.#files.write(place, { changes: updated(spent, changes), spent: [] });
    return publishedOf(outcome, review);
  }
}
