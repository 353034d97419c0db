import { getColumn } from "@reelhouse/arrow";
import type { RecordBatch } from "apache-arrow";
import { numbersOf } from "../model/column-values.ts";
import { STANDARD_FEATURES } from "../model/info.ts";
import { type PictureForm, pictureForm } from "../model/pictures.ts";
import type { Recording } from "../model/recording.ts";
import { extentOf } from "./placement.ts";
import { FeatureSurvey } from "./survey.ts";

/** In a longer episode, float32 may not resolve LeRobot's tolerance. */
const PLAIN_SECONDS = 1000;

/**
 * Surveys a recording from batches that span episodes. It finds the faults that `surveyFeatures`
 * does, but cannot tell in which episodes.
 */
export class BlockSurvey {
  readonly features: ReadonlyMap<string, FeatureSurvey>;
  /** True if every export keeps the timestamps so far: they are nominal, with one frame for each row. */
  keepsTimestamps: boolean;
  readonly #recording: Recording;
  #episode = 0;
  #row = 0;

  constructor(recording: Recording) {
    const { info, episodes } = recording;
    const names = [...info.features.keys()].filter((name) => !STANDARD_FEATURES.has(name));
    this.#recording = recording;
    this.features = new Map(names.map((name) => [name, new FeatureSurvey()]));
    this.keepsTimestamps = episodes.every(
      ({ length, clips }) =>
        length < PLAIN_SECONDS * info.fps &&
        [...clips.values()].every((clip) => extentOf(clip, length).dense),
    );
  }

  /** Takes the next rows, without their images. */
  addRows(rows: RecordBatch): void {
    const { info, episodes } = this.#recording;
    for (const [at, { name }] of rows.schema.fields.entries()) {
      const [column, feature] = [rows.data.children[at], info.features.get(name)];
      if (column && feature) this.features.get(name)?.addColumn(column, feature, 0);
    }
    let [row, length] = [this.#row, episodes[this.#episode]?.length];
    for (const time of numbersOf(getColumn(rows, "timestamp"))) {
      if (Math.fround(time) !== Math.fround(row / info.fps)) this.keepsTimestamps = false;
      if (++row === length) [row, length] = [0, episodes[++this.#episode]?.length];
    }
    this.#row = row;
  }

  /** Takes a video's size, an image's file, or null for a row without one. */
  addPicture(camera: string, picture: PictureForm | Uint8Array | null): void {
    const survey = this.features.get(camera);
    const form = picture instanceof Uint8Array ? pictureForm(picture) : picture;
    if (form) survey?.addPicture(form, 0);
    else if (form === null) survey?.nulls.add(0);
  }
}
