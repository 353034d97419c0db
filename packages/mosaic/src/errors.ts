import {
  CorruptDataError,
  type ErrorContext,
  InvalidInputError,
  NotFoundError,
  UnsupportedError,
} from "@reelhouse/io";
import { VarintError } from "@reelhouse/varint";

const DAMAGED = "the file is cut short or damaged; restore it from a copy";

export function corrupt(code: string, message: string, context?: ErrorContext): CorruptDataError {
  return new CorruptDataError(code, message, { hint: DAMAGED, ...context });
}

/** Names are the user's text: quoting keeps control characters out of terminals. */
export function quote(name: string | readonly string[]): string {
  return JSON.stringify(name).replace(
    /[\u007f-\u009f]/g,
    (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
  );
}

/** The codecs see only bytes, so the reader and the writer add the file's name on the way out. */
export function inFile(error: unknown, file: string): unknown {
  if (error instanceof VarintError) {
    return corrupt("MOSAIC_BAD_VARINT", error.message, { file, cause: error });
  }
  for (const Kind of [CorruptDataError, InvalidInputError, NotFoundError, UnsupportedError]) {
    if (error instanceof Kind && error.file === undefined) {
      const { code, message, hint, details, cause } = error;
      return Object.assign(new Kind(code, message, { file, hint, details, cause }), {
        stack: error.stack,
      });
    }
  }
  return error;
}
