import { type Info, isImage, TIMED_LANGUAGE } from "@reelhouse/lerobot-folder/model";
import { type DataType, LargeBinary, type Schema, Utf8 } from "apache-arrow";
import { storedType } from "./stored-types.ts";

/** One column that a version needs in a table. Its name there may be another; see `ColumnMap`. */
export interface Slot {
  readonly name: string;
  readonly type: DataType;
  /** `values` lie in Parquet files, `image` in `.blob` files and `video` in `.video` packs. */
  readonly kind: "values" | "image" | "video";
}

/** A version's features, and the Arrow types of those that have a column in a LeRobot folder. */
export interface Features {
  readonly info: Info;
  readonly schema: Schema;
}

/** A trim of an episode's start makes these count anew. */
export const FROM_THE_START = ["frame_index", "timestamp", TIMED_LANGUAGE];

/** The slot that holds the file names of an image feature, whose own slot holds the bytes. */
export const imagePathSlot = (feature: string) => `${feature}/path`;

const imageOfPathSlot = (slot: string) => slot.replace(/\/path$/, "");

export function featureOfSlot(info: Info, slot: string): string {
  return info.features.has(slot) ? slot : imageOfPathSlot(slot);
}

/** The video and image features. */
export function cameraKeys(info: Info): string[] {
  return [...info.features]
    .filter(([, { dtype }]) => dtype === "video" || dtype === "image")
    .map(([name]) => name);
}

/** The columns of the frames table. */
export function frameSlots({ info, schema }: Features): Slot[] {
  const values = schema.fields.map(
    ({ name, type }): Slot =>
      isImage(info, name)
        ? { name: imagePathSlot(name), type: new Utf8(), kind: "values" }
        : { name, type: storedType(type), kind: "values" },
  );
  const cameras = cameraKeys(info).map((name): Slot => {
    return { name, type: new LargeBinary(), kind: isImage(info, name) ? "image" : "video" };
  });
  return [...values, ...cameras];
}

/** The columns of a companion table. */
export function companionSlots(schema: Schema): Slot[] {
  return schema.fields.map(({ name, type }) => ({ name, type: storedType(type), kind: "values" }));
}

/** The slot of a feature, or of an image feature's file names, after these features are renamed. */
export function renameSlot(slot: string, renames: ReadonlyMap<string, string>): string {
  const image = renames.get(imageOfPathSlot(slot));
  return renames.get(slot) ?? (image === undefined ? slot : imagePathSlot(image));
}

export const slotsOfKind = (slots: readonly Slot[], ...kinds: Slot["kind"][]) =>
  slots.filter(({ kind }) => kinds.includes(kind));
