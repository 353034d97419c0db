import { ByteOutput } from "../bytes/output.ts";

/** Rows are taken this many at a time, so that the working arrays are small and stay in cache. */
export const RUN_LENGTH = 8192;

/**
 * A run of non-null values of one column, each as a range of bytes in Mosaic's form, without its
 * length. Strings point into Arrow's own buffer; other values are put in `staging` first.
 */
export class Values {
  readonly staging = new ByteOutput(1024);
  readonly starts = new Int32Array(RUN_LENGTH);
  readonly ends = new Int32Array(RUN_LENGTH);
  view = this.staging.view;
  count = 0;

  /** Makes this a run of `count` values of one width, and returns where to write them. */
  stage(count: number, width: number): DataView {
    const { staging, starts, ends } = this;
    staging.length = 0;
    staging.reserve(count * width);
    for (let i = 0, at = 0; i < count; i++) {
      starts[i] = at;
      at += width;
      ends[i] = at;
    }
    this.count = count;
    this.view = staging.view;
    return staging.view;
  }
}
