import { isNumber, isText, leafOf, typeName } from "@reelhouse/arrow";
import { DataType } from "apache-arrow";
import { cameraSetting, isDepth } from "../model/depth.ts";
import { dtypeOf, scalarTypeOf } from "../model/feature-types.ts";
import { deriveInfo, type Feature } from "../model/info.ts";
import type { Recording } from "../model/recording.ts";
import type { Warning } from "../model/work.ts";
import { dimensionsOf, isCamera } from "../stats/stats.ts";
import { changedFeature, withSettings, withTrueAxes, withVideoSettings } from "./camera-entry.ts";
import { type Obstacle, refuseObstacles } from "./obstacles.ts";
import type { ExportFormat, WriteFolderOptions } from "./options.ts";
import { isNormalised } from "./statistics.ts";
import { type FeatureSurvey, surveyFeatures } from "./survey.ts";

const LANGUAGE_COLUMNS = ["language_persistent", "language_events"];
/** LeRobot checks a depth camera's codec against its encoders, even to read it. */
const DEPTH_CODECS = /^(h264|hevc|av1$|libsvtav1$|libaom-av1$|auto$)/;
const AS_V3 = "as v3.0";
const RENAME = "give it another name with `reelhouse feature rename`";

/** Finds the entry of `info.json` under which a format's readers load one feature as it is. */
class Fitting {
  readonly obstacles: Obstacle[] = [];
  /** What was changed in the entry, each to follow "is declared". */
  readonly changes: string[] = [];

  constructor(
    private readonly name: string,
    public feature: Feature,
    private readonly survey: FeatureSurvey,
    private readonly format: ExportFormat,
  ) {}

  #refuse(cause: string, remedy?: string, episodes?: Iterable<number>): void {
    const sorted = episodes && [...episodes].sort((a, b) => a - b);
    this.obstacles.push({ feature: this.name, cause, remedy, episodes: sorted });
  }

  #declare(feature: Feature, change: string): void {
    if (feature === this.feature) return;
    this.feature = feature;
    this.changes.push(change);
  }

  /** `type` is the column's, which a video lacks. */
  run(type: DataType | undefined): void {
    if (LANGUAGE_COLUMNS.includes(this.name) && this.feature.dtype === "language") {
      if (this.format === "v2.1") this.#refuse("holds messages, which v2.1 lacks", AS_V3);
      return;
    }
    const { nulls, overflows } = this.survey;
    if (isCamera(this.feature)) this.#fitCamera();
    else if (type) {
      this.#fitShape();
      this.#fitValues(type);
    }
    if (nulls.size > 0) this.#refuse("has nulls", undefined, nulls);
    if (overflows.size > 0) this.#refuse("has integers of 2^63 or more", undefined, overflows);
    if (this.format === "v2.1") this.#checkName();
  }

  /** LeRobot loads single rows of any size, but stacks a batch only of equal ones. */
  #fitShape(): void {
    const all = [...this.survey.shapes].sort(([, a], [, b]) => b.length - a.length);
    const usual = all.find(([shape]) => shape !== '"ragged"');
    const odd = new Set(all.flatMap((one) => (one === usual ? [] : one[1])));
    if (odd.size > 0) this.#refuse("has rows of several shapes", undefined, odd);
    if (odd.size > 0 || !usual) return;
    const shape: number[] = JSON.parse(usual[0]);
    // Under the shape [1], LeRobot wants plain values and not lists, and [0] it refuses.
    if (String(shape) === "1" || shape.includes(0)) return;
    this.#declare(changedFeature(this.feature, { shape }), `with its rows' shape ${usual[0]}`);
  }

  #fitValues(type: DataType): void {
    const leaf = leafOf(type);
    const { dtype, shape } = this.feature;
    const own = isText(leaf) ? "string" : dtypeOf(leaf);
    if (!own || !(isNumber(leaf) || DataType.isBool(leaf) || isText(leaf))) {
      this.#refuse(`holds ${typeName(type)} under the dtype ${dtype}, which makes no tensor`);
    } else if (this.survey.misshapen) {
      this.#refuse(`has the unknown dtype ${dtype}, and rows of another shape than [${shape}]`);
    } else if (isText(leaf) && String(shape) !== "1") {
      this.#refuse("holds lists of strings, which make no tensor");
    } else if (this.format === "v3.0" && String(shape) === "0") {
      this.#refuse("has the shape [0]", "as v2.1");
    } else if (!scalarTypeOf(dtype) || this.survey.outgrowsDtype) {
      this.#declare(changedFeature(this.feature, { dtype: own }), `as ${own}, not ${dtype}`);
    }
  }

  #fitCamera(): void {
    const forms = [...this.survey.pictures.values()];
    const [usual, ...others] = forms.sort((a, b) => b.episodes.size - a.episodes.size);
    if (usual && others.length > 0) {
      const cause = `has pictures of another shape than its usual ${usual.width} × ${usual.height}`;
      this.#refuse(cause, undefined, new Set(others.flatMap(({ episodes }) => [...episodes])));
    }
    const video = this.feature.dtype === "video";
    const quantised = cameraSetting(this.feature, "video.depth_min") !== undefined;
    const eightBit = /^yuvj?4\d\dp$/.test(String(cameraSetting(this.feature, "video.pix_fmt")));
    if (video && isDepth(this.feature) && eightBit && !quantised) {
      // Recorders from before LeRobot had depth set the flag on a picture of it.
      const unflagged = { is_depth_map: undefined, "video.is_depth_map": undefined };
      const change = "as a picture, since its 8-bit video holds no distances";
      if (this.format === "v3.0") this.#declare(withSettings(this.feature, unflagged), change);
    } else if (this.format === "v2.1") {
      const wide = usual?.bits === 16 && usual.channels === 1;
      if (wide || isDepth(this.feature)) this.#refuse("holds depth, which v2.1 lacks", AS_V3);
    } else if (video && isDepth(this.feature)) this.#fitDepthCodec();
    const fitted = withTrueAxes(this.feature, usual);
    this.#declare(fitted, `with the shape [${fitted.shape.join(", ")}] and its axes' names`);
  }

  #fitDepthCodec(): void {
    const codec = cameraSetting(this.feature, "video.codec") ?? "hevc";
    const pixels = cameraSetting(this.feature, "video.pix_fmt") ?? "gray12le";
    if (DEPTH_CODECS.test(String(codec))) return;
    if (pixels !== "gray12le") this.#refuse(`holds depth as ${pixels}, not as 12-bit codes`);
    const change = `without its codec, ${codec}, which LeRobot decodes but does not accept by name`;
    this.#declare(withSettings(this.feature, { "video.codec": undefined }), change);
  }

  /** LeRobot 0.3.3 loads such a feature only without its statistics, which a policy needs. */
  #checkName(): void {
    const { name, feature } = this;
    const slash = name.includes("/");
    const misleads = slash || (name.includes("image") && dimensionsOf(feature));
    if (!misleads || !isNormalised(name, feature)) return;
    const cause = `can have no statistics in v2.1, with ${slash ? "a slash" : '"image"'} in its name`;
    this.#refuse(cause, `${AS_V3}, or ${RENAME}`);
  }
}

/**
 * The recording with its features declared so that the format's readers load every value as it is.
 * No value changes. Where no declaration would do, it is refused.
 */
export async function loadable(
  recording: Recording,
  format: ExportFormat,
  options: WriteFolderOptions,
  surveyed?: ReadonlyMap<string, FeatureSurvey>,
): Promise<{ recording: Recording; warnings: Warning[] }> {
  const { info, schema, episodes } = recording;
  const surveys = surveyed ?? (await surveyFeatures(recording, options));
  const types = new Map(schema.fields.map(({ name, type }) => [name, type]));
  const features = new Map(info.features);
  const [obstacles, warnings]: [Obstacle[], Warning[]] = [[], []];
  for (const [name, stored] of info.features) {
    const survey = surveys.get(name);
    if (!survey) continue;
    const fitting = new Fitting(name, stored, survey, format);
    fitting.run(types.get(name));
    obstacles.push(...fitting.obstacles);
    const { feature, changes } = fitting;
    const forGroot = format === "v2.1" && feature.dtype === "video";
    features.set(name, forGroot ? withVideoSettings(feature, info.json.get("fps") ?? 0) : feature);
    if (changes.length === 0) continue;
    warnings.push({
      code: "FEATURE_REDECLARED",
      message: `${name} is declared ${changes.join(", and ")}, so that LeRobot trains on it`,
      file: "meta/info.json",
      hint: "its values are as they were",
    });
  }
  refuseObstacles(obstacles, format, options.numbers ?? [...episodes.keys()]);
  const fitted = deriveInfo(info, { features });
  const changed = fitted !== info && { info: fitted, infoText: undefined };
  return { recording: { ...recording, ...changed }, warnings };
}
